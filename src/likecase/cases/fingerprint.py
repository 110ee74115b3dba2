"""Tiny grey copies of pictures, by which near copies are known."""

import numpy as np

from likecase.arrays import ByteArray, FloatArray, unit

FINGERPRINT = 32
"""The side of a fingerprint, in pixels."""
STRONG_EDGE = 10
"""In medians of a picture's edges."""
NEAR_COPY = 0.98
"""The likeness from which one picture counts as a copy of another."""
UNTOUCHED = 0.7
"""The share of its edges that a picture keeps exactly when only a part of it is painted over."""


def signatures(fingerprints: ByteArray) -> FloatArray:
    """Unit vectors whose product is the likeness of two pictures, whatever their contrast.

    They hold edges: by their grey values alone, all scans of one organ would pass for copies.
    Edges far above a picture's usual ones level off, or a shared frame or skull would decide.
    """
    steps = _edges(fingerprints)
    middle = steps.shape[1] // 2
    median = np.partition(abs(steps), middle)[:, middle]
    ceiling = np.maximum(steps.std(1), STRONG_EDGE * median)
    return unit(np.tanh(steps / np.maximum(ceiling, 1e-6)[:, None]))


def is_edited_copy(one: ByteArray, other: ByteArray) -> bool:
    """Whether they are one picture, recompressed, rescaled, or with a part painted over."""
    both = np.stack([one, other])
    first, second = signatures(both)
    if first @ second >= NEAR_COPY:
        return True
    ours, theirs = _edges(both)
    is_edge = abs(ours) >= 4
    kept = np.count_nonzero(is_edge & (abs(ours - theirs) <= 1))
    return bool(kept >= max(FINGERPRINT, UNTOUCHED * np.count_nonzero(is_edge)))


def _edges(fingerprints: ByteArray) -> FloatArray:
    """For each picture, the differences of grey across each pixel, downwards and then sideways."""
    grey = fingerprints.reshape(-1, FINGERPRINT, FINGERPRINT).astype(np.float32)
    edges = grey[:, 2:] - grey[:, :-2], grey[:, :, 2:] - grey[:, :, :-2]
    return np.hstack([part.reshape(len(grey), -1) for part in edges])
