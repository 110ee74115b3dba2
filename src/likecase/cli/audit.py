"""The commands that check a collection as a data set, and split it."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

import likecase
from likecase.cli.options import FAILED, Folder, Json, check_outputs
from likecase.cli.tables import say, short, show_table
from likecase.errors import UsageError
from likecase.progress import counted, notify

if TYPE_CHECKING:
    from likecase import Audit, Duplicates, Split

SHOWN = 5
"""How many findings of a check the summary lists."""

SplitColumn = Annotated[
    str | None,
    Option("--split", metavar="COLUMN", help="Also find patients and copies on both sides of it."),
]
Csv = Annotated[Path | None, Option("--csv", metavar="FILE", help="Write a row for each case.")]


def audit(
    folder: Folder,
    split: SplitColumn = None,
    as_json: Json = False,
    csv: Csv = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a report with pictures.")
    ] = None,
    same_subject: Annotated[
        float | None,
        Option(metavar="CHANCE", help="Report two shots of one subject from this chance."),
    ] = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="The held method by which to judge labels.")
    ] = None,
) -> None:
    """Find copies, wrong labels, bad images, shortcuts and leaks. With --split, leaks fail."""
    check_outputs([], csv, report)
    with likecase.Collection(folder) as collection:
        found = collection.audit(split, same_subject=same_subject, method=method)
        if csv:
            found.to_csv(csv)
        if report:
            found.report(report)
    if as_json:
        print(json.dumps(found.to_json()))
    else:
        _show_audit(folder, found)
        if any(found.summary.values()) and not (csv or report):
            print(
                "\n--report FILE.html shows the findings in pictures, and --csv FILE case by case."
            )
    if found.leaks:
        column = shlex.quote(split or "split")
        notify(
            f"The split has {counted(len(found.leaks), 'leak')}. `likecase duplicates --split "
            f"{column}` lists them, and `likecase split` makes one that has none."
        )
        if split:
            raise Exit(FAILED)


def duplicates(
    folder: Folder,
    split: SplitColumn = None,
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
            _show_duplicates(found, split)
        if sheet:
            found.sheet(sheet)


def split(
    folder: Folder,
    part: Annotated[
        list[str] | None,
        Option(metavar="NAME=SHARE", help="A part, such as test=0.2. Repeat for each."),
    ] = None,
    folds: Annotated[int | None, Option(metavar="K", help="Make K equal parts, 1 to K.")] = None,
    csv: Csv = None,
    seed: Annotated[int, Option(help="Another seed gives another split.")] = 0,
    same_subject: Annotated[
        float | None,
        Option(metavar="CHANCE", help="Keep shots of one subject together from this chance."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Split the cases by label, and keep patients, studies and copies together."""
    check_outputs([], csv)
    parts = _parts(part or [])
    with likecase.Collection(folder) as collection:
        made = collection.split(parts, folds=folds, seed=seed, same_subject=same_subject)
        if csv:
            made.to_csv(csv)
    if as_json:
        print(json.dumps(made.to_json()))
    else:
        _show_split(made)
        if not csv:
            notify("Nothing was written. Add --csv FILE to keep this split.")


def _parts(texts: list[str]) -> dict[str, float]:
    parts: dict[str, float] = {}
    for text in texts:
        name, _, share = (word.strip() for word in text.partition("="))
        if name in parts:
            raise UsageError(f"The part {name} is given twice.")
        try:
            parts[name] = float(share.removesuffix("%")) / (100 if share.endswith("%") else 1)
        except ValueError:
            raise UsageError(f"--part takes NAME=SHARE, such as test=0.2, not {text!r}.") from None
    return parts


def _show_audit(folder: Path, found: "Audit") -> None:
    from likecase.audit.findings import TITLES

    counts = [(TITLES[check], count) for check, count in found.summary.items()]
    show_table(f"{folder}: {counted(found.cases, 'case')}", ("check", "found"), counts)
    if found.wrong_labels:
        rows = [
            (
                one.doubt,
                one.case.id,
                *map(_listed, (one.case.label, one.suggested_label)),
                short(one.case.path),
            )
            for one in found.wrong_labels[:SHOWN]
        ]
        show_table(
            "\nThe most doubtful labels", ("doubt", "id", "label", "suggested", "path"), rows
        )
    if found.shortcuts:
        columns = [(one.strength, one.column, one.label) for one in found.shortcuts[:SHOWN]]
        show_table("\nThe strongest shortcuts", ("strength", "column", "label"), columns)
    if found.unchecked:
        show_table("\nNot checked", (), ())
        say("\n".join(found.unchecked.values()))


def _listed(label: str | None) -> str:
    """With spaces, at which a long cell can be folded."""
    return (label or "").replace("|", ", ")


def _show_split(made: "Split") -> None:
    labels = sorted({label for counts in made.labels.values() for label in counts})
    rows = [(label, *(own.get(label, 0) for own in made.labels.values())) for label in labels]
    totals = ("(all cases)", *map(len, made.parts.values()))
    show_table("Cases in each part", ("label", *made.parts), [totals, *rows])


def _show_duplicates(found: "Duplicates", split: str | None) -> None:
    sections = [(f"Copies: {counted(len(found.groups), 'group')}", found.groups)]
    if found.leaks is not None:
        title = f"\nOn both sides of {split}: {counted(len(found.leaks), 'group')}"
        sections.append((title, found.leaks))
    headings = "group", "kind", "likeness", "id", "label", "patient", "conflict", "sides", "path"
    for title, groups in sections:
        rows = [
            (
                number,
                group.kind,
                group.likeness and str(group.likeness),
                case.id,
                case.label,
                case.patient,
                " ".join(group.conflicts),
                " ".join(group.splits),
                short(case.path),
            )
            for number, group in enumerate(groups, 1)
            for case in group.cases
        ]
        show_table(title, headings, rows)
