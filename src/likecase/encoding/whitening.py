"""Adapt a network's descriptors to what varies within one collection."""

from collections.abc import Sequence

import numpy as np

from likecase.arrays import Array, FloatArray, unit

AXES_A_BLOCK = 192
FULL_BLOCK = 256
"""A block in which fewer channels vary weighs less, by the root of its share of these."""


def as_blocks(descriptors: Sequence[Array]) -> FloatArray:
    """Cases × blocks × channels. A plain vector is one block."""
    return np.array([np.atleast_2d(case) for case in descriptors], np.float32)


def principal_axes(
    centred: FloatArray, count: int, *, share: float = 1e-5, floor: float = 1e-20
) -> tuple[FloatArray, FloatArray]:
    """The leading variances and axes (as columns) of some rows, without the empty ones.

    An axis is empty if its sum of squares is under `floor`, or that `share` of the largest.
    """
    is_wide = len(centred) < centred.shape[1]
    variances, axes = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    kept = np.flatnonzero(variances > max(share * variances.max(initial=0), floor))[::-1][:count]
    axes = unit(axes[:, kept].T @ centred).T if is_wide else axes[:, kept]
    return variances[kept] / len(centred), axes


def block_variances(centred: FloatArray, weights: Sequence[float] | None = None) -> FloatArray:
    """The total variance that each block of cases × blocks × channels is given."""
    widths = centred.any(0).sum(1).clip(max=FULL_BLOCK)
    return np.asarray(np.sqrt(widths / widths.max(initial=1)) * np.array(weights or 1))


def whitening(
    centred: FloatArray, powers: Sequence[float], size: int, weights: Sequence[float] | None = None
) -> FloatArray:
    """One matrix that evens out each block of cases × blocks × channels, and then joins them.

    A block's variances are divided by their `power`: 0 leaves them, and ½ would make all equal,
    noise included. Each full block then has the variance in `weights`, by default 1.
    """
    whiteners = []
    for block, weight in enumerate(block_variances(centred, weights).tolist()):
        varies = centred[:, block].any(0)
        variances, axes = principal_axes(centred[:, block, varies], AXES_A_BLOCK)
        scale = variances ** -powers[block]
        whitener = np.zeros((centred.shape[2], len(scale)), axes.dtype)
        whitener[varies] = axes * scale * weight**0.5 / np.sqrt(variances @ scale**2)
        whiteners.append(whitener)
    joined = np.hstack([centred[:, block] @ part for block, part in enumerate(whiteners)])
    if not joined.size:
        return np.zeros((centred[0].size, 0), np.float32)
    ends = np.cumsum([part.shape[1] for part in whiteners])
    shares = np.split(principal_axes(joined, size)[1], ends[:-1])
    return np.vstack([part @ rows for part, rows in zip(whiteners, shares, strict=True)])
