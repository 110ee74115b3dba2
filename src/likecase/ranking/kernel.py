"""The Gaussian kernel on which labels, topics and feedback are learnt."""

import numpy as np

from likecase.arrays import FloatArray

SAMPLE = 4000


class Kernel:
    """The kernel between any points and some `examples`.

    Its width is the spread of a collection's `points`, so that it needs no tuning.
    """

    def __init__(self, points: FloatArray, examples: FloatArray) -> None:
        mean, variance = points[:SAMPLE].mean(0), max(float(points[:SAMPLE].var(0).sum()), 1e-24)
        self._mean, self._gamma = mean, np.float32(0.5 / variance)
        centred = examples - mean
        self._weights = np.ascontiguousarray(centred.T * (2 * self._gamma))
        self._offsets = np.einsum("ij,ij->i", centred, centred) * self._gamma

    def __call__(self, points: FloatArray) -> FloatArray:
        """The kernel's values, points × examples."""
        centred = points - self._mean
        values: FloatArray = centred @ self._weights
        values -= (np.vecdot(centred, centred) * self._gamma)[:, None]
        values -= self._offsets
        return np.exp(values, out=values)
