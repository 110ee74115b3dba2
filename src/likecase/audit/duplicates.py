"""Copies within a collection, and what leaks across a split of it."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from likecase.arrays import BoolArray, IntArray
from likecase.cases.case import Case
from likecase.cases.grouping import linked, members_of
from likecase.progress import progress
from likecase.ranking.duplicates import near_copies
from likecase.results.sheets import Tile, contact_sheet, save_sheet
from likecase.searching.filters import column_values
from likecase.sources.tables.columns import comparable
from likecase.store.store import Store


@dataclass(frozen=True)
class Group:
    kind: str
    """exact for the same pixels, near for copies that differ slightly, or patient."""
    cases: Sequence[Case]
    """In the order in which they were indexed."""
    splits: Sequence[str] = ()
    """The values that its cases have in the split's column."""
    likeness: float | None = None
    """Of copies, that of the weakest link between them, up to 1."""

    def to_json(self) -> dict[str, Any]:
        about = (
            {"patient": self.cases[0].patient}
            if self.likeness is None
            else {"likeness": self.likeness}
        )
        splits = {"splits": list(self.splits)} if self.splits else {}
        return {
            "kind": self.kind,
            **about,
            **splits,
            "cases": [case.to_json() for case in self.cases],
        }


@dataclass(frozen=True)
class Duplicates:
    groups: Sequence[Group]
    leaks: Sequence[Group] | None = None
    """Given a split: the patients and the groups of copies that are on more than one side."""
    thumbnail: Callable[[str], bytes | None] = field(
        default=lambda _: None, repr=False, compare=False
    )

    def to_json(self) -> dict[str, Any]:
        leaks = {} if self.leaks is None else {"leaks": [leak.to_json() for leak in self.leaks]}
        return {"groups": [group.to_json() for group in self.groups], **leaks}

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


def find_duplicates(store: Store, split: str | None) -> Duplicates:
    sides = column_values(store, split).spelt(comparable) if split else None
    numbers, patients = store.cases.ordered(store.cases.numbers())
    same = store.cases.sameness(numbers)
    # One file under two names is a copy too, whichever lesions are marked in each.
    is_copied = _spans(linked(same.file), same.picture)
    exact = linked(same.content, np.where(is_copied, same.file, numbers))

    firsts = np.unique(same.content, return_index=True)[1]
    with progress("Comparing"):
        own = numbers[firsts]
        pairs, likeness = near_copies(len(own), lambda places: store.fingerprints(own[places]))
    groups = linked(exact, pairs=firsts[pairs])
    weakest = np.ones(len(numbers))
    np.minimum.at(weakest, groups[firsts[pairs[:, 0]]], likeness)

    def group(kind: str, places: IntArray, likeness: float | None = None) -> Group:
        members = np.sort(numbers[places])
        cases = [record.to_case(Case) for record in store.cases.numbered(members)]
        codes = set(sides.codes[members].tolist()) - {0} if sides else ()
        return Group(kind, cases, sorted(sides.values[n] for n in codes) if sides else [], likeness)

    copies = [
        group(
            "near" if np.ptp(exact[places]) else "exact",
            places,
            round(float(weakest[groups[places[0]]]), 4),
        )
        for places in _among(groups, _spans(groups, numbers))
    ]
    copies.sort(key=lambda found: (found.kind, -(found.likeness or 0)))
    if not sides:
        return Duplicates(copies, None, store.thumbnail)
    people, codes = linked(patients, same.picture), sides.codes[numbers]
    leaking = people[codes > 0][_spans(people[codes > 0], codes[codes > 0])]
    leaks = [group("patient", places) for places in _among(people, np.isin(people, leaking))]
    leaks += [found for found in copies if len(found.splits) > 1]
    return Duplicates(copies, leaks, store.thumbnail)


def _spans(groups: IntArray, values: IntArray) -> BoolArray:
    """Whether each row's group has more than one value."""
    any_one = np.zeros(groups.max(initial=0) + 1, values.dtype)
    any_one[groups] = values
    return np.isin(groups, groups[values != any_one[groups]])


def _among(groups: IntArray, chosen: BoolArray) -> list[IntArray]:
    places = np.flatnonzero(chosen)
    return [places[rows] for rows in members_of(groups[places])]
