"""Draw a sample of labelled cases from which no rare label is missing."""

import numpy as np

from likecase.arrays import FloatArray, IntArray
from likecase.ranking.label_matrix import LabelMatrix

FEWEST_CASES = 20
"""A sample should have so many cases of each label, or all that there are."""


def importance(labels: LabelMatrix, size: int) -> FloatArray:
    """How many times likelier than usual each case must be drawn, for a sample of this size."""
    expected = labels.counts().clip(1) * size / len(labels)
    of_labels = np.append(FEWEST_CASES / expected, 1)  # NO_LABEL picks the last place.
    return np.asarray(of_labels[labels.codes].max(1).clip(1))


def priority_sample(weights: FloatArray, size: int) -> tuple[IntArray, FloatArray]:
    """`size` places, drawn in proportion to their weights, and the chance that each had.

    This is priority sampling (Duffield, Lund and Thorup, 2007). Its seed is fixed.
    """
    if len(weights) <= size:
        return np.arange(len(weights)), np.ones(len(weights))
    priorities = weights / (1 - np.random.default_rng(0).random(len(weights)))
    order = np.argsort(-priorities)
    chosen = np.sort(order[:size])
    return chosen, np.minimum(weights[chosen] / priorities[order[size]], 1)
