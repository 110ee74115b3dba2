"""Gaussian blur of small pictures, as products of matrices."""

from functools import lru_cache

import numpy as np

from likecase.arrays import FloatArray


@lru_cache(1024)
def blur_matrix(size: int, sigma: float) -> FloatArray:
    """Multiplying by this blurs columns with a Gaussian, much faster than a filter does."""
    steps = np.arange(size, dtype=np.float32)
    weights = np.exp(-0.5 * np.square((steps[:, None] - steps) / np.float32(sigma)))
    weights[weights < 1e-6] = 0  # Denormal numbers are slow.
    return np.asarray(weights / weights.sum(1, keepdims=True))


def blurred(pixels: FloatArray, sigma: float) -> FloatArray:
    """A picture, or a stack of them, with `sigma` in pixels."""
    height, width = pixels.shape[-2:]
    return blur_matrix(height, sigma) @ pixels @ blur_matrix(width, sigma).T
