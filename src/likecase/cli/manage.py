"""Commands that build and look after a collection."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import likecase
from likecase.cli.collection_tables import show_info
from likecase.cli.options import (
    Columns,
    Encoding,
    Folder,
    Json,
    Methods,
    Sets,
    check_outputs,
    exit_if,
    pairs,
    settings,
)
from likecase.errors import LikecaseError, UsageError
from likecase.progress import counted, notify


def index(
    folder: Folder,
    sources: Annotated[
        list[str] | None,
        Argument(metavar="SOURCE...", help="Folders, files, tables and DICOMweb URLs."),
    ] = None,
    labels: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A table, or a COCO or YOLO file, that describes the images.",
        ),
    ] = None,
    columns: Columns = None,
    encoding: Encoding = None,
    folder_labels: Annotated[
        bool,
        Option("--folder-labels", help="Label each image by its folder, below any train or test."),
    ] = False,
    masks: Annotated[
        bool, Option("--masks", help="Take a mask beside an image as that image's lesion.")
    ] = False,
    methods: Methods = None,
    sets: Sets = None,
    vectors: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=FILE.npy", help="Your own vectors, one row for each row of the manifest."
        ),
    ] = None,
    prune: Annotated[bool, Option("--prune", help="Drop cases whose source has vanished.")] = False,
    restore: Annotated[bool, Option("--restore", help="Let removed cases back in.")] = False,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler whose workers read the files.")
    ] = None,
) -> None:
    """Create a collection or add to it, skipping what is unchanged."""
    with likecase.Collection(folder) as collection:
        if not sources and not collection.exists:
            raise UsageError("Name a SOURCE to index: a folder, an image or a manifest.")
        summary = collection.add(
            sources or [],
            labels=labels,
            columns=pairs("--column", columns),
            encoding=encoding,
            methods=methods or (),
            settings=settings(sets),
            vectors={name: files[-1] for name, files in pairs("--vectors", vectors).items()},
            folder_labels=folder_labels,
            masks=masks,
            prune=prune,
            restore=restore,
            cluster=cluster,
        )
        notify(f"{summary} {folder} holds {counted(len(collection), 'case')}.")
    exit_if(summary.unreadable)


def label(
    words: Annotated[
        list[str],
        Argument(
            metavar="LABEL CASE...",
            help='The label, such as "cyst" or "Effusion|Mass", and ids or paths. "" clears it.',
        ),
    ],
    folder: Folder,
    add: Annotated[bool, Option("--add", help="Keep the cases' other labels.")] = False,
    drop: Annotated[bool, Option("--drop", help="Take just this label off the cases.")] = False,
    reset: Annotated[
        bool, Option("--reset", help="Give no LABEL, and go back to the labels of the tables.")
    ] = False,
) -> None:
    """Set the labels of cases. No later indexing changes them, and `undo` takes them back."""
    if add + drop + reset > 1:
        raise UsageError("Choose one of --add, --drop and --reset.")
    if not reset and len(words) < 2:
        raise UsageError("Name a LABEL, and then the cases to give it to.")
    with likecase.Collection(folder) as collection:
        if reset:
            count = collection.reset_labels(words)
            notify(f"Dropped any hand labels of {counted(count, 'case')}.")
        else:
            count = collection.label(
                words[0], words[1:], mode="add" if add else "drop" if drop else "set"
            )
            notify(f"Labelled {counted(count, 'case')}.")


def undo(folder: Folder) -> None:
    """Revert the last change of labels or topics. Repeat it to go further back."""
    with likecase.Collection(folder) as collection:
        notify(str(collection.undo()))


def remove(
    folder: Folder,
    cases: Annotated[
        list[str] | None, Argument(metavar="[CASE]...", help="Ids or indexed paths.")
    ] = None,
    patient: Annotated[str | None, Option(metavar="ID", help="All cases of this patient.")] = None,
    issuer: Annotated[
        str | None, Option(metavar="NAME", help="Whose id that is, if several sites have given it.")
    ] = None,
) -> None:
    """Erase cases, and keep them out when they are offered again. This cannot be undone."""
    if not cases and patient is None:
        raise UsageError("Name the cases to remove, or a --patient.")
    with likecase.Collection(folder) as collection:
        count = collection.remove(cases or [], patient=patient, issuer=issuer)
        notify(f"Removed {counted(count, 'case')}.")


def refit(folder: Folder, methods: Methods = None, sets: Sets = None) -> None:
    """Fit methods again, to the cases as they now are."""
    with likecase.Collection(folder) as collection:
        summary = collection.refit(methods or (), settings(sets))
        fitted = ", ".join(summary.fitted) or "nothing"
        notify(f"Fitted {fitted} to {counted(len(collection), 'case')}.")
    exit_if(summary.unreadable)


def info(folder: Folder, as_json: Json = False) -> None:
    """Count a collection's cases, patients and labels."""
    with likecase.Collection(folder) as collection:
        facts = collection.info()
    if as_json:
        print(json.dumps(facts))
    else:
        show_info(folder, facts)


def check(folder: Folder) -> None:
    """Verify all that a collection stores, and derive its index anew."""
    with likecase.Collection(folder) as collection:
        if faults := collection.check():
            raise LikecaseError(
                "\n".join(
                    [*faults, f"{folder} is damaged. Restore a copy, or index its sources anew."]
                )
            )
        notify(f"{folder} is sound: {counted(len(collection), 'case')}.")


def export(
    folder: Folder,
    cases: Annotated[
        Path | None, Option(metavar="FILE.csv", help="The cases and labels, as a manifest.")
    ] = None,
    vectors: Annotated[
        Path | None, Option(metavar="FILE.npy", help="Their vectors, in the same order.")
    ] = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="Whose vectors. By default the first one held.")
    ] = None,
    regions: Annotated[
        Path | None, Option(metavar="FILE.csv", help="The subjects' regional values.")
    ] = None,
) -> None:
    """Write what a collection holds in open formats."""
    from likecase.results.rows import inert

    if not (cases or vectors or regions):
        raise UsageError("Name a file for --cases, --vectors or --regions.")
    check_outputs([], cases, vectors, regions)
    with likecase.Collection(folder) as collection:
        collection.export(cases, vectors, method=method)
        if regions:
            collection.region_table().rename(index=inert).to_csv(regions)
