"""Copies within a collection, and what leaks across a split of it."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from likecase.case import Case
from likecase.grouping import linked
from likecase.parallel import batched
from likecase.progress import progress
from likecase.ranking.duplicates import near_copies
from likecase.searching.filters import column_values
from likecase.sheets import Tile, save_sheet
from likecase.sources.tables.columns import comparable
from likecase.store.store import Store


@dataclass(frozen=True)
class Group:
    kind: str
    """exact for the same pixels, near for copies that differ slightly, or patient."""
    cases: Sequence[Case]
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
        rows = [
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
        save_sheet(rows, path)


def find_duplicates(store: Store, split: str | None) -> Duplicates:
    sides = {n: comparable(v) for n, v in column_values(store, split).items()} if split else {}
    roster, sameness = store.cases.roster(), store.cases.sameness()
    numbers = roster.numbers.tolist()
    # One file under two names is a copy too, whichever lesions are marked in each.
    files = defaultdict(set)
    for same in sameness.values():
        files[same.digest].add(same.path)
    keys = [sameness[n] for n in numbers]
    exact = linked(
        [(key.content, key.digest if len(files[key.digest]) > 1 else None) for key in keys]
    )

    firsts = np.unique([key.content for key in keys], return_index=True)[1]
    with progress("Comparing"):
        pages = [
            store.fingerprints(page) for page in batched(roster.numbers[firsts].tolist(), 4096)
        ]
        pairs, likeness = near_copies(np.concatenate(pages) if pages else np.zeros(0, np.uint8))
    pairs = firsts[pairs]
    groups = linked([(group,) for group in exact.tolist()], pairs.tolist())
    weakest = np.ones(len(numbers))
    np.minimum.at(weakest, groups[pairs[:, 0]], likeness)

    def group(kind: str, places: list[int], likeness: float | None = None) -> Group:
        members = sorted(numbers[place] for place in places)
        cases = [record.public(Case) for record in store.cases.numbered(members)]
        return Group(kind, cases, sorted({sides[n] for n in members if n in sides}), likeness)

    copies = [
        group(
            "near" if np.ptp(exact[places]) else "exact",
            places,
            round(float(weakest[groups[places[0]]]), 4),
        )
        for places in _several(groups.tolist())
    ]
    copies.sort(key=lambda found: (found.kind, -(found.likeness or 0)))
    if not split:
        return Duplicates(copies, None, store.thumbnail)
    patients = [
        group("patient", places)
        for places in _several(
            linked([(p, key.path) for p, key in zip(roster.patients, keys, strict=True)]).tolist()
        )
        if len({sides.get(numbers[place]) for place in places} - {None}) > 1
    ]
    leaks = patients + [found for found in copies if len(found.splits) > 1]
    return Duplicates(copies, leaks, store.thumbnail)


def _several(owners: Iterable[int]) -> list[list[int]]:
    """The places of each owner that has more than one."""
    places = defaultdict(list)
    for place, owner in enumerate(owners):
        places[owner].append(place)
    return [found for found in places.values() if len(found) > 1]
