"""What a source or a table of labels says of a case."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from likecase.cases.labels import Labels, join_labels, split_labels

Cells = dict[str, str]
"""A table's row: each column's usual name → its text. Empty cells are left out."""


@dataclass(frozen=True, slots=True)
class Facts:
    labels: Labels = ()
    patient: str | None = None
    """An id that is shown as it was given."""
    patient_id: str | None = None
    """An id that is stored and shown only as a keyed hash, as `accession` is."""
    issuer: str | None = None
    """The site that gave the patient's id."""
    accession: str | None = None
    study: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The user's other columns."""

    @classmethod
    def from_cells(cls, cells: Mapping[str, str]) -> Facts:
        if not cells:  # As most of a stored record's are.
            return NO_FACTS
        columns = {name: cell for name, cell in cells.items() if cell}
        return cls(
            labels=split_labels(columns.pop("label", None)),
            patient=columns.pop("patient", None),
            patient_id=columns.pop("patient_id", None),
            issuer=columns.pop("issuer", None),
            accession=columns.pop("accession", None),
            study=columns.pop("study", None),
            columns=columns,
        )

    def to_cells(self) -> Cells:
        roles = {
            "label": join_labels(self.labels),
            "patient": self.patient,
            "patient_id": self.patient_id,
            "issuer": self.issuer,
            "accession": self.accession,
            "study": self.study,
        }
        return {**self.columns, **{name: cell for name, cell in roles.items() if cell}}

    def updated(self, cells: Mapping[str, str]) -> Facts:
        """A copy with these cells in place of its own. An empty cell clears a value."""
        return Facts.from_cells({**self.to_cells(), **cells}) if cells else self

    def contradicts(self, other: Facts) -> bool:
        """Whether the two give different values for any one column."""
        theirs = other.to_cells()
        return any(theirs.get(name, cell) != cell for name, cell in self.to_cells().items())


NO_FACTS = Facts()
