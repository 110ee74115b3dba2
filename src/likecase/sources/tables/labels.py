"""A table of labels, joined to cases on one of its columns."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from likecase.sources.tables.columns import LESION, MILLIMETRES, comparable, kept
from likecase.sources.tables.parsing import open_table
from likecase.sources.tables.paths import Locator
from likecase.sources.tables.slips import check_columns, usual_spellings

if TYPE_CHECKING:
    from pandas import DataFrame

KEYS = ("path", "series_uid", "accession", "study_uid", "patient", "patient_id")
"""From the most particular to the least. The first that a table fills is the one joined on."""


@dataclass(frozen=True, slots=True)
class LabelRow:
    number: int
    value: str
    """Its cell in the key column; for a path, the file."""
    typed: str
    lesion: dict[str, str]
    """The cells by which it labels one lesion or slice of a file or series, and no other."""
    facts: dict[str, str]


class LabelTable:
    def __init__(self, source: str | os.PathLike[str] | DataFrame) -> None:
        self.table = table = open_table(source, KEYS)
        check_columns(table)
        if "label" not in table.columns:
            raise table.fault(
                table.header_row,
                f"there is no column 'label' among {', '.join(filter(None, table.columns))}. "
                "Rename the one that holds the labels.",
            )
        rows = [(number, kept(row)) for number, row in table.rows()]
        self.key = next((key for key in KEYS if any(key in row for _, row in rows)), "path")
        spellings = usual_spellings(table, (row["label"] for _, row in rows if "label" in row))
        locate = Locator(table.folder)
        self.rows: list[LabelRow] = []
        first: dict[tuple[str, str], LabelRow] = {}
        for number, facts in rows:
            typed = facts.pop(self.key, "")
            value = locate(typed) if self.key == "path" and typed else typed.casefold()
            marks = (*LESION, "z") if "x" in facts else ()
            lesion = {
                name: comparable(facts.pop(name))
                for name in (*marks, *MILLIMETRES, "slice", "mask_value")
                if name in facts
            }
            facts.pop("mask", None)
            if "label" in facts:
                facts["label"] = spellings[facts["label"]]
            row = LabelRow(number, value, typed, lesion if self.key in KEYS[:2] else {}, facts)
            if value:
                self.refuse_conflict(first.setdefault((value, str(row.lesion)), row), row)
            self.rows.append(row)

    def refuse_conflict(self, one: LabelRow, other: LabelRow) -> None:
        """Raise if two rows for the same cases disagree on what those are."""
        for column in ("label", "patient", "patient_id"):
            if len({row.facts[column] for row in (one, other) if column in row.facts}) > 1:
                raise self.table.fault(
                    other.number,
                    f"it conflicts with row {one.number}, which has the same {self.key} "
                    f"and another {column}. Correct or delete one of them.",
                )
