"""What an audit finds."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from likecase.audit.duplicates import Duplicates, Group
from likecase.audit.shortcuts import Shortcut
from likecase.audit.table import CaseTable
from likecase.cases.case import Case

if TYPE_CHECKING:
    from pandas import DataFrame

TITLES = {
    "leaks": "Patients, studies and copies across the split",
    "label_conflicts": "Groups of copies with different labels",
    "two_patients": "Images under two patients",
    "copies": "Groups of copies",
    "same_subject": "Likely pairs of one subject, not under one patient",
    "wrong_labels": "Labels that are likely wrong",
    "shortcuts": "Columns that predict the label",
    "outlier": "Outliers",
    "blank": "Blank images",
    "dark": "Dark images",
    "blurred": "Blurred images",
    "odd_size": "Images of an odd size or shape",
}
"""The checks, the gravest first."""


@dataclass(frozen=True)
class Suspect:
    """A case that one check has flagged."""

    case: Case
    score: float
    """Higher is worse."""

    def to_json(self) -> dict[str, Any]:
        return {"case": self.case.to_json(), "score": self.score}


@dataclass(frozen=True)
class Doubt:
    """A case whose labels are in doubt."""

    case: Case
    doubt: float
    """The chance that they are wrong, plus 1 if a copy of the case has others."""
    suggested_label: str | None
    neighbours: Sequence[Case]
    """Near cases of other patients that have the suggested label."""

    def to_json(self) -> dict[str, Any]:
        return {
            "case": self.case.to_json(),
            "doubt": self.doubt,
            "suggested_label": self.suggested_label,
            "neighbours": [case.to_json() for case in self.neighbours],
        }


@dataclass(frozen=True)
class Pair:
    """Two cases that are no copies, but likely show one subject."""

    cases: Sequence[Case]
    chance: float
    same_patient: bool
    """Whether they are under one patient already."""
    splits: Sequence[str] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "chance": self.chance,
            "same_patient": self.same_patient,
            "splits": list(self.splits),
            "cases": [case.to_json() for case in self.cases],
        }


@dataclass(frozen=True, repr=False)
class Audit:
    """What is wrong with a collection. In each list, the worst come first."""

    cases: int
    method: str
    """The one by whose vectors labels and outliers were judged."""
    duplicates: Duplicates
    same_subject: Sequence[Pair]
    wrong_labels: Sequence[Doubt]
    shortcuts: Sequence[Shortcut]
    suspects: Mapping[str, Sequence[Suspect]]
    """Under outlier, blank, dark, blurred and odd_size."""
    unchecked: Mapping[str, str]
    """What could not be checked, or not in full: a topic → a sentence that says why."""
    table: CaseTable = field(compare=False)

    @property
    def leaks(self) -> Sequence[Group] | None:
        """None if no split was named, and the cases have no column `split`."""
        return self.duplicates.leaks

    def conflicts(self, about: str) -> list[Group]:
        """The groups of copies that disagree on their `label`, or on their `patient`."""
        return [group for group in self.duplicates.groups if about in group.conflicts]

    @property
    def summary(self) -> dict[str, int]:
        """How many findings each check has. Leaks are counted only if there is a split."""
        found = {
            "leaks": self.leaks,
            "label_conflicts": self.conflicts("label"),
            "two_patients": self.conflicts("patient"),
            "copies": self.duplicates.groups,
            "same_subject": [pair for pair in self.same_subject if not pair.same_patient],
            "wrong_labels": self.wrong_labels,
            "shortcuts": self.shortcuts,
            **self.suspects,
        }
        return {check: len(own) for check in TITLES if (own := found[check]) is not None}

    def to_json(self) -> dict[str, Any]:
        return {
            "cases": self.cases,
            "method": self.method,
            "summary": self.summary,
            "unchecked": dict(self.unchecked),
            **self.duplicates.to_json(),
            "same_subject": [pair.to_json() for pair in self.same_subject],
            "wrong_labels": [doubt.to_json() for doubt in self.wrong_labels],
            "shortcuts": [asdict(shortcut) for shortcut in self.shortcuts],
            **{kind: [one.to_json() for one in own] for kind, own in self.suspects.items()},
        }

    def to_frame(self) -> DataFrame:
        """One row a case, with its scores and its issues."""
        return self.table.to_frame().astype({"copy_group": "Int64"})

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the same rows as a manifest."""
        self.table.to_csv(path)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file, with pictures of the worst findings of each check."""
        from likecase.results.pages import write_html

        write_html(path, self._page(has_links=True))

    def _repr_html_(self) -> str:
        from likecase.results.pages import framed

        # In a frame, a link to a section would open the notebook's own address.
        return framed(self._page(has_links=False))

    def _page(self, *, has_links: bool) -> str:
        from likecase.results.pages import inline, templates_of

        def picture(case: Case) -> str | None:
            return inline(self.duplicates.thumbnail(case.id))

        template = templates_of("likecase.audit").get_template("audit.html")
        return template.render(audit=self, titles=TITLES, picture=picture, has_links=has_links)

    def __repr__(self) -> str:
        counts = ", ".join(f"{check}={count}" for check, count in self.summary.items())
        return f"Audit(cases={self.cases}, {counts})"
