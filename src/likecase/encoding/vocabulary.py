"""Make words and look them up: by comparing with all, or for very many through a two-level tree."""

from collections.abc import Callable

import numpy as np

from likecase.arrays import Array, IntArray, Model, squared_distances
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
    branches = model["branches"][used]
    members = [np.flatnonzero(owners == n) for n in range(len(used))]
    probes = min(PROBES, len(branches))

    def find(descriptors: Array) -> IntArray:
        points = descriptors.astype(np.float32)
        distances = squared_distances(points, branches)
        probed = distances <= np.partition(distances, probes - 1)[:, probes - 1, None]
        found, least = np.zeros(len(points), int), np.full(len(points), np.inf)
        for leaves, rows in zip(members, map(np.flatnonzero, probed.T), strict=True):
            distances = squared_distances(points[rows], words[leaves])
            better = (nearness := distances.min(1)) < least[rows]
            found[rows[better]] = leaves[distances[better].argmin(1)]
            least[rows[better]] = nearness[better]
        return found

    return lambda descriptors: np.concatenate(
        list(threaded(find, np.split(descriptors, range(16_384, len(descriptors), 16_384))))
    )
