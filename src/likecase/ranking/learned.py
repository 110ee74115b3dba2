"""Rank by the chance of sharing a label with the query, and within a label by appearance."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray
from likecase.errors import LikecaseError
from likecase.ranking.label_matrix import LabelMatrix
from likecase.ranking.label_prediction import Completed, LabelPrediction
from likecase.ranking.protocol import Metric

APPEARANCE = 1e-3
"""The weight of the plain score, which only orders cases that are equally likely."""

OVERLAP = 0.05
"""The weight of how many labels would be shared, beside the chance that any is."""

METRIC_FOLDS = 5


class OtherCases(NamedTuple):
    """Cases to be scored that are not the training cases."""

    points: FloatArray
    columns: Sequence[Array]
    """For each column, their cells: None where one is missing or must not count."""


class LabelRanker:
    """Learns from labelled cases. `excluded` masks those whose labels must not inform a query."""

    def __init__(
        self, points: FloatArray, labels: Array, patients: IntArray, metric: Metric | None = None
    ) -> None:
        """`labels` are cells such as "a" or "a|b", or None. A `metric` ranks in their place."""
        matrix = LabelMatrix.parse(labels.tolist())
        self.names: Sequence[str] = matrix.names
        if len(self.names) < 2:
            raise LikecaseError(
                "Learning needs cases with two different labels at least. Label some more."
            )
        self._prediction = LabelPrediction(points, matrix, patients)
        self._points, self._patients, self._metric = points, patients, metric
        self._projection = lru_cache(METRIC_FOLDS + 1)(self._fit_metric)

    def probabilities(self, point: FloatArray, excluded: BoolArray) -> FloatArray:
        """The probability that a query has each of the labels in `names`."""
        return np.asarray(self._prediction.predictor(excluded)(point[None])[0])

    def patients_with(self, label: int, excluded: BoolArray) -> int:
        """How many patients stand behind a label."""
        return self._prediction.patients_with(label, excluded)

    def scores(
        self,
        point: FloatArray,
        probabilities: FloatArray,
        plain: FloatArray,
        excluded: BoolArray,
        others: OtherCases | None = None,
    ) -> FloatArray:
        """The scores of the training cases for a query, or else those of the `others`."""
        if self._metric:
            return self._metric_scores(point, excluded, others)
        if others:
            labels = LabelMatrix.parse(others.columns[0].tolist(), self.names)
            completed = self._prediction.complete(others.points, labels, excluded)
        else:
            completed = self._prediction.completed(excluded)
        is_exclusive = self._prediction.predictor(excluded).is_exclusive
        agreement = label_agreement(probabilities, completed, is_exclusive=is_exclusive)
        return (agreement + APPEARANCE * plain) / (1 + APPEARANCE)

    def _metric_scores(
        self, point: FloatArray, excluded: BoolArray, others: OtherCases | None
    ) -> FloatArray:
        # A metric must be fitted anew, so patients are left out a whole fold at a time.
        folds = frozenset((self._patients[excluded] % METRIC_FOLDS).tolist())
        projection, projected = self._projection(folds)
        if others:
            projected = others.points @ projection
        return np.asarray(1 / (1 + np.linalg.norm(projected - point @ projection, axis=1)))

    def _fit_metric(self, without: frozenset[int]) -> tuple[FloatArray, FloatArray]:
        """The metric fitted without these folds, and the training points under it."""
        assert self._metric is not None
        labels = self._prediction.labels
        known = labels.is_labelled & ~np.isin(self._patients % METRIC_FOLDS, list(without))
        projection = self._metric(self._points[known], labels[known].combinations())
        return projection, self._points @ projection


def label_agreement(query: FloatArray, cases: Completed, *, is_exclusive: bool) -> FloatArray:
    """The chance that each case shares a label with a query of these label probabilities.

    Among cases that are all but sure to share one, those that would share more come first.
    """
    of_own_labels = np.append(query, 0)[cases.known.codes]
    unlabelled = ~cases.known.is_labelled
    shared = of_own_labels.sum(1)
    shared[unlabelled] = cases.predicted @ query
    if is_exclusive:
        return np.asarray(shared)
    chance = 1 - (1 - of_own_labels).prod(1)
    chance[unlabelled] = 1 - (1 - cases.predicted * query).prod(1)
    return np.asarray((1 - OVERLAP) * chance + OVERLAP * shared / max(query.sum(), 1))
