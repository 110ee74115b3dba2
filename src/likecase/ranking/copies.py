"""Near copies, known by their pixels whatever a method makes of them."""

import numpy as np

from likecase.arrays import ByteArray, FloatArray, IntArray, unit

NEAR_COPY = 0.99
"""The likeness from which one picture counts as a copy of another."""


def signatures(fingerprints: ByteArray) -> FloatArray:
    """Unit vectors whose product is the likeness of two pictures, whatever their contrast."""
    grey = fingerprints.astype(np.float32)
    return unit(grey - grey.mean(-1, keepdims=True))


def copies_among(fingerprints: ByteArray, query: ByteArray) -> tuple[IntArray, FloatArray]:
    """The places of the query's copies, the closest first, and their likeness to it."""
    likeness = np.minimum(signatures(fingerprints) @ signatures(query), 1)
    order = np.argsort(-likeness, kind="stable")
    found = order[likeness[order] >= NEAR_COPY]
    return found, likeness[found]
