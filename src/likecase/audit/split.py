"""Split a collection by label, with each patient, study and group of copies in one part."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from likecase.arrays import FloatArray, IntArray
from likecase.audit.relations import Relations
from likecase.audit.same_subject import check_threshold
from likecase.audit.stratifying import stratified
from likecase.audit.table import CaseTable
from likecase.cases.grouping import linked
from likecase.cases.labels import split_labels
from likecase.errors import LikecaseError, UsageError
from likecase.progress import counted, notify
from likecase.store.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame

ALL = "(all cases)"
MOST_PARTS = 100
OFF_SHARE = 0.05
"""A part that misses its share of the cases by more than this is pointed out."""


@dataclass(frozen=True)
class Split:
    """A collection's cases in named parts."""

    parts: Mapping[str, list[str]] = field(repr=False)
    """The ids of each part's cases."""
    labels: Mapping[str, Mapping[str, int]]
    """How many of each part's cases have each label."""
    table: CaseTable = field(repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        return {
            name: {"cases": len(ids), "labels": dict(self.labels[name]), "ids": ids}
            for name, ids in self.parts.items()
        }

    def to_frame(self) -> DataFrame:
        """One row a case, with its part under `split`."""
        return self.table.to_frame()

    def counts(self) -> DataFrame:
        """How many cases each part has in all, and of each label."""
        import pandas

        sizes = pandas.DataFrame({name: len(ids) for name, ids in self.parts.items()}, [ALL])
        labels = pandas.DataFrame({name: dict(own) for name, own in self.labels.items()})
        return pandas.concat([sizes, labels.sort_index()]).fillna(0).astype(int)

    def _repr_html_(self) -> str:
        return self.counts().to_html()

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the same rows as a manifest."""
        self.table.to_csv(path)


def split(
    store: Store,
    parts: Mapping[str, float] | None,
    folds: int | None,
    seed: int,
    same_subject: float | None,
) -> Split:
    """To be called within one transaction."""
    names, shares = _shares(parts, folds)
    if seed < 0:
        raise UsageError(f"The seed is a whole number from 0, not {seed}.")
    relations = Relations(store)
    numbers = relations.numbers
    groups = _groups(relations, same_subject, len(numbers) * shares.min() / 2)
    if (count := len(np.unique(groups))) < len(names):
        raise LikecaseError(
            f"The patients, studies and copies of {store.database.folder} form "
            f"{counted(count, 'group')}, too few for {len(names)} parts. Ask for fewer parts, or "
            "if different people share an id, name them in a patient column."
        )
    labels = [split_labels(cell) for cell in store.cases.column("label").at(numbers)]
    chosen, ids = stratified(labels, groups, shares, seed), store.cases.ids().at(numbers)

    members, counts = {}, {}
    for part, name in enumerate(names):
        places = np.flatnonzero(chosen == part)
        members[name] = ids[places[np.argsort(numbers[places])]].tolist()
        counts[name] = dict(Counter(sorted(label for place in places for label in labels[place])))
        if abs(len(places) - shares[part] * len(numbers)) > max(OFF_SHARE * len(numbers), 1):
            notify(
                f"{name} has {len(places) / len(numbers):.0%} of the cases, not "
                f"{shares[part]:.0%}, since patients, studies and copies stay whole."
            )
    if missing := int(np.count_nonzero(store.cases.column("patient_key").codes[numbers] == 0)):
        notify(
            f"Without a patient id, {counted(missing, 'case')} may be apart from their patient. "
            "Index a patient column, or take ids from the paths with --column patient=path:REGEX."
        )
    return Split(members, counts, CaseTable(store, numbers, {"split": [names[p] for p in chosen]}))


def _groups(relations: Relations, same_subject: float | None, largest: float) -> IntArray:
    """Unless it is asked for, no chain of look-alikes makes a group of over `largest` cases."""
    check_threshold(same_subject)
    pairs, _ = relations.same_subjects(same_subject)
    groups = linked(relations.inseparable, pairs=pairs)
    if same_subject is not None:
        return groups
    is_small = np.bincount(groups)[groups[pairs[:, 0]]] <= largest
    return linked(relations.inseparable, pairs=pairs[is_small])


def _shares(parts: Mapping[str, float] | None, folds: int | None) -> tuple[list[str], FloatArray]:
    """The parts' names, and shares that sum to 1."""
    if (folds is None) == (not parts):
        raise UsageError("Give either the parts, such as train=0.8 and test=0.2, or the folds.")
    count = len(parts) if parts else folds or 0
    if not 2 <= count <= MOST_PARTS:
        raise UsageError(f"A split has 2 to {MOST_PARTS} parts or folds, not {count}.")
    parts = parts or {str(fold + 1): 1 for fold in range(count)}
    if len({name.strip().casefold() for name in parts} - {""}) < count:
        raise UsageError("Each part needs a name of its own, whatever its letter case.")
    for name, share in parts.items():
        if not 0 < share < math.inf:
            raise UsageError(f"The share of {name} must be a number above 0, not {share}.")
    total = sum(parts.values())
    if max(parts.values()) < 1 and abs(total - 1) > 0.015:
        raise UsageError(
            f"The shares sum to {total:g}. Make that 1, or give ratios such as train=4 and test=1."
        )
    return list(parts), np.array(list(parts.values())) / total
