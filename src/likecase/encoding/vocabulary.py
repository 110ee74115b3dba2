"""Make words and look them up: by comparing with all, or for very many through a two-level tree."""

from collections.abc import Callable
from functools import partial

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray, Model, squared_distances
from likecase.encoding.kmeans import kmeans, nearest
from likecase.parallel import threaded

LARGE = 4096
PAGE = 16_384
PROBES = 8
"""How many of its nearest branches a descriptor's word is looked for in."""


def vocabulary(descriptors: Array, size: int, seed: int) -> Model:
    """About `size` words by k-means. A large dictionary is clustered within coarse `branches`."""
    if size <= LARGE:
        return {"words": kmeans(descriptors, size, seed)}
    branches = kmeans(descriptors, round(size**0.5), seed)
    owners = nearest(descriptors, branches)
    # Each branch gets words in proportion to its descriptors.
    ends = np.rint(np.cumsum(np.bincount(owners)) * size / len(owners)).astype(int)
    shares = np.diff(ends, prepend=0)
    leaves = [kmeans(descriptors[owners == n], shares[n], seed) for n in np.flatnonzero(shares)]
    return {"words": np.concatenate(leaves), "branches": branches}


def word_finder(model: Model) -> Callable[[Array], IntArray]:
    """A function from descriptors to the index of each one's word."""
    if len(model["words"]) <= LARGE:
        return partial(nearest, centres=model["words"])
    return WordTree(model["words"], model["branches"])


class WordTree:
    """Finds a descriptor's word among the words of its nearest branches."""

    def __init__(self, words: FloatArray, branches: FloatArray) -> None:
        used, owners = np.unique(nearest(words, branches), return_inverse=True)
        self._words, self._branches = words, branches[used]
        self._leaves = [np.flatnonzero(owners == n) for n in range(len(used))]

    def __call__(self, descriptors: Array) -> IntArray:
        pages = np.split(descriptors, range(PAGE, len(descriptors), PAGE))
        return np.concatenate(list(threaded(self._find, pages)))

    def _find(self, descriptors: Array) -> IntArray:
        points = descriptors.astype(np.float32)
        to_branches = squared_distances(points, self._branches)
        last = min(PROBES, len(self._branches)) - 1
        is_probed = to_branches <= np.partition(to_branches, last)[:, last, None]
        found, least = np.zeros(len(points), int), np.full(len(points), np.inf)
        for leaves, probing in zip(self._leaves, is_probed.T, strict=True):
            rows = np.flatnonzero(probing)
            distances = squared_distances(points[rows], self._words[leaves])
            shortest = distances.min(1)
            is_nearer = shortest < least[rows]
            found[rows[is_nearer]] = leaves[distances[is_nearer].argmin(1)]
            least[rows[is_nearer]] = shortest[is_nearer]
        return found
