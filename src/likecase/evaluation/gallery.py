"""The cases that a split's queries rank, and how good each ranking of them is."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.cases.labels import Labels
from likecase.evaluation.metrics import (
    measures,
    precision_by_depth,
    precision_by_recall,
    random_measures,
    relevant_ranks,
)
from likecase.evaluation.protocols import LabelledQuery, Split
from likecase.ranking.label_matrix import LabelMatrix
from likecase.store.cases import CaseSet

SHOWN = 6
"""How many of a query's first hits a report can show."""


class Prediction(NamedTuple):
    """What was learnt from labels says of one query."""

    likeliest: str
    stated: float | None
    """The probability of the likeliest label, unless too few patients back it."""
    probabilities: FloatArray
    """Those of the labels that are scored one by one."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """What is kept of one query's ranking."""

    measures: FloatArray
    by_depth: FloatArray
    by_recall: FloatArray
    first: IntArray
    """The numbers of the first few hits."""
    prediction: Prediction | None


class Gallery:
    """The labelled cases of a split, and those of its queries that have something to find."""

    def __init__(self, split: Split) -> None:
        self.cases: CaseSet = split.cases[split.cases.labels.astype(bool)]
        self.labels = LabelMatrix.parse(self.cases.labels.tolist())
        self._places = {number: place for place, number in enumerate(self.cases.numbers.tolist())}
        self._sizes = dict(zip(self.labels.names, self.labels.counts().tolist(), strict=True))
        self.queries = list(filter(self._has_relevant_case, split.queries))

    def gains(self, query: LabelledQuery, order: IntArray) -> IntArray:
        """How many labels each hit shares with the query. `order` has places in `cases`."""
        return self.labels.overlap(query.labels)[order]

    def outcome(self, order: IntArray, gains: IntArray, prediction: Prediction | None) -> Outcome:
        ranks = relevant_ranks(gains)
        by_depth, by_recall = precision_by_depth(ranks), precision_by_recall(ranks)
        first = self.cases.numbers[order[:SHOWN]]
        return Outcome(measures(gains), by_depth, by_recall, first, prediction)

    def baselines(self) -> dict[str, list[FloatArray]]:
        """Each query's expected measures in a random order, and with the commonest label first."""
        is_commonest = self.labels.having(int(self.labels.counts().argmax()))
        expected = cache(random_measures)
        found: dict[str, list[FloatArray]] = {"chance": [], "majority": []}
        for query in self.queries:
            is_ranked = np.ones(len(self.cases), bool)
            is_ranked[self._excluded(query)] = False
            gains = self.labels.overlap(query.labels)
            front = _histogram(gains, is_ranked & is_commonest)
            back = _histogram(gains, is_ranked & ~is_commonest)
            found["chance"].append(expected(_histogram(gains, is_ranked)))
            found["majority"].append(expected(front, back))
        return found

    def _excluded(self, query: LabelledQuery) -> list[int]:
        return list({self._places[number] for number in query.excluded if number in self._places})

    def _has_relevant_case(self, query: LabelledQuery) -> bool:
        excluded = self.labels[np.array(self._excluded(query), int)]
        return self._uses_of(query.labels) > int(excluded.overlap(query.labels).sum())

    def _uses_of(self, labels: Labels) -> int:
        return sum(self._sizes.get(label, 0) for label in labels)


def _histogram(gains: IntArray, among: BoolArray) -> tuple[int, ...]:
    return tuple(np.bincount(gains[among]).tolist())
