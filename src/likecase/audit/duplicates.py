"""Groups of copies within a collection, and what leaks across a split of it."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from likecase.arrays import IntArray
from likecase.audit.relations import Relations, groups_among, spans
from likecase.cases.case import Case
from likecase.cases.grouping import members_of
from likecase.cases.record import Record
from likecase.results.rows import case_row
from likecase.results.sheets import Tile, contact_sheet, save_sheet
from likecase.searching.filters import column_values
from likecase.sources.tables.columns import comparable
from likecase.store.columns import Column

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Group:
    """Cases that belong together."""

    kind: str
    """exact for the same pixels, near for other copies, patient or study."""
    cases: Sequence[Case]
    """In the order in which they were indexed."""
    splits: Sequence[str] = ()
    """The values that its cases have in the split's column."""
    likeness: float | None = None
    """Of copies, how well the fine detail of the least alike pair agrees, up to 1."""
    conflicts: Sequence[str] = ()
    """What copies of one image disagree on: `label`, `patient` or both."""
    spare: Sequence[Case] = ()
    """The copies that add nothing to the largest one. There are none if there is a conflict."""

    def to_json(self) -> dict[str, Any]:
        about: dict[str, Any] = {"kind": self.kind}
        if self.likeness is None:
            first = self.cases[0]
            about[self.kind] = first.study if self.kind == "study" else first.patient
        else:
            about["likeness"] = self.likeness
            about["conflicts"] = list(self.conflicts)
            about["spare"] = [case.id for case in self.spare]
        if self.splits:
            about["splits"] = list(self.splits)
        return about | {"cases": [case.to_json() for case in self.cases]}


@dataclass(frozen=True, repr=False)
class Duplicates:
    """A collection's groups of copies."""

    groups: Sequence[Group]
    leaks: Sequence[Group] | None = None
    """Given a split: the patients, studies and groups of copies that are on more than one side."""
    thumbnail: Callable[[str], bytes | None] = field(
        default=lambda _: None, repr=False, compare=False
    )

    @property
    def spare(self) -> list[Case]:
        """The copies that can be removed without losing a label or settling a conflict."""
        return [case for group in self.groups for case in group.spare]

    def to_json(self) -> dict[str, Any]:
        leaks = {} if self.leaks is None else {"leaks": [leak.to_json() for leak in self.leaks]}
        return {"groups": [group.to_json() for group in self.groups], **leaks}

    def to_frame(self) -> DataFrame:
        """One row for each case of each group of copies."""
        import pandas

        rows = [
            {
                "copy_group": number,
                "kind": group.kind,
                "likeness": group.likeness,
                "conflicts": "|".join(group.conflicts) or None,
                "spare": case in group.spare,
                **case_row(case, None),
            }
            for number, group in enumerate(self.groups, 1)
            for case in group.cases
        ]
        names = "copy_group kind likeness conflicts spare id path label patient"
        return pandas.DataFrame(rows, columns=names.split())

    def __repr__(self) -> str:
        leaks = "" if self.leaks is None else f", leaks={len(self.leaks)}"
        return f"Duplicates(groups={len(self.groups)}, spare={len(self.spare)}{leaks})"

    def sheet(self, path: str | os.PathLike[str]) -> None:
        """Draw each group of copies in a row."""
        save_sheet(self._tiles(), path)

    def _repr_png_(self) -> bytes | None:
        return contact_sheet(self._tiles())._repr_png_() if self.groups else None

    def _tiles(self) -> list[list[Tile]]:
        return [
            [
                Tile(
                    f"{group.kind} {group.likeness:.3f}",
                    case.label,
                    case.id,
                    partial(self.thumbnail, case.id),
                )
                for case in group.cases
            ]
            for group in self.groups
        ]


def sides_of(relations: Relations, split: str | None) -> Column | None:
    """The split's column, in which letter case and spacing make no difference."""
    return column_values(relations.store, split).spelt(comparable) if split else None


def find_duplicates(relations: Relations, sides: Column | None) -> Duplicates:
    store, numbers, groups = relations.store, relations.numbers, relations.copies
    pairs, likeness = relations.near_copies
    weakest = np.ones(len(numbers))
    np.minimum.at(weakest, groups[pairs[:, 0]], likeness)

    def group(kind: str, places: IntArray, likeness: float | None = None) -> Group:
        places = places[np.argsort(numbers[places])]
        records = store.cases.numbered(numbers[places])
        cases = [record.to_case(Case) for record in records]
        splits = sorted(set(sides.at(numbers[places]).tolist()) - {None}) if sides else []
        if likeness is None:
            return Group(kind, cases, splits)
        conflicts, spare = _compared(records, relations.same_images[places])
        return Group(kind, cases, splits, likeness, conflicts, [cases[place] for place in spare])

    copies = []
    for places in groups_among(groups, spans(groups, numbers)):
        kind = "near" if np.ptp(relations.exact_copies[places]) else "exact"
        copies.append(group(kind, places, round(float(weakest[groups[places[0]]]), 4)))
    copies.sort(key=lambda found: (found.kind, -(found.likeness or 0), found.cases[0].id))
    if not sides:
        return Duplicates(copies, None, store.thumbnail)

    codes, people, studies = sides.codes[numbers], relations.people, relations.studies
    leaks = [group("patient", own) for own in groups_among(people, spans(people, codes))]
    # A study of one patient has been reported as that patient.
    is_leaking = spans(studies, codes) & spans(studies, people + 1)
    leaks += [group("study", own) for own in groups_among(studies, is_leaking)]
    leaks += [found for found in copies if len(found.splits) > 1]
    return Duplicates(copies, leaks, store.thumbnail)


def _compared(records: Sequence[Record], images: IntArray) -> tuple[list[str], list[int]]:
    """The conflicts within a group of copies, and the places of the spare ones.

    `images` is equal for copies of one image. It differs for two lesions in copies of one file.
    """
    labels = {(image, r.labels) for image, r in zip(images, records, strict=True) if r.labels}
    patients = {record.patient_key for record in records if record.patient_key}
    conflicts = ["label"] * (len(labels) > len({image for image, _ in labels}))
    conflicts += ["patient"] * (len(patients) > 1)
    spare = []
    for places in () if conflicts else members_of(images):
        best, *others = sorted(places.tolist(), key=lambda at: _worth(records[at]), reverse=True)
        spare += [place for place in others if _adds_nothing(records[place], records[best])]
    return conflicts, sorted(spare)


def _worth(record: Record) -> tuple[int, ...]:
    width, height = record.geometry.size or (0, 0)
    slices = record.geometry.slices or 1
    return slices, bool(record.labels), bool(record.patient_key), width * height


def _adds_nothing(record: Record, kept: Record) -> bool:
    """Of two resamplings of a scan neither is spare, since the larger may be the derived one."""
    return (
        (not record.geometry.slices or record.content == kept.content)
        and record.labels in ((), kept.labels)
        and record.patient_key in (None, kept.patient_key)
        and bool(record.annotation) == bool(kept.annotation)
    )
