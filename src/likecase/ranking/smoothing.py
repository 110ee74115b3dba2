"""Smooth scores over the graph of nearest neighbours, as in manifold ranking (Zhou et al. 2003)."""

import numpy as np

from likecase.arrays import FloatArray

NEIGHBOURS = 20
SPREAD = 0.8
"""The share of a case's score that comes from its neighbours."""
STEPS = 20
CASES_A_NEIGHBOUR = 10
"""Among few cases the neighbours are fewer, or every case would get the same score."""


def smoothed(scores: FloatArray, vectors: FloatArray) -> FloatArray:
    """Each case's score, moved towards those of the cases whose unit vectors are nearest."""
    count = min(NEIGHBOURS, len(scores) // CASES_A_NEIGHBOUR)
    if count < 2:
        return scores
    likeness = vectors @ vectors.T
    neighbours = np.argpartition(likeness, -count, axis=1)[:, -count:]
    weights = np.take_along_axis(likeness, neighbours, 1).clip(1e-3) ** 3
    weights /= weights.sum(1, keepdims=True)
    found = scores
    for _ in range(STEPS):
        found = (1 - SPREAD) * scores + SPREAD * (weights * found[neighbours]).sum(1)
    return found


def standardised(scores: FloatArray, reference: FloatArray) -> FloatArray:
    """In standard deviations from the mean of the `reference` scores."""
    return np.asarray((scores - reference.mean()) / max(float(reference.std()), 1e-6))
