"""Tiny grey copies of pictures, by which near copies are known."""

import numpy as np

from likecase.arrays import ByteArray, FloatArray, unit

FINGERPRINT = 32
"""The side of a fingerprint, in pixels."""
STRONG_EDGE = 10
"""In medians of a picture's edges."""
EDITED = 0.9
"""The likeness from which a file that has changed is taken to hold the same image, edited."""


def signatures(fingerprints: ByteArray) -> FloatArray:
    """Unit vectors whose product is the likeness of two pictures, whatever their contrast.

    They hold edges: by their grey values alone, all scans of one organ would pass for copies.
    Edges far above a picture's usual ones level off, or a shared frame or skull would decide.
    """
    grey = fingerprints.reshape(-1, FINGERPRINT, FINGERPRINT).astype(np.float32)
    edges = grey[:, 2:] - grey[:, :-2], grey[:, :, 2:] - grey[:, :, :-2]
    steps = np.hstack([part.reshape(len(grey), -1) for part in edges])
    middle = steps.shape[1] // 2
    median = np.partition(abs(steps), middle)[:, middle]
    ceiling = np.maximum(steps.std(1), STRONG_EDGE * median)
    return unit(np.tanh(steps / np.maximum(ceiling, 1e-6)[:, None]))


def is_edited_copy(one: ByteArray, other: ByteArray) -> bool:
    first, second = signatures(np.stack([one, other]))
    return bool(first @ second >= EDITED)
