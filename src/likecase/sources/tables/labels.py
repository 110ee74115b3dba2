"""A table of labels, joined to cases on one of its columns."""

import sys
from functools import lru_cache
from typing import NamedTuple

from likecase.sources.tables.columns import kept
from likecase.sources.tables.manifests import marks_reader
from likecase.sources.tables.parsing import Row, Tabular, open_table
from likecase.sources.tables.paths import Locator
from likecase.sources.tables.validation import check_columns, usual_spellings

KEYS = ("path", "series_uid", "accession", "study_uid", "patient", "patient_id")
"""From the most particular to the least. The first that a table fills is the one joined on."""


class LabelRow(NamedTuple):
    number: int
    value: str
    """Its cell in the key column; for a path, the file."""
    typed: str
    lesion: Row
    """The cells by which it labels one lesion or slice of a file or series, and no other."""
    facts: Row


class LabelTable:
    def __init__(self, source: Tabular) -> None:
        self.table = table = open_table(source, KEYS)
        check_columns(table)
        column = "label" if "label" in table.columns else "diagnosis"
        if column not in table.columns:
            raise table.fault(
                table.header_row,
                f"there is no column 'label' among {', '.join(filter(None, table.columns))}. "
                "Rename the one that holds the labels.",
            )
        keys = (key for key in KEYS if key in table.columns)
        self.key = next((k for k in keys if any(k in row for _, row in table.each(kept))), "path")
        locate, marks = Locator(table.folder), marks_reader(table)
        # Rows that say the same share one dictionary, which halves the memory of a long table.
        shared = lru_cache(4096)(lambda cells: {name: sys.intern(cell) for name, cell in cells})
        self.rows: list[LabelRow] = []
        for number, facts in table.each(kept):
            facts.pop("mask", None)
            if column in facts:
                facts["label"] = facts.pop(column)
            typed, lesion = facts.pop(self.key, ""), table.at(number, marks, facts)
            value = table.at(number, locate, typed) if self.key == "path" and typed else typed
            value = value if self.key == "path" else value.casefold()
            lesion = shared(tuple(lesion.items() if self.key in KEYS[:2] else ()))
            self.rows.append(LabelRow(number, value, typed, lesion, shared(tuple(facts.items()))))
        spellings = usual_spellings(table.name, (row.facts.get("label") for row in self.rows))
        first: dict[int, LabelRow] = {}
        for row in self.rows:
            if spelling := spellings.get(row.facts.get("label")):
                row.facts["label"] = spelling
            case = hash((row.value, *row.lesion.items()))
            if row.value and (earlier := first.setdefault(case, row)) is not row:
                self.refuse_conflict(earlier, row)
                first[case] = row._replace(facts=earlier.facts | row.facts)

    def refuse_conflict(self, one: LabelRow, other: LabelRow) -> None:
        """Raise if two rows for the same cases disagree on what those are."""
        for column in ("label", "patient", "patient_id"):
            if len({row.facts[column] for row in (one, other) if column in row.facts}) > 1:
                raise self.table.fault(
                    other.number,
                    f"it conflicts with row {one.number}, which has the same {self.key} "
                    f"and another {column}. Correct or delete one of them.",
                )
