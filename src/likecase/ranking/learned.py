"""Rank by the chance of sharing a label with the query, and within a label by appearance."""

from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray, Memory
from likecase.errors import LikecaseError
from likecase.ranking.label_matrix import NO_LABEL, LabelMatrix
from likecase.ranking.label_prediction import Completed, LabelPrediction
from likecase.ranking.protocol import Metric

APPEARANCE = 1e-3
"""The weight of the plain score, which only orders cases that are equally likely."""

OVERLAP = 0.5
"""The weight of how far two sets of labels would overlap, beside the chance that they do at all.

By that chance alone, the cases with the most findings would come first for nearly every query.
"""

METRIC_FOLDS = 5

CLEAR = 0.5
"""A label that is likelier than this is named, however rare the labels around the query are."""


class Gap(Enum):
    """Why a collection's labels say nothing about a query."""

    RARE_LABELS = auto()
    """The cases like it have labels that hardly repeat, as free text does."""
    UNLABELLED_KIND = auto()
    """The cases like it have no labels."""


class OtherCases(NamedTuple):
    """Cases to be scored that are not the training cases."""

    points: FloatArray
    columns: Sequence[Array]
    """For each column, their cells: None where one is missing or must not count."""


class LabelRanker:
    """Learns from labelled cases. `excluded` masks those whose labels must not inform a query."""

    def __init__(
        self,
        points: FloatArray,
        labels: Array,
        patients: IntArray,
        metric: Metric | None = None,
        memory: Memory | None = None,
    ) -> None:
        """`labels` are cells such as "a" or "a|b", or None. A `metric` ranks in their place."""
        matrix = LabelMatrix.parse(labels.tolist())
        self.names: Sequence[str] = matrix.names
        if len(self.names) < 2:
            raise LikecaseError(
                "Learning needs cases with two different labels at least. Label some more."
            )
        self._prediction = LabelPrediction(points, matrix, patients, memory)
        self._points, self._patients, self._metric = points, patients, metric
        self._projection = lru_cache(METRIC_FOLDS + 1)(self._fit_metric)

    def probabilities(self, point: FloatArray, excluded: BoolArray) -> FloatArray:
        """The probability that a query has each of the labels in `names`."""
        return np.asarray(self._prediction.predictor(excluded)(point[None])[0])

    def patient_counts(self, excluded: BoolArray) -> IntArray:
        """How many of the training cases' patients have each label."""
        return self._prediction.patient_counts(excluded)

    def gap(self, point: FloatArray, probabilities: FloatArray, excluded: BoolArray) -> Gap | None:
        """What keeps the labels from saying anything about a query. None if nothing does."""
        likeliest = int(probabilities.argmax())
        is_clear = probabilities[likeliest] > CLEAR and self.patient_counts(excluded)[likeliest] > 1
        if not is_clear and self._prediction.is_among_rare_labels(point, excluded):
            return Gap.RARE_LABELS
        return None if self._prediction.covers(point, excluded) else Gap.UNLABELLED_KIND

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
    """How well each case's labels agree with those of a query with these label probabilities.

    With one label a case, it is the chance that they are the same. With several, it joins the
    chance of sharing any and the expected Jaccard index, which falls with each unshared finding.
    """
    of_own_labels = np.append(query, 0)[cases.known.codes]
    unlabelled = ~cases.known.is_labelled
    shared = of_own_labels.sum(1)
    shared[unlabelled] = cases.predicted @ query
    if is_exclusive:
        return np.asarray(shared)
    chance = 1 - (1 - of_own_labels).prod(1)
    chance[unlabelled] = 1 - (1 - cases.predicted * query).prod(1)
    sizes = np.count_nonzero(cases.known.codes != NO_LABEL, axis=1).astype(float)
    sizes[unlabelled] = cases.predicted.sum(1)
    jaccard = shared / np.maximum(query.sum() + sizes - shared, 1)
    return np.asarray((1 - OVERLAP) * chance + OVERLAP * jaccard)
