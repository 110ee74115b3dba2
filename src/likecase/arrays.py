"""Array types, and the normalisation that every stage shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
ByteArray = NDArray[np.uint8]

Model = dict[str, Array]
"""What a stage has fitted: named arrays, so that it is stored without pickle."""


def unit(vectors: FloatArray) -> FloatArray:
    """Scale to length 1 along the last axis. Zero vectors stay zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    scaled: FloatArray = vectors / np.maximum(lengths, 1e-20)
    return scaled
