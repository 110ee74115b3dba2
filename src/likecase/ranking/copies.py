"""Near copies, known by their pixels whatever a method makes of them."""

import numpy as np

from likecase.arrays import ByteArray, FloatArray, IntArray, unit
from likecase.cases.picture import FINGERPRINT

NEAR_COPY = 0.98
"""The likeness from which one picture counts as a copy of another."""

# A tiny picture loses more than that to compression. It is still known as a copy if it is this
# like the query, and this many times nearer to it than the tenth most like case is.
WORN_COPY = 0.88
STANDS_OUT = 3

STRONG_EDGE = 10
"""In medians of a picture's edges."""


def signatures(fingerprints: ByteArray) -> FloatArray:
    """Unit vectors whose product is the likeness of two pictures, whatever their contrast.

    They hold edges: by their grey values alone, all scans of one organ would pass for copies.
    Edges far above a picture's usual ones level off, or a shared frame or skull would decide.
    """
    grey = fingerprints.reshape(-1, FINGERPRINT, FINGERPRINT).astype(np.float32)
    edges = grey[:, 2:] - grey[:, :-2], grey[:, :, 2:] - grey[:, :, :-2]
    steps = np.hstack([part.reshape(len(grey), -1) for part in edges])
    median = np.partition(abs(steps), middle := steps.shape[1] // 2)[:, middle]
    ceiling = np.maximum(steps.std(1), STRONG_EDGE * median)
    return unit(np.tanh(steps / np.maximum(ceiling, 1e-6)[:, None]))


def copies_among(fingerprints: ByteArray, query: ByteArray) -> tuple[IntArray, FloatArray]:
    """The places of the query's copies, the closest first, and their likeness to it."""
    both = signatures(np.vstack([query, fingerprints]))
    likeness = np.minimum(both[1:] @ both[0], 1)
    order = np.argsort(-likeness, kind="stable")
    outstanding = 1 - (1 - likeness[order[:10][-1]]) / STANDS_OUT
    found = order[likeness[order] >= np.clip(outstanding, WORN_COPY, NEAR_COPY)]
    return found, likeness[found]
