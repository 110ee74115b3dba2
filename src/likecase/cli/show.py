"""The command that prints one case."""

import json
import textwrap
from typing import Annotated

from typer import Argument

import likecase
from likecase.cli.options import Folder, Json
from likecase.cli.tables import printable, short, show_table
from likecase.progress import counted


def show(
    case: Annotated[str, Argument(metavar="CASE", help="A case's id, or its path.")],
    folder: Folder,
    as_json: Json = False,
) -> None:
    """Print a case whole, with its report and the other cases of its study."""
    with likecase.Collection(folder) as collection:
        found = collection.cases.with_study(case)
    if as_json:
        print(json.dumps(found.to_json()))
        return
    facts = {
        "id": found.id,
        "path": short(found.path),
        "label": found.label,
        "patient": found.patient,
        "study": found.study,
        "series_uid": found.series_uid,
        "slice": found.slice,
        "lesion": found.region,
    }
    _show_cells([*facts.items(), *found.columns.items()])
    if len(found.cases) > 1:
        rows = [(one.id, one.label, one.slice, one.region, short(one.path)) for one in found.cases]
        title = f"\nIts study has {counted(len(found.cases), 'case')}"
        show_table(title, ("id", "label", "slice", "lesion", "path"), rows)


def _show_cells(cells: list[tuple[str, object]]) -> None:
    """Each value beside its name, a report with its own lines."""
    filled = [(printable(name), str(value)) for name, value in cells if value not in (None, "")]
    margin = min(24, max(len(name) for name, _ in filled)) + 2
    for name, value in filled:
        lines = printable("\n".join(value.expandtabs().splitlines()))
        print(f"{name} ".ljust(margin) + textwrap.indent(lines, " " * margin).lstrip())
