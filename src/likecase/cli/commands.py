"""The commands. Each imports what it needs, so that the help is quick."""

import io
import json
import logging
import sys
import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import likecase
from likecase.cli import tables
from likecase.cli.options import (
    Folder,
    Json,
    Learned,
    Methods,
    SamePatient,
    Sets,
    check_outputs,
    numbers,
    pairs,
    settings,
)
from likecase.errors import LikecaseError, UsageError
from likecase.progress import counted, notify

FAILED, WRONG_USAGE, SOME_UNREADABLE = 1, 2, 3

app = Typer(
    help="Show it an image, get the most similar earlier cases and their diagnoses.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # They would print local variables, and so headers.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"likecase {version('likecase')}")
        raise Exit


@app.callback()
def _options(
    _: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def index(
    folder: Folder,
    sources: Annotated[
        list[str] | None, Argument(metavar="SOURCE...", help="Folders, images and manifests.")
    ] = None,
    labels: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A table joined on path, patient, study_uid, series_uid or accession.",
        ),
    ] = None,
    folder_labels: Annotated[
        bool,
        Option("--folder-labels", help="Label each image by its first folder under the source."),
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
) -> None:
    """Create a collection or add to it, skipping what is unchanged."""
    with likecase.Collection(folder) as collection:
        if not sources and not collection.exists:
            raise UsageError("Name a SOURCE to index: a folder, an image or a manifest.")
        summary = collection.add(
            sources or [],
            labels=labels,
            methods=methods or (),
            settings=settings(sets),
            vectors={name: files[-1] for name, files in pairs("--vectors", vectors).items()},
            folder_labels=folder_labels,
            prune=prune,
            restore=restore,
        )
        notify(f"{summary} {folder} holds {counted(len(collection), 'case')}.")
    _exit_if(summary.unreadable)


@app.command()
def search(
    query: Annotated[
        str, Argument(metavar="QUERY", help="A case's id, an image, or a manifest of queries.")
    ],
    folder: Folder,
    k: Annotated[int, Option("-k", metavar="N", help="How many hits.")] = 10,
    method: Annotated[
        str | None, Option(metavar="NAME", help="By default the first one held.")
    ] = None,
    learned: Learned = False,
    box: Annotated[str | None, Option(metavar="X,Y,W,H", help="The lesion, in pixels.")] = None,
    point: Annotated[
        str | None, Option(metavar="X,Y", help="The lesion's centre, in pixels.")
    ] = None,
    slice: Annotated[int | None, Option(metavar="N", help="The frame or page, from 0.")] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Search only these cases.")
    ] = None,
    per_patient: Annotated[
        int, Option(metavar="N", help="Most hits from one patient; 0 for any.")
    ] = 1,
    include_same_patient: SamePatient = False,
    as_json: Json = False,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Write the hits as a manifest.")
    ] = None,
    sheet: Annotated[
        Path | None, Option(metavar="FILE.png", help="Draw the query and its hits.")
    ] = None,
) -> None:
    """Find the cases most like a query."""
    from likecase.hits import write_csv
    from likecase.sheets import save_sheet
    from likecase.sources.gathering import is_manifest

    check_outputs([query], csv, sheet)
    with likecase.Collection(folder) as collection:
        rules: likecase.SearchOptions = {
            "k": k,
            "method": method,
            "learned": learned,
            "where": pairs("--where", where),
            "per_patient": per_patient,
            "include_same_patient": include_same_patient,
        }
        if not is_manifest(query):
            found = iter(
                [
                    collection.search(
                        query, box=numbers(box), point=numbers(point), slice=slice, **rules
                    )
                ]
            )
        elif (box, point, slice) == (None, None, None):
            found = collection.search_many(query, **rules)
        else:
            raise UsageError(
                "A manifest marks its own lesions, in the columns x, y, width, height and slice."
            )
        answers, failed = [], False
        for hits in found:
            if as_json:
                print(json.dumps(hits.to_json()))
            else:
                tables.show_hits(hits)
            failed |= bool(hits.error)
            answers += [hits] if csv or sheet else []
        if csv:
            write_csv(answers, csv)
        if sheet:
            save_sheet([hits.tiles() for hits in answers], sheet)
    _exit_if(failed)


@app.command()
def evaluate(
    folder: Folder,
    methods: Methods = None,
    sets: Sets = None,
    learned: Learned = False,
    label: Annotated[
        str, Option(metavar="COLUMN", help="What a hit must share with its query.")
    ] = "label",
    protocol: Annotated[
        str, Option(metavar="NAME", help="folds, or the PD-LST paper's leave-one-out.")
    ] = "folds",
    folds: Annotated[
        str | None, Option(metavar="COLUMN", help="Take the folds from a column.")
    ] = None,
    queries: Annotated[
        Path | None, Option(metavar="MANIFEST", help="Let these query the whole collection.")
    ] = None,
    include_same_patient: SamePatient = False,
    as_json: Json = False,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write a report.")] = None,
    trec: Annotated[Path | None, Option(metavar="DIR", help="Write files for trec_eval.")] = None,
) -> None:
    """Score methods on patients that they were not fitted on."""
    check_outputs([queries], report)
    with likecase.Collection(folder) as collection:
        evaluation = likecase.evaluate(
            collection,
            methods or (),
            settings=settings(sets),
            learned=learned,
            label=label,
            protocol=protocol,
            folds=folds,
            queries=queries,
            include_same_patient=include_same_patient,
            trec=trec,
        )
        if as_json:
            print(json.dumps(evaluation.to_json()))
        else:
            tables.show_evaluation(evaluation)
        if report:
            evaluation.report(report)
    _exit_if(evaluation.unreadable)


@app.command()
def label(
    label: Annotated[str, Argument(metavar="LABEL", help='The new label; "" clears it.')],
    cases: Annotated[list[str], Argument(metavar="CASE...", help="Ids or indexed paths.")],
    folder: Folder,
) -> None:
    """Set the label of cases. No later indexing changes it."""
    with likecase.Collection(folder) as collection:
        notify(f"Labelled {counted(collection.label(label, cases), 'case')}.")


@app.command()
def remove(
    folder: Folder,
    cases: Annotated[
        list[str] | None, Argument(metavar="[CASE]...", help="Ids or indexed paths.")
    ] = None,
    patient: Annotated[str | None, Option(metavar="ID", help="All cases of this patient.")] = None,
) -> None:
    """Erase cases, and keep them out when their source is rerun."""
    if not cases and patient is None:
        raise UsageError("Name the cases to remove, or a --patient.")
    with likecase.Collection(folder) as collection:
        notify(f"Removed {counted(collection.remove(cases or [], patient=patient), 'case')}.")


@app.command()
def refit(folder: Folder, methods: Methods = None, sets: Sets = None) -> None:
    """Fit methods again, to the cases as they now are."""
    with likecase.Collection(folder) as collection:
        summary = collection.refit(methods or (), settings(sets))
        fitted = ", ".join(summary.fitted) or "nothing"
        notify(f"Fitted {fitted} to {counted(len(collection), 'case')}.")
    _exit_if(summary.unreadable)


@app.command()
def info(folder: Folder, as_json: Json = False) -> None:
    """Count a collection's cases, patients and labels."""
    with likecase.Collection(folder) as collection:
        facts = collection.info()
    if as_json:
        print(json.dumps(facts))
    else:
        tables.show_info(folder, facts)


@app.command()
def duplicates(
    folder: Folder,
    split: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Also list patients and copies on both sides of it."),
    ] = None,
    as_json: Json = False,
    sheet: Annotated[Path | None, Option(metavar="FILE.png", help="Draw the copies.")] = None,
) -> None:
    """List exact and near copies."""
    check_outputs([], sheet)
    with likecase.Collection(folder) as collection:
        found = collection.duplicates(split)
        if as_json:
            print(json.dumps(found.to_json()))
        else:
            tables.show_duplicates(found, split)
        if sheet:
            found.sheet(sheet)


@app.command()
def demo(
    sheet: Annotated[Path, Option(metavar="FILE.png", help="Where to draw the hits.")] = Path(
        "likecase-demo.png"
    ),
) -> None:
    """Index the medical samples that pydicom ships, and search them."""
    from likecase.demo import searched_samples

    check_outputs([], sheet)
    with searched_samples() as hits:
        tables.show_hits(hits)
        hits.sheet(sheet)
    notify(f"The query and its hits are drawn in {sheet}.")


def _exit_if(unreadable: object) -> None:
    if unreadable:
        raise Exit(SOME_UNREADABLE)


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar puts its own stream there.
        print(tables.printable(record.getMessage()), file=sys.stderr)


def main() -> None:
    # What libraries warn of in a file is no help to its owner, and may quote its header.
    warnings.simplefilter("ignore")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    logging.getLogger().handlers = [logging.NullHandler()]
    logging.getLogger("likecase").handlers = [_Stderr()]
    try:
        app(prog_name="likecase")
    except LikecaseError as error:
        notify(str(error))
        sys.exit(WRONG_USAGE if isinstance(error, UsageError) else FAILED)
    except OSError as error:
        notify(f"{error.filename or 'The output'} cannot be used: {error.strerror or error}.")
        sys.exit(FAILED)
