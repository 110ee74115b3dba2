"""The labels of many cases as integer codes, with any number of labels a case."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray
from likecase.cases.labels import split_labels

NO_LABEL = -1


@dataclass(frozen=True, eq=False)
class LabelMatrix:
    """A row of label codes for each case. A code is a place in `names`."""

    names: Sequence[Any]
    codes: IntArray
    """Cases × the most labels that one has. Shorter rows end in NO_LABEL."""

    @classmethod
    def of(
        cls, label_sets: Sequence[tuple[Hashable, ...]], names: Sequence[Any] | None = None
    ) -> LabelMatrix:
        """Code each case's labels. Given `names`, labels that are not among them are dropped."""
        distinct = {labels: row for row, labels in enumerate(dict.fromkeys(label_sets))}
        if names is None:
            found: set[Any] = {label for labels in distinct for label in labels}
            names = sorted(found)
        code_of = {name: code for code, name in enumerate(names)}
        rows = [[code_of[label] for label in labels if label in code_of] for labels in distinct]
        table = np.full((len(rows), max([1, *map(len, rows)])), NO_LABEL)
        for padded, row in zip(table, rows, strict=True):
            padded[: len(row)] = row
        return cls(names, table[[distinct[labels] for labels in label_sets]])

    @classmethod
    def parse(cls, cells: Iterable[str | None], names: Sequence[str] | None = None) -> LabelMatrix:
        """Code cells such as "Effusion|Mass". None is a case without a label."""
        texts = list(cells)
        parsed = {text: split_labels(text) for text in set(texts)}
        return cls.of([parsed[text] for text in texts], names)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, cases: Array) -> LabelMatrix:
        return LabelMatrix(self.names, self.codes[cases])

    @property
    def is_labelled(self) -> BoolArray:
        return np.asarray(self.codes[:, 0] != NO_LABEL)

    @property
    def share_with_several(self) -> float:
        """The share of the cases that have more than one label."""
        return float((self.codes[:, 1:] != NO_LABEL).any(1).mean())

    def indicators(self) -> FloatArray:
        """Cases × labels: 1 where the case has the label, and else 0."""
        found = np.zeros((len(self), len(self.names)), np.float32)
        cases, places = np.nonzero(self.codes != NO_LABEL)
        found[cases, self.codes[cases, places]] = 1
        return found

    def only(self, codes: IntArray) -> LabelMatrix:
        """The same cases with just these labels, which are coded anew in this order."""
        recoded = np.full(len(self.names) + 1, NO_LABEL)
        recoded[codes] = np.arange(len(codes))
        descending = np.sort(recoded[self.codes])[:, ::-1]
        return LabelMatrix([self.names[code] for code in codes], descending)

    def having(self, code: int) -> BoolArray:
        """Which cases have this label."""
        return np.asarray((self.codes == code).any(1))

    def labels_of(self, case: int) -> list[Any]:
        """The names of one case's labels."""
        return [self.names[code] for code in self.codes[case] if code != NO_LABEL]

    def overlap(self, names: Iterable[Hashable]) -> IntArray:
        """How many of these labels each case has."""
        wanted = np.zeros(len(self.names) + 1, np.int64)  # NO_LABEL picks the spare last place.
        wanted[[self._code_of[name] for name in names if name in self._code_of]] = 1
        return np.asarray(wanted[self.codes].sum(1))

    def counts(self) -> IntArray:
        """How many cases have each label."""
        return np.bincount(self.codes[self.codes != NO_LABEL], minlength=len(self.names))

    def patient_counts(self, patients: IntArray) -> IntArray:
        """How many patients have each label. `patients` has a code from 0 for each case."""
        count = len(self.names)
        pairs = patients[:, None].astype(np.int64) * count + self.codes
        return np.bincount(np.unique(pairs[self.codes != NO_LABEL]) % count, minlength=count)

    def hiding(self, cases: Array) -> LabelMatrix:
        """A copy in which these cases have no label."""
        codes = self.codes.copy()
        codes[cases] = NO_LABEL
        return LabelMatrix(self.names, codes)

    def combinations(self) -> IntArray:
        """One code a case, which is equal for cases with exactly the same labels."""
        return np.unique(self.codes, axis=0, return_inverse=True)[1].ravel()

    @cached_property
    def _code_of(self) -> dict[Hashable, int]:
        return {name: code for code, name in enumerate(self.names)}
