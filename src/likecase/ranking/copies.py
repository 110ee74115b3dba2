"""Near copies, known by their pixels whatever a method makes of them."""

import numpy as np

from likecase.arrays import ByteArray, FloatArray, IntArray
from likecase.cases.fingerprint import signatures

NEAR_COPY = 0.98
"""The likeness from which one picture counts as a copy of another."""

# A tiny picture loses more than that to compression. It is still known as a copy if it is this
# like the query, and this many times nearer to it than the tenth most like case is.
WORN_COPY = 0.88
STANDS_OUT = 3


def copies_among(fingerprints: ByteArray, query: ByteArray) -> tuple[IntArray, FloatArray]:
    """The places of the query's copies, the closest first, and their likeness to it."""
    both = signatures(np.vstack([query, fingerprints]))
    likeness = np.minimum(both[1:] @ both[0], 1)
    order = np.argsort(-likeness, kind="stable")
    outstanding = 1 - (1 - likeness[order[:10][-1]]) / STANDS_OUT
    found = order[likeness[order] >= np.clip(outstanding, WORN_COPY, NEAR_COPY)]
    return found, likeness[found]
