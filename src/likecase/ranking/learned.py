"""Rank by the chance of sharing the query's label, and within a label by appearance."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray
from likecase.errors import LikecaseError
from likecase.ranking.classifier import Classifier, Predictor

APPEARANCE = 1e-3
FEWEST_PATIENTS = 5
"""A label with fewer gets no probability."""

PARTS = 5

Metric = Callable[[FloatArray, IntArray], FloatArray]
"""Labelled points → a matrix that maps points to where distance agrees with the labels."""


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
        numbers = {name: number for number, name in enumerate(self.names)}
        self.labels = np.array([numbers.get(label, -1) for label in labels])
        self._points, self._patients, self._metric = points, patients, metric
        self._classifier = Classifier(points, self.labels, patients)
        self._lesson = lru_cache(8)(self._learn)
        self._mapping = lru_cache(PARTS + 1)(self._map)

    def __call__(
        self, point: FloatArray, plain: FloatArray, own: BoolArray
    ) -> tuple[FloatArray, FloatArray]:
        """Each case's score and each label's probability, whatever labels the `own` cases have."""
        predict, unknown, guesses = self._lesson(
            tuple(np.flatnonzero(own & (self.labels >= 0)).tolist())
        )
        [probabilities] = predict(point[None])
        if self._metric:
            projection, mapped = self._mapping(frozenset((self._patients[own] % PARTS).tolist()))
            return 1 / (1 + np.linalg.norm(mapped - point @ projection, axis=1)), probabilities
        agreement = probabilities[self.labels]
        agreement[unknown] = guesses @ probabilities
        return (agreement + APPEARANCE * plain) / (1 + APPEARANCE), probabilities

    def backing(self, label: int, own: BoolArray) -> tuple[int, bool]:
        """How many other patients have the label, and whether they are enough for a probability."""
        patients = len(np.unique(self._patients[(self.labels == label) & ~own]))
        return patients, patients >= FEWEST_PATIENTS

    def _learn(self, own: tuple[int, ...]) -> tuple[Predictor, BoolArray, FloatArray]:
        unknown = self.labels < 0
        unknown[list(own)] = True
        predict = self._classifier.without(unknown)
        return predict, unknown, predict(self._points[unknown])

    def _map(self, parts: frozenset[int]) -> tuple[FloatArray, FloatArray]:
        """A metric must be fitted anew, so patients are left out a whole part at a time."""
        assert self._metric is not None
        known = (self.labels >= 0) & ~np.isin(self._patients % PARTS, list(parts))
        projection = self._metric(self._points[known], self.labels[known])
        return projection, self._points @ projection
