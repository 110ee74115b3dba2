"""Near copies, known by their pixels whatever a method makes of them."""

import numpy as np

from likecase.arrays import FloatArray, IntArray
from likecase.cases.fingerprint import NEAR_COPY

# Compression takes a tiny picture below NEAR_COPY. It is still known as a copy if it is this like
# the query, and this many times nearer to it than the tenth most like case is.
WORN_COPY = 0.88
STANDS_OUT = 3


def copies_among(products: FloatArray) -> tuple[IntArray, FloatArray]:
    """The places of a query's copies, the closest first, and their likeness to it.

    `products` are those of its signature with the signatures of the cases nearest to it.
    """
    likeness = np.minimum(products, 1)
    order = np.argsort(-likeness, kind="stable")
    tenth_distance = 1 - likeness[order[:10][-1]]
    outstanding = 1 - tenth_distance / STANDS_OUT
    found = order[likeness[order] >= np.clip(outstanding, WORN_COPY, NEAR_COPY)]
    return found, likeness[found]
