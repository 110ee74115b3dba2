"""Rank by the chance of sharing the query's label, and within a label by appearance."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray
from likecase.errors import LikecaseError
from likecase.ranking.guessing import Guesser

APPEARANCE = 1e-3
FEWEST_PATIENTS = 5
"""A label with fewer gets no probability."""

PARTS = 5

Metric = Callable[[FloatArray, IntArray], FloatArray]
"""Labelled points → a matrix that maps points to where distance agrees with the labels."""


class Others(NamedTuple):
    """Cases besides those that were learnt from."""

    points: FloatArray
    columns: Sequence[Array]
    """Their labels, or None where those are missing or must not count."""


class Learned:
    def __init__(
        self, points: FloatArray, labels: Array, patients: IntArray, metric: Metric | None = None
    ) -> None:
        """`labels` are text, or None where missing."""
        self.names: list[str] = sorted(set(labels.tolist()) - {None})
        if len(self.names) < 2:
            raise LikecaseError(
                "Learning needs cases with two different labels at least. Label some more."
            )
        self._guesser = Guesser(points, self.names, labels.tolist(), patients)
        self._points, self._patients, self._metric = points, patients, metric
        self._mapping = lru_cache(PARTS + 1)(self._map)

    def probabilities(self, point: FloatArray, own: BoolArray) -> FloatArray:
        """Each label's, whatever labels the `own` cases have."""
        return np.asarray(self._guesser.predictor(own)(point[None])[0])

    def __call__(
        self,
        point: FloatArray,
        probabilities: FloatArray,
        plain: FloatArray,
        own: BoolArray,
        others: Others | None = None,
    ) -> FloatArray:
        """The scores of the cases that it has learnt from, or else of the `others`."""
        if self._metric:
            projection, mapped = self._mapping(frozenset((self._patients[own] % PARTS).tolist()))
            mapped = others.points @ projection if others else mapped
            return np.asarray(1 / (1 + np.linalg.norm(mapped - point @ projection, axis=1)))
        labels, guesses = self._guesser.guessed(own, others and (others.points, others.columns[0]))
        agreement = probabilities[labels]
        agreement[labels < 0] = guesses @ probabilities
        return (agreement + APPEARANCE * plain) / (1 + APPEARANCE)

    def backing(self, label: int, own: BoolArray) -> tuple[int, bool]:
        """How many other patients have the label, and whether they are enough for a probability."""
        patients = self._guesser.backing(label, own)
        return patients, patients >= FEWEST_PATIENTS

    def _map(self, parts: frozenset[int]) -> tuple[FloatArray, FloatArray]:
        """A metric must be fitted anew, so patients are left out a whole part at a time."""
        assert self._metric is not None
        labels = self._guesser.labels
        known = (labels >= 0) & ~np.isin(self._patients % PARTS, list(parts))
        projection = self._metric(self._points[known], labels[known])
        return projection, self._points @ projection
