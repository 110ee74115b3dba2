"""Array types, and the little geometry that the stages share."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
ByteArray = NDArray[np.uint8]

Model = dict[str, Array]
"""What a stage has fitted: named arrays, so that it is stored without pickle."""

Memory = Callable[[bytes, Callable[[], Model]], Model]
"""Gives what a slow fit gave before under the same digest of its inputs, or else runs it."""


def unit(vectors: FloatArray) -> FloatArray:
    """Scale to length 1 along the last axis. Zero vectors stay zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    scaled: FloatArray = vectors / np.maximum(lengths, 1e-20)
    return scaled


def unit_blocks(blocks: FloatArray) -> FloatArray:
    """Cases × blocks × channels → one unit vector a case, in which each block weighs the same."""
    return unit(unit(blocks).reshape(len(blocks), -1))


def runs(starts: IntArray, sizes: IntArray) -> IntArray:
    """The ranges of these starts and sizes, one after the other: [5, 0], [2, 1] → [5, 6, 0]."""
    earlier = np.cumsum(sizes) - sizes
    return np.asarray(np.repeat(starts - earlier, sizes) + np.arange(sizes.sum()))


@cache
def directions(size: int, count: int) -> FloatArray:
    """Random columns at right angles. What is stored relies on this generator, which is frozen."""
    axes, lengths = np.linalg.qr(
        np.random.RandomState(0).standard_normal((max(size, count), count))
    )
    return np.asarray(axes[:size] * np.sign(lengths.diagonal()), np.float32)


def squared_distances(points: FloatArray, others: FloatArray) -> FloatArray:
    squares: FloatArray = points @ (-2 * others.T)
    squares += np.einsum("ij,ij->i", points, points)[:, None]
    squares += np.einsum("ij,ij->i", others, others)
    return squares


def pages(rows: Array, size: int) -> list[Array]:
    """The rows in runs of at most `size`."""
    return [rows[start : start + size] for start in range(0, len(rows), size)]
