"""Means of several patients, which can stay in a model when any one of them is removed."""

import numpy as np

from likecase.arrays import FloatArray, IntArray, unit

PATIENTS = 5


def pooled(points: FloatArray, others: FloatArray, patients: IntArray) -> FloatArray:
    """For each unit point, the mean of its nearest among the others, one from each of PATIENTS."""
    sums = np.zeros_like(points)
    for at in range(0, len(points), 256):
        cosines = points[at : at + 256] @ others.T
        for _ in range(PATIENTS):
            nearest = cosines.argmax(1)
            sums[at : at + 256] += others[nearest]
            cosines[patients[nearest, None] == patients] = -np.inf
    return unit(sums)
