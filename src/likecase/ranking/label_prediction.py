"""Predict labels where they are missing, or where they must not count for a query."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray, Memory, squared_distances
from likecase.ranking.classifier import Classifier, Predictor
from likecase.ranking.coverage import FEWEST_UNLABELLED, Coverage
from likecase.ranking.label_matrix import LabelMatrix
from likecase.ranking.neighbours import at_most, best_among

FEWEST_PATIENTS = 5
"""A label that fewer patients have gets no probability."""

NEIGHBOURS = 20
"""How many labelled patients near a query show whether the labels around it are rare ones."""

SLICES = 16
"""How many times more cases are looked at, to find that many patients."""


class Completed(NamedTuple):
    """The labels of some cases, with predictions for those that have none."""

    known: LabelMatrix
    predicted: FloatArray
    """The cases without a known label × the probability of each label."""


class LabelPrediction:
    """A classifier on training cases, of which each query can exclude some.

    `excluded` is a mask of the training cases: those of the query's own patient, and its copies.
    """

    def __init__(
        self,
        points: FloatArray,
        labels: LabelMatrix,
        patients: IntArray,
        memory: Memory | None = None,
    ) -> None:
        self._memory = memory
        self.labels, self._points, self._patients = labels, points, patients
        self._predictor = lru_cache(8)(self._fit_without)
        self._completed = lru_cache(8)(self._complete_training_cases)
        self._patient_counts = lru_cache(8)(self._count_patients)

    def predictor(self, excluded: BoolArray) -> Predictor:
        """The classifier as if the excluded cases had no labels."""
        return self._predictor(self._key(excluded))

    def completed(self, excluded: BoolArray) -> Completed:
        """The training cases' labels. Those of the excluded cases are predicted too."""
        return self._completed(self._key(excluded))

    def complete(self, points: FloatArray, labels: LabelMatrix, excluded: BoolArray) -> Completed:
        """The same for other cases."""
        return Completed(labels, self.predictor(excluded)(points[~labels.is_labelled]))

    def patient_counts(self, excluded: BoolArray) -> IntArray:
        """How many patients have each label, without the excluded cases."""
        return self._patient_counts(self._key(excluded))

    def covers(self, point: FloatArray, excluded: BoolArray) -> bool:
        """False if the point is like the unlabelled cases, and unlike those of every label."""
        if np.count_nonzero(~self.labels.is_labelled) < FEWEST_UNLABELLED:
            return True
        return self._coverage.covers(point, excluded)

    def is_among_rare_labels(self, point: FloatArray, excluded: BoolArray) -> bool:
        """Whether most labelled patients near the point have only labels that few others have."""
        is_common = self.patient_counts(excluded) >= FEWEST_PATIENTS
        has_common = np.asarray(np.append(is_common, False)[self.labels.codes].any(1))
        usable = self.labels.is_labelled & ~excluded
        if has_common[usable].all():
            return False
        [distances] = squared_distances(point[None], self._points)
        nearest = best_among(-distances, usable, SLICES * NEIGHBOURS)
        neighbours = at_most(1, nearest.tolist(), self._patients)[:NEIGHBOURS]
        return bool(has_common[neighbours].mean() < 0.5)

    @cached_property
    def _coverage(self) -> Coverage:
        return Coverage(self._points, self.labels, self._patients)

    @cached_property
    def _classifier(self) -> Classifier:
        return Classifier(self._points, self.labels.codes, self._patients, self._memory)

    def _key(self, excluded: BoolArray) -> tuple[int, ...]:
        """Only labelled cases change the fit, so queries that differ in others share one."""
        return tuple(np.flatnonzero(excluded & self.labels.is_labelled).tolist())

    def _fit_without(self, places: tuple[int, ...]) -> Predictor:
        return self._classifier.without(np.isin(np.arange(len(self.labels)), places))

    def _count_patients(self, places: tuple[int, ...]) -> IntArray:
        return self.labels.hiding(np.array(places, int)).patient_counts(self._patients)

    def _complete_training_cases(self, places: tuple[int, ...]) -> Completed:
        known = self.labels.hiding(np.array(places, int))
        return Completed(known, self._predictor(places)(self._points[~known.is_labelled]))
