"""Pairs of pictures that are worth aligning. A pair is a row of two places, the lower first."""

import numpy as np

from likecase.arrays import Array, ByteArray, FloatArray, IntArray, unit
from likecase.cases.fingerprint import FINGERPRINT
from likecase.ranking.neighbour_graph import neighbour_graph

VOTERS, FEWEST_VOTERS, ALL_VOTERS = 56, 12, 4_000_000
"""How many keypoints look for their like in other pictures: a picture's strongest, and in all."""

FEWEST_VOTES, MOST_VOTED = 2, 3
SAME_LAYOUT = 0.97


def by_keypoints(keypoints: Array, owners: IntArray) -> IntArray:
    """Each picture with those of other owners in which most of its keypoints find their nearest."""
    voters = np.clip(ALL_VOTERS // len(keypoints), FEWEST_VOTERS, VOTERS)
    pictures, ranks = np.nonzero(keypoints["arrow"][:, :voters])
    # The nearest to a slice's keypoints are mostly in the slices beside it.
    count = 2 if len(np.unique(owners)) == len(owners) else 5
    nearest, _ = neighbour_graph(keypoints["description"][pictures, ranks], count, cells=2)
    ballots = pairs_of(pictures[nearest], pictures)
    pairs, votes = distinct(ballots[owners[ballots[:, 0]] != owners[ballots[:, 1]]])
    pairs, votes = pairs[votes >= FEWEST_VOTES], votes[votes >= FEWEST_VOTES]

    ends = pairs.ravel()
    order = np.lexsort((-votes.repeat(2), ends))
    ranks = np.arange(len(order)) - np.searchsorted(ends[order], ends[order])
    return np.asarray(pairs[np.unique(order[ranks < MOST_VOTED] // 2)])


def by_layout(layouts: FloatArray) -> IntArray:
    """Pictures with their edges in the same places, which a stretched or smooth copy still has."""
    nearest, cosines = neighbour_graph(layouts, 2)
    return distinct(pairs_of(nearest)[cosines.ravel() >= SAME_LAYOUT])[0]


def layouts_of(fingerprints: ByteArray) -> FloatArray:
    """The edges of 8 × 8 copies in ranks of grey, which no change of contrast alters."""
    levels = fingerprints + 256 * np.arange(len(fingerprints))[:, None]
    counts = np.bincount(levels.ravel(), minlength=256 * len(levels)).reshape(-1, 256)
    ranks = (counts.cumsum(1) - counts / 2).astype(np.float32).take(levels)
    side = FINGERPRINT // 4
    greys = ranks.reshape(-1, side, 4, side, 4).sum(2).sum(3)
    edges = [np.diff(greys, axis=axis).reshape(len(greys), -1) for axis in (1, 2)]
    return unit(np.hstack(edges)).astype(np.float16)


def pairs_of(neighbours: IntArray, own: IntArray | None = None) -> IntArray:
    """Each row's place, or its entry in `own`, with each of its neighbours."""
    own = np.arange(len(neighbours)) if own is None else own
    own, others = own.repeat(neighbours.shape[1]), neighbours.ravel()
    return np.stack([np.minimum(own, others), np.maximum(own, others)], 1)


def distinct(pairs: IntArray) -> tuple[IntArray, IntArray]:
    """The pairs in order and without repeats, and how often each came."""
    codes, counts = np.unique(codes_of(pairs), return_counts=True)
    return np.stack(np.divmod(codes, 2**32), 1), counts


def codes_of(pairs: IntArray) -> IntArray:
    """One number a pair."""
    return np.asarray(pairs[:, 0].astype(np.int64) * 2**32 + pairs[:, 1])
