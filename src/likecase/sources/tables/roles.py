"""Which column of a table has which role: as the user says, or else by its usual heading."""

import math
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from statistics import median

from likecase.errors import LikecaseError, UsageError
from likecase.sources.tables.columns import is_identifying
from likecase.sources.tables.exported import is_export
from likecase.sources.tables.file_names import has_image_ending
from likecase.sources.tables.headings import usual_role
from likecase.sources.tables.table import Table, listed

LABEL_CHARACTERS = 40
"""Under a heading such as `findings`, longer cells are reports and not labels."""


class Roles:
    """The roles of one table's columns. `given` has those that the user named, by role."""

    def __init__(self, table: Table, given: Mapping[str, list[str]]) -> None:
        self.table, self.given = table, dict(given)
        # An id that is hashed under its own heading stays hashed, whatever role it is given.
        if any(c == "patient_id" or is_identifying(c) for c in self.given.get("patient", ())):
            self.given["patient_id"], self.given["patient"] = self.given["patient"], []
        elif self.given.get("patient") == []:
            self.given.setdefault("patient_id", [])
        for role in ("label", "study"):
            if hashed := {"patient_id", "accession"}.intersection(self.given.get(role, ())):
                heading = table.heading(min(hashed))
                raise UsageError(f"{heading} is stored only as a hash, so it cannot be the {role}.")
        # A column that names files may name patients too, as when each has one file.
        taken = {c for role, columns in self.given.items() if role != "path" for c in columns}
        self._usual: dict[str, dict[str, int]] = {}
        """Role → the columns whose headings are usual for it → how far down its list they are."""
        # In an export each role has its own name, and the other columns have none.
        lowest_rank = 0 if is_export(table.columns) else math.inf
        for column in table.columns:
            if column not in taken and (usual := usual_role(column)) and usual[1] <= lowest_rank:
                self._usual.setdefault(usual[0], {})[column] = usual[1]

    def candidates(self, role: str) -> list[str]:
        """The columns that are given the role, or else all that have a usual heading for it."""
        if role in self.given:
            return self.given[role]
        ranks = self._usual.get(role, {})
        return [
            column for column in sorted(ranks, key=ranks.__getitem__) if self._fits(role, column)
        ]

    def column(self, role: str) -> str | None:
        """The one column that has the role. Refuses two whose headings are equally usual."""
        columns = self.candidates(role)
        if len(columns) > 1 and role not in self.given:
            ranks = self._usual[role]
            if len(best := [c for c in columns if ranks[c] == ranks[columns[0]]]) > 1:
                raise self.ambiguity(role, best)
        return columns[0] if columns else None

    def renamed_table(self) -> Table:
        """The table with each column that is given a role under that role's name."""
        names = {role: f"original_{role}" for role in self.given}
        names |= {columns[0]: role for role, columns in self.given.items() if columns}
        return replace(self.table, columns=[names.get(c, c) for c in self.table.columns])

    def ambiguity(self, role: str, columns: list[str]) -> LikecaseError:
        headings = [self.table.heading(column) for column in columns]
        several = ", or repeat it for each" * (role in ("path", "label"))
        return LikecaseError(
            f"{self.table.name}: the {role} could be any of the columns {listed(headings)}. "
            f"Choose one, as in {flag(role, headings[0])}{several}."
        )

    def _fits(self, role: str, column: str) -> bool:
        """Whether the cells bear out a heading that could also mean something else."""
        cells, rank = self.table.sample(column), self._usual[role][column]
        if role == "mask":
            if rank == 0:
                return not (cells and all(map(str.isdecimal, cells)))
            return any(map(has_image_ending, cells))
        if rank == 0:
            return True
        if role == "label" and rank > 1:
            is_short = bool(cells) and median(map(len, cells)) <= LABEL_CHARACTERS
            return is_short and 2 * sum(cell.endswith(".") for cell in cells) < len(cells)
        if role == "patient":
            has_ids = rank == 1 or any(re.search(r"\d", cell) for cell in cells)
            return has_ids and not self.candidates("patient_id")
        return role != "study" or self._has_one_patient_each(column)

    def _has_one_patient_each(self, column: str) -> bool:
        """False for a `study_id` that names a trial, or counts each patient's visits from 1."""
        patient = self.column("patient") or self.column("patient_id")
        studies, patients = self.table.sample(column), self.table.sample(patient or "")
        if len(studies) != len(patients):
            return True
        return len(set(zip(studies, patients, strict=True))) == len(set(studies))


def flag(role: str, heading: str) -> str:
    """The option that gives a column a role, ready to be pasted into a shell."""
    return f"--column {shlex.quote(f'{role}={heading}')}"
