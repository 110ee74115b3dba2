"""The command that prints one case."""

import json
import textwrap
from contextlib import suppress
from typing import Annotated

from typer import Argument

import likecase
from likecase import limits
from likecase.cli.options import Folder, Json
from likecase.cli.tables import folded, printable, short, show_table
from likecase.errors import LikecaseError
from likecase.progress import counted


def show(
    case: Annotated[str, Argument(metavar="CASE", help="A case's id or path, or a study's name.")],
    folder: Folder,
    as_json: Json = False,
) -> None:
    """Print a case whole, with its report and the other cases of its study."""
    with likecase.Collection(folder) as collection:
        try:
            found = collection.cases.with_study(case)
        except LikecaseError:
            if not (of_study := study_named(collection, case)):
                raise
            found = collection.cases.with_study(of_study)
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


def study_named(collection: "likecase.Collection", name: str) -> "likecase.Case | None":
    """The first case of the study with this name, unless several patients have such a study."""
    with suppress(LikecaseError):
        cases = collection.cases.page({"study": name}, limit=limits.STUDY_CASES).cases
        if len({case.patient for case in cases}) == 1:
            return cases[0]
    return None


def _show_cells(cells: list[tuple[str, object]]) -> None:
    """Each value beside its name, a report with its own lines."""
    filled = [(printable(name), str(value)) for name, value in cells if value not in (None, "")]
    margin = min(24, max(len(name) for name, _ in filled)) + 2
    for name, value in filled:
        lines = folded(printable("\n".join(value.expandtabs().splitlines())), margin)
        print(f"{name} ".ljust(margin) + textwrap.indent(lines, " " * margin).lstrip())
