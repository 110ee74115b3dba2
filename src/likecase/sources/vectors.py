"""Vectors that a user has computed, as arrays or .npy files."""

import os

import numpy as np

from likecase.arrays import FloatArray
from likecase.errors import LikecaseError, UsageError


def is_vector(given: object) -> bool:
    if isinstance(given, str | os.PathLike):
        return os.fspath(given).lower().endswith(".npy")
    return isinstance(given, np.ndarray) and given.ndim == 1


def read_vectors(given: object) -> FloatArray:
    """One vector a row."""
    name = os.fspath(given) if isinstance(given, str | os.PathLike) else None
    try:
        array = np.load(name, mmap_mode="r", allow_pickle=False) if name else np.asarray(given)
        vectors = np.atleast_2d(np.asarray(array, np.float32))
    except (OSError, ValueError, EOFError, TypeError) as error:
        cause = getattr(error, "strerror", None) or "it is not an array of numbers"
        raise LikecaseError(f"Could not read {name or 'the vectors'}: {cause}.") from None
    if vectors.ndim != 2 or not vectors.size:
        raise UsageError(f"{name or 'The array'} has shape {array.shape}, not one vector a row.")
    if len(wrong := np.flatnonzero(~np.isfinite(vectors).all(1))):
        raise UsageError(
            f"{name or 'The array'}: vector {wrong[0]}, counted from 0, is not finite."
        )
    return vectors
