"""Predict labels where they are missing, or where they must not count for a query."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.ranking.classifier import Classifier, Predictor
from likecase.ranking.label_matrix import LabelMatrix

FEWEST_PATIENTS = 5
"""A label that fewer patients have gets no probability."""


class Completed(NamedTuple):
    """The labels of some cases, with predictions for those that have none."""

    known: LabelMatrix
    predicted: FloatArray
    """The cases without a known label × the probability of each label."""


class LabelPrediction:
    """A classifier on training cases, of which each query can exclude some.

    `excluded` is a mask of the training cases: those of the query's own patient, and its copies.
    """

    def __init__(self, points: FloatArray, labels: LabelMatrix, patients: IntArray) -> None:
        self.labels, self._points, self._patients = labels, points, patients
        self._predictor = lru_cache(8)(self._fit_without)
        self._completed = lru_cache(8)(self._complete_training_cases)

    def predictor(self, excluded: BoolArray) -> Predictor:
        """The classifier as if the excluded cases had no labels."""
        return self._predictor(self._key(excluded))

    def completed(self, excluded: BoolArray) -> Completed:
        """The training cases' labels. Those of the excluded cases are predicted too."""
        return self._completed(self._key(excluded))

    def complete(self, points: FloatArray, labels: LabelMatrix, excluded: BoolArray) -> Completed:
        """The same for other cases."""
        return Completed(labels, self.predictor(excluded)(points[~labels.is_labelled]))

    def patients_with(self, label: int, excluded: BoolArray) -> int:
        """How many patients have the label, without the excluded cases."""
        return len(np.unique(self._patients[self.labels.having(label) & ~excluded]))

    @cached_property
    def _classifier(self) -> Classifier:
        return Classifier(self._points, self.labels.codes, self._patients)

    def _key(self, excluded: BoolArray) -> tuple[int, ...]:
        """Only labelled cases change the fit, so queries that differ in others share one."""
        return tuple(np.flatnonzero(excluded & self.labels.is_labelled).tolist())

    def _fit_without(self, places: tuple[int, ...]) -> Predictor:
        return self._classifier.without(np.isin(np.arange(len(self.labels)), places))

    def _complete_training_cases(self, places: tuple[int, ...]) -> Completed:
        known = self.labels.hiding(np.array(places, int))
        return Completed(known, self._predictor(places)(self._points[~known.is_labelled]))
