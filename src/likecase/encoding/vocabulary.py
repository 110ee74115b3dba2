"""Make words and look them up: by comparing with all, or for very many through a two-level tree."""

from collections.abc import Callable

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray, Model
from likecase.encoding.kmeans import kmeans, nearest
from likecase.parallel import threaded

LARGE = 4096
PROBES = 8
"""How many of its nearest branches a descriptor's word is looked for in."""


def vocabulary(descriptors: Array, size: int, seed: int) -> Model:
    if size <= LARGE:
        return {"words": kmeans(descriptors, size, seed)}
    branches = kmeans(descriptors, round(size**0.5), seed)
    owners = nearest(descriptors, branches)
    ends = np.rint(np.cumsum(np.bincount(owners)) * size / len(owners)).astype(int)
    shares = np.diff(ends, prepend=0)
    leaves = [kmeans(descriptors[owners == n], shares[n], seed) for n in np.flatnonzero(shares)]
    return {"words": np.concatenate(leaves), "branches": branches}


def word_finder(model: Model) -> Callable[[Array], IntArray]:
    """Descriptors → their words."""
    words = model["words"]
    if len(words) <= LARGE:
        return lambda descriptors: nearest(descriptors, words)
    used, owners = np.unique(nearest(words, model["branches"]), return_inverse=True)
    branches, members = (
        model["branches"][used],
        [np.flatnonzero(owners == n) for n in range(len(used))],
    )

    def find(descriptors: Array) -> IntArray:
        points = descriptors.astype(np.float32)
        near = closeness(points, branches)
        probes = min(PROBES, len(branches))
        probed = near >= np.partition(near, -probes, axis=1)[:, -probes, None]
        found, best = np.zeros(len(points), int), np.full(len(points), -np.inf)
        for leaves, rows in zip(members, map(np.flatnonzero, probed.T), strict=True):
            near = closeness(points[rows], words[leaves])
            better = (top := near.max(1)) > best[rows]
            found[rows[better]], best[rows[better]] = (
                leaves[near[better].argmax(1)],
                top[better],
            )
        return found

    return lambda descriptors: np.concatenate(
        list(threaded(find, np.split(descriptors, range(16_384, len(descriptors), 16_384))))
    )


def closeness(points: FloatArray, centres: FloatArray) -> FloatArray:
    """Falls with the distance, and is comparable within a row."""
    return np.asarray(points @ centres.T - np.einsum("ij,ij->i", centres, centres) / 2)
