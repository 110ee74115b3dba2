"""Find the near copies among many pictures."""

import numpy as np

from likecase.arrays import ByteArray, FloatArray, IntArray, unit
from likecase.parallel import threaded
from likecase.picture import FINGERPRINT
from likecase.ranking.copies import NEAR_COPY, signatures

CANDIDATES = 4
BLOCK = 256


def near_copies(fingerprints: ByteArray) -> tuple[IntArray, FloatArray]:
    """Pairs of places, and their likeness. Short sketches propose a few, and signatures decide."""
    count = len(fingerprints)
    if count < 2:
        return np.zeros((0, 2), int), np.zeros(0)
    starts = range(0, count, BLOCK)
    sketches = np.concatenate([_sketches(fingerprints[at : at + BLOCK]) for at in starts])

    def pairs_from(start: int) -> tuple[IntArray, FloatArray]:
        rows = np.arange(start, min(start + BLOCK, count))
        alike = sketches[rows] @ sketches.T
        alike[rows - start, rows] = -1
        proposed = []
        for _ in range(min(CANDIDATES, count - 1)):
            proposed.append(np.stack([rows, best := alike.argmax(1)], 1))
            alike[rows - start, best] = -1
        pairs = np.concatenate(proposed)
        likeness = np.einsum("ij,ij->i", *(signatures(fingerprints[side]) for side in pairs.T))
        return pairs[likeness >= NEAR_COPY], likeness[likeness >= NEAR_COPY]

    pairs, likeness = zip(*threaded(pairs_from, starts, ahead=1), strict=True)
    return np.concatenate(pairs), np.minimum(np.concatenate(likeness), 1)


def _sketches(fingerprints: ByteArray) -> FloatArray:
    side = FINGERPRINT // 4
    grey = fingerprints.reshape(-1, side, 4, side, 4).mean((2, 4), dtype=np.float32)
    edges = (np.diff(grey, axis=axis).reshape(len(grey), -1) for axis in (1, 2))
    return unit(np.hstack(list(edges)))
