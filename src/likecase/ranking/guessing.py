"""Labels, guessed where they are missing or belong to a query's own patient."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property, lru_cache

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.ranking.classifier import Classifier, Predictor


class Guesser:
    def __init__(
        self,
        points: FloatArray,
        names: Sequence[Hashable],
        labels: Iterable[Hashable],
        patients: IntArray,
    ) -> None:
        """A label that is not among the `names` is missing."""
        self._places = {name: place for place, name in enumerate(names)}
        self.labels, self._points, self._patients = self._coded(labels), points, patients
        self._without = lru_cache(8)(lambda own: self._classifier.without(self._known(own) < 0))
        self._guessed = lru_cache(8)(lambda own: self._guess(own, self._points, self._known(own)))

    def predictor(self, own: BoolArray) -> Predictor:
        return self._without(self._key(own))

    def guessed(
        self, own: BoolArray, others: tuple[FloatArray, Iterable[Hashable]] | None
    ) -> tuple[IntArray, FloatArray]:
        """Its own cases' labels, or those of other points; and probabilities where they are −1."""
        if others:
            return self._guess(self._key(own), others[0], self._coded(others[1]))
        return self._guessed(self._key(own))

    def backing(self, label: int, own: BoolArray) -> int:
        """How many other patients have the label."""
        return len(np.unique(self._patients[(self.labels == label) & ~own]))

    @cached_property
    def _classifier(self) -> Classifier:
        return Classifier(self._points, self.labels, self._patients)

    def _coded(self, labels: Iterable[Hashable]) -> IntArray:
        return np.array([self._places.get(label, -1) for label in labels], int)

    def _key(self, own: BoolArray) -> tuple[int, ...]:
        return tuple(np.flatnonzero(own & (self.labels >= 0)).tolist())

    def _known(self, own: tuple[int, ...]) -> IntArray:
        labels = self.labels.copy()
        labels[list(own)] = -1
        return labels

    def _guess(
        self, own: tuple[int, ...], points: FloatArray, labels: IntArray
    ) -> tuple[IntArray, FloatArray]:
        return labels, self._without(own)(points[labels < 0])
