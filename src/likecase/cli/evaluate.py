"""Commands that score methods."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import likecase
from likecase.cli.options import (
    Columns,
    Encoding,
    Folder,
    Json,
    Label,
    Learned,
    Methods,
    Protocol,
    SamePatient,
    Sets,
    check_outputs,
    exit_if,
    grid,
    settings,
    table_input,
)
from likecase.cli.score_tables import show_evaluation, show_figures, show_reproduction, show_sweep
from likecase.errors import UsageError
from likecase.progress import notify


def evaluate(
    folder: Folder,
    methods: Methods = None,
    sets: Sets = None,
    learned: Learned = False,
    label: Label = "label",
    protocol: Annotated[
        str, Option(metavar="NAME", help="folds, leave-one-out, topics or feedback.")
    ] = "folds",
    examples: Annotated[int, Option(metavar="N", help="Under topics, the examples of each.")] = 10,
    rounds: Annotated[int, Option(metavar="N", help="Under feedback, the pages judged.")] = 3,
    folds: Annotated[
        str | None, Option(metavar="COLUMN", help="Take the folds from a column.")
    ] = None,
    queries: Annotated[
        Path | None, Option(metavar="MANIFEST", help="Let these query the whole collection.")
    ] = None,
    columns: Columns = None,
    encoding: Encoding = None,
    include_same_patient: SamePatient = False,
    as_study: Annotated[bool, Option("--as-study", help="Let studies find studies.")] = False,
    texts: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Search for the words in its column text, with no image."),
    ] = None,
    text_from: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Add a study's own words from here.")
    ] = None,
    text_in: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help='Search only this text; "" for none, and so the pictures.'),
    ] = None,
    as_json: Json = False,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write a report.")] = None,
    trec: Annotated[Path | None, Option(metavar="DIR", help="Write files for trec_eval.")] = None,
) -> None:
    """Score methods on patients that they were not fitted on."""
    check_outputs([queries, texts], report)
    if (columns and not queries) or (encoding and not (queries or texts)):
        raise UsageError("--column and --encoding go with --queries.")
    by_examples = protocol in ("topics", "feedback")
    for_images = learned or folds or queries or include_same_patient or text_from
    if texts and (for_images or methods or sets or protocol != "folds"):
        raise UsageError(
            "--texts takes --label, --text-in, --as-study, --json, --report and --trec."
        )
    if by_examples and (for_images or as_study or text_in or trec):
        raise UsageError(
            f"The {protocol} protocol takes --method, --set, --label, --json and --report."
        )
    options: dict[str, Any] = {"methods": methods or (), "label": label, "settings": settings(sets)}
    with likecase.Collection(folder) as collection:
        if protocol == "topics":
            found: Any = likecase.evaluate_topics(collection, examples=examples, **options)
        elif protocol == "feedback":
            found = likecase.evaluate_feedback(collection, rounds=rounds, **options)
        elif texts:
            table = table_input(texts, None, encoding)
            found = likecase.evaluate_text(
                collection, table, label=label, text_in=text_in, as_study=as_study, trec=trec
            )
        else:
            options |= {"learned": learned, "include_same_patient": include_same_patient}
            options |= {"as_study": as_study, "text_from": text_from or (), "text_in": text_in}
            manifest = table_input(queries, columns, encoding) if queries else None
            found = likecase.evaluate(
                collection, protocol=protocol, folds=folds, queries=manifest, trec=trec, **options
            )
        if as_json:
            print(json.dumps(found.to_json()))
        else:
            (show_figures if by_examples else show_evaluation)(found)
        if report:
            found.report(report)
    exit_if(not by_examples and found.unreadable)


def sweep(
    folder: Folder,
    grids: Annotated[
        list[str],
        Option(
            "--set",
            metavar="KEY=VALUES",
            help="A list, as in words=100,500, or a range, as in keep=0.1:0.9:0.1.",
        ),
    ],
    method: Annotated[str, Option(metavar="NAME")] = "pd-lst",
    k: Annotated[int, Option("-k", metavar="N", help="Score p@1 to p@N.")] = 10,
    label: Label = "label",
    protocol: Protocol = "folds",
    as_json: Json = False,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write one row a combination.")] = None,
) -> None:
    """Score a method over a grid of its settings."""
    check_outputs([], csv)
    with likecase.Collection(folder) as collection:
        found = likecase.sweep(
            collection, grid(grids), method=method, k=k, label=label, protocol=protocol
        )
    if as_json:
        print(json.dumps(found.to_json()))
    else:
        show_sweep(found)
    if csv:
        found.to_frame().to_csv(csv, index=False)


def reproduce(
    folder: Folder,
    report: Annotated[Path, Option(metavar="FILE.html", help="The page.")] = Path("pd-lst.html"),
    label: Label = "label",
    seeds: Annotated[int | None, Option(metavar="N", help="How many; 3 by default.")] = None,
    words: Annotated[
        list[int] | None, Option(metavar="M", help="A dictionary's size. Repeat for several.")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Try far fewer settings.")] = False,
    as_json: Json = False,
) -> None:
    """Run the PD-LST paper's experiments on a labelled collection."""
    check_outputs([], report)
    with likecase.Collection(folder) as collection:
        results = likecase.reproduce(
            collection, report, label=label, seeds=seeds, words=words, quick=quick
        )
    if as_json:
        print(json.dumps(results))
    else:
        show_reproduction(results)
    notify(f"The tables and figures are in {report}.")
