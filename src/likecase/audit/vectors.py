"""The cases' stored vectors, in a form that fits in memory for a million of them."""

from collections.abc import Callable, Iterator

import numpy as np

from likecase.arrays import FloatArray, IntArray, pages, unit
from likecase.encoding.whitening import principal_axes
from likecase.store.store import Store

SAMPLE = 1500
LENGTH = 256

Reader = Callable[[IntArray], Iterator[FloatArray]]
"""Cases' numbers → pages of one vector a case."""


def case_vectors(store: Store, method: str, numbers: IntArray) -> Iterator[FloatArray]:
    """Pages of one vector a case. That of a series is the mean of its slices'."""
    for page in pages(numbers, 256):
        rows, sizes = store.methods.vectors(method, page)
        if len(rows) > len(sizes):
            rows = unit(np.add.reduceat(rows, np.cumsum(sizes) - sizes))
        yield rows


def shortened(read: Reader, numbers: IntArray, *, whitening: float = 0) -> FloatArray:
    """What `read` gives for these cases, on the main axes of the first ones, scaled to about 1.

    Each axis is divided by that power of its variance, so ½ makes all equal. Give the cases in a
    random order.
    """
    sample = np.concatenate(list(read(numbers[:SAMPLE])))
    mean = sample.mean(0)
    variances, axes = principal_axes(sample - mean, LENGTH)
    if not len(variances):
        return np.zeros((len(numbers), 1), np.float16)
    scales = variances.clip(variances.mean() / 10) ** -whitening
    axes = axes * scales / np.sqrt(variances @ scales**2)
    return np.concatenate([((page - mean) @ axes).astype(np.float16) for page in read(numbers)])
