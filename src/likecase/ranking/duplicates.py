"""Find the near copies among many pictures. Short outlines propose pairs, and signatures decide."""

from collections.abc import Callable, Iterator

import numpy as np

from likecase.arrays import ByteArray, FloatArray, IntArray, unit
from likecase.cases.fingerprint import FINGERPRINT, signatures
from likecase.parallel import threaded
from likecase.ranking.copies import NEAR_COPY

ALL_PAIRS = 20_000
"""Up to this many pictures, each is compared with every other."""

TREES, LEAF = 8, 512
"""More are halved again and again across random directions, and compared within the leaves."""

CANDIDATES, PROMISING = 4, 0.9
BLOCK = 512


def near_copies(
    count: int, fingerprints: Callable[[IntArray], ByteArray]
) -> tuple[IntArray, FloatArray]:
    """Pairs of places, and their likeness. `fingerprints` gives those of any places."""
    if count < 2:
        return np.zeros((0, 2), int), np.zeros(0)
    everyone = np.arange(count)
    outlines = np.concatenate(list(threaded(_outlines, map(fingerprints, _blocks(everyone)))))
    jobs = (
        ((rows, everyone, CANDIDATES) for rows in _blocks(everyone))
        if count <= ALL_PAIRS
        else (
            (leaf, leaf, 1)
            for seed in range(TREES)
            for leaf in _leaves(outlines, everyone, np.random.default_rng(seed))
        )
    )

    def proposed(job: tuple[IntArray, IntArray, int]) -> IntArray:
        rows, others, most = job
        alike = outlines[rows] @ (outlines if others is everyone else outlines[others]).T
        places, found = np.arange(len(rows)), []
        alike[places, rows if others is everyone else places] = -1
        for _ in range(most):
            best = alike.argmax(1)
            found.append(np.stack([rows, others[best]], 1)[alike[places, best] >= PROMISING])
            alike[places, best] = -1
        return np.asarray(np.sort(np.concatenate(found)) @ np.array([count, 1]))

    pairs = np.stack(np.divmod(np.unique(np.concatenate([*threaded(proposed, jobs)])), count), 1)
    sides = ([fingerprints(side) for side in block.T] for block in _blocks(pairs))
    found = threaded(lambda both: np.vecdot(*map(signatures, both)), sides)
    likeness = np.concatenate([np.zeros(0), *found])
    return pairs[likeness >= NEAR_COPY], np.minimum(likeness[likeness >= NEAR_COPY], 1)


def _blocks(rows: IntArray) -> Iterator[IntArray]:
    return (rows[at : at + BLOCK] for at in range(0, len(rows), BLOCK))


def _leaves(points: FloatArray, rows: IntArray, random: np.random.Generator) -> Iterator[IntArray]:
    if len(rows) <= LEAF:
        yield rows
        return
    across = np.subtract(*points[random.choice(rows, 2, replace=False)])
    along = np.concatenate([points[block] @ across for block in _blocks(rows)])
    for half in np.array_split(rows[np.argsort(along)], 2):
        yield from _leaves(points, half, random)


def _outlines(fingerprints: ByteArray) -> FloatArray:
    side = FINGERPRINT // 4
    grey = fingerprints.reshape(-1, side, 4, FINGERPRINT).sum(2, np.float32)
    grey = (grey.reshape(-1, 4) @ np.ones(4, np.float32)).reshape(-1, side, side)
    return unit(np.hstack([np.diff(grey, axis=axis).reshape(len(grey), -1) for axis in (1, 2)]))
