"""Adapt a network's descriptors to what varies within one collection."""

import numpy as np

from likecase.arrays import FloatArray, unit

AXES_A_BLOCK = 192
FULL_BLOCK = 256
"""A block in which fewer channels vary weighs less, by the root of its share of these."""


def principal_axes(
    centred: FloatArray, count: int, *, share: float = 1e-5, floor: float = 1e-20
) -> tuple[FloatArray, FloatArray]:
    """The leading variances and axes (as columns) of some rows, without the empty ones.

    An axis is empty if its sum of squares is under `floor`, or that `share` of the largest.
    """
    is_wide = len(centred) < centred.shape[1]
    variances, axes = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    kept = np.flatnonzero(variances > max(share * variances[-1], floor))[::-1][:count]
    axes = unit(axes[:, kept].T @ centred).T if is_wide else axes[:, kept]
    return variances[kept] / len(centred), axes


def whitening(centred: FloatArray, powers: tuple[float, ...], size: int) -> FloatArray:
    """One matrix that evens out each block of cases × blocks × channels, and then joins them.

    A block's variances are divided by their `power`: 0 leaves them, and ½ would make all equal,
    noise included. Each full block then weighs the same.
    """
    whiteners, widths = [], centred.any(0).sum(1).clip(max=FULL_BLOCK).tolist()
    for block, power in enumerate(powers):
        variances, axes = principal_axes(centred[:, block], AXES_A_BLOCK)
        scale = variances**-power
        weight = (widths[block] / max(*widths, 1)) ** 0.5
        whiteners.append(axes * scale * weight**0.5 / np.sqrt(variances @ scale**2))
    joined = np.hstack([centred[:, block] @ part for block, part in enumerate(whiteners)])
    if not joined.size:
        return np.zeros((centred[0].size, 0), np.float32)
    ends = np.cumsum([part.shape[1] for part in whiteners])
    shares = np.split(principal_axes(joined, size)[1], ends[:-1])
    return np.vstack([part @ rows for part, rows in zip(whiteners, shares, strict=True)])
