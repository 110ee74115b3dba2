"""Whether a query is of a kind that has labels, in a collection where only some cases have them.

A classifier must choose among its labels, so it calls a head CT a mammogram if it knows only
mammograms and chest films. The unlabelled cases show what else there is. They may belong to a
label too, so each is only weak evidence against it.
"""

from functools import lru_cache

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.ranking.label_matrix import LabelMatrix
from likecase.ranking.ridge import ExactRidge
from likecase.ranking.sampling import importance, priority_sample

MOST_LABELLED, MOST_UNLABELLED = 768, 256
LABELLED_NOISE, UNLABELLED_NOISE = 0.5, 3.0

FEWEST_UNLABELLED = 5
"""Fewer say too little about what else the collection holds."""

HIGHEST_BAR = 0.55
"""A query that reaches this share of a label's usual score is always covered."""

CONTRAST = 5
"""How many times likelier an unlabelled case must be than a labelled one to fall below the bar.

Where labels are missing at random, no bar does that, and every query is covered.
"""

LEAST_USUAL = 0.5
"""No label's usual score counts as less than this share of that of all labelled cases."""


class Coverage:
    """A regression that tells the cases of each label from the others, labelled or not."""

    def __init__(self, points: FloatArray, labels: LabelMatrix, patients: IntArray) -> None:
        labelled, unlabelled = map(np.flatnonzero, (labels.is_labelled, ~labels.is_labelled))
        chosen, _ = priority_sample(importance(labels[labelled], MOST_LABELLED), MOST_LABELLED)
        others, _ = priority_sample(np.ones(len(unlabelled)), MOST_UNLABELLED)
        self._rows = rows = np.concatenate([labelled[chosen], unlabelled[others]])
        self._labels = labels[rows].only(np.flatnonzero(labels[rows].counts()))
        noise = np.where(self._labels.is_labelled, LABELLED_NOISE, UNLABELLED_NOISE)
        self._ridge = ExactRidge(points, points[rows], self._labels, patients[rows], noise)
        self._fitted = lru_cache(8)(self._fit_without)

    def covers(self, point: FloatArray, excluded: BoolArray) -> bool:
        """Whether the point may be of a labelled kind, judged without the `excluded` cases."""
        weights, bar = self._fitted(tuple(np.flatnonzero(excluded[self._rows]).tolist()))
        return bool((self._ridge.kernel(point[None]) @ weights).max() >= bar)

    def _fit_without(self, places: tuple[int, ...]) -> tuple[FloatArray, float]:
        """Weights under which each label's own cases usually score 1, and the least that passes."""
        solution = self._ridge.without(np.isin(np.arange(len(self._rows)), places))
        labels, scores = self._labels[solution.rows], solution.held_out
        has_label = labels.indicators() > 0
        if not has_label.any() or (overall := np.median(scores[has_label])) <= 0:
            return solution.weights, -np.inf
        own_scores = (column[own] for column, own in zip(scores.T, has_label.T, strict=True))
        of_labels = [np.median(own) if len(own) else overall for own in own_scores]
        usual = np.maximum(of_labels, LEAST_USUAL * overall)
        fits = (scores / usual).max(1)
        return solution.weights / usual, _bar(fits[labels.is_labelled], fits[~labels.is_labelled])


def _bar(labelled: FloatArray, unlabelled: FloatArray) -> float:
    """The highest score under which lie unlabelled cases and hardly any labelled ones."""
    bars = np.append(labelled[labelled < HIGHEST_BAR], HIGHEST_BAR)
    # The query counts as one more labelled case below the bar.
    lost = (np.searchsorted(np.sort(labelled), bars) + 1) / (len(labelled) + 1)
    caught = np.searchsorted(np.sort(unlabelled), bars) / (len(unlabelled) + 1)
    return float(bars[caught >= CONTRAST * lost].max(initial=-np.inf))
