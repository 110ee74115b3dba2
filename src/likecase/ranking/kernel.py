"""The Gaussian kernel on which labels, topics and feedback are learnt."""

import numpy as np

from likecase.arrays import FloatArray

SAMPLE = 4000


class Kernel:
    """As wide as the mean distance between a collection's `points`, so that it needs no tuning."""

    def __init__(self, points: FloatArray, examples: FloatArray) -> None:
        self._mean = points[:SAMPLE].mean(0)
        self._scale = 1 / max(float(np.sqrt(points[:SAMPLE].var(0).sum())), 1e-12)
        self._examples = (examples - self._mean) * self._scale
        self._halves = np.einsum("ij,ij->i", self._examples, self._examples) / 2

    def __call__(self, points: FloatArray) -> FloatArray:
        """Points × examples."""
        scaled = (points - self._mean) * self._scale
        values: FloatArray = scaled @ self._examples.T
        values -= np.einsum("ij,ij->i", scaled, scaled)[:, None] / 2
        values -= self._halves
        return np.exp(values, out=values)
