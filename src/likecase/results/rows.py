"""Cases as the rows of a manifest, which can be indexed again."""

import csv
import os
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from likecase.cases.case import Case
from likecase.sources.tables.exported import MARKS, heading_of

FORMULA = re.compile(r"(?![-+]?\d+(\.\d+)?$)[-=+@\t\r]")

BOX = MARKS[:4]


def case_row(case: Case, cells: Mapping[str, str] | None) -> dict[str, Any]:
    """A case's row. `cells` are its record's, which name its annotation and its own slice."""
    path = case.path and str(case.path)
    row: dict[str, Any] = {
        "id": case.id,
        "path": path,
        "label": case.label,
        "patient": case.patient,
    }
    # Under `slice`, the best slice of a series would be indexed again as that slice alone.
    is_own_slice = cells is None or cells["slice"]
    where_they_apply = {
        "slice" if is_own_slice else "best_slice": case.slice,
        "study": None if case.study == case.study_uid else case.study,
        "study_uid": case.study_uid,
        "series_uid": case.series_uid,
    }
    row |= {name: value for name, value in where_they_apply.items() if value is not None}
    row |= zip(BOX, case.region.numbers if case.region else (), strict=False)
    row |= {name: cell for name, cell in (cells or {}).items() if cell and name not in row}
    return row | {heading_of(name): cell for name, cell in case.columns.items()}


def write_rows(
    path: str | os.PathLike[str], headings: Collection[str], rows: Iterable[Mapping[str, object]]
) -> None:
    """Write a CSV file that is safe to open in a spreadsheet."""
    with open(path, "w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(headings)
        writer.writerows([inert(row.get(name)) for name in headings] for row in rows)


def inert(value: object) -> object:
    """The value, with an apostrophe before it if a spreadsheet would run it as a formula."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
