"""Vectors that a user has computed, as arrays or .npy files."""

import os
from typing import Any

import numpy as np

from likecase.arrays import FloatArray
from likecase.errors import LikecaseError, UsageError


def is_vector(given: object) -> bool:
    if isinstance(given, str | os.PathLike):
        return os.fspath(given).lower().endswith(".npy")
    return isinstance(given, np.ndarray) and given.ndim == 1


def read_vectors(given: Any) -> FloatArray:
    """An array or a .npy file as float32, with one vector a row."""
    is_file = isinstance(given, str | os.PathLike)
    name = given if is_file else "the array"
    try:
        array = np.load(str(given), mmap_mode="r") if is_file else given
        with np.errstate(over="ignore"):
            vectors = np.atleast_2d(array).astype(np.float32, casting="same_kind", copy=False)
    except Exception as error:  # A damaged header raises every kind.
        cause = getattr(error, "strerror", None) or "it is not an array of real numbers"
        raise LikecaseError(f"Could not read {name}: {cause}.") from None
    if vectors.ndim != 2 or not vectors.size:
        raise UsageError(f"The shape of {name} is {np.shape(array)}, not one vector a row.")
    if len(wrong := np.flatnonzero(~np.isfinite(vectors).all(1))):
        raise UsageError(f"In {name}, vector {wrong[0]}, counted from 0, is not finite.")
    return np.asarray(vectors)
