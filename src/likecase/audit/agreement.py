"""Judge whether two aligned pictures are one photograph, or only two of one thing.

Both are cut into tiles. A copy shares the fine detail of nearly every tile, and one curve turns
its greys into the other's. A neighbouring slice shares much detail too, but no curve explains it.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from likecase.arrays import BoolArray, FloatArray
from likecase.audit.alignment import Overlay, details
from likecase.audit.blurring import blurred

TILES = 12
"""Along a side."""

CAPTION = 0.25
"""A band of this share of the rows or columns may differ in any way, if it is not the middle."""

FAINT = 0.2
"""The variance, in grey levels, of detail that tells nothing."""

LEAST_DETAIL = 0.7


class Agreement(NamedTuple):
    detail: float
    """The correlation of fine detail that three quarters of the tiles reach, up to 1."""
    residue: float
    """What a curve of greys leaves unexplained, as a share of the contrast of the detail."""
    bend: float
    """How far that curve is from a straight line, as a share of the picture's contrast."""


NONE = Agreement(0, np.inf, 0)


def agreement(overlay: Overlay, noise: float) -> Agreement:
    """`noise` is added to each tile's variance, which excuses small errors in faint tiles."""
    fixed, moved, inside = overlay.fixed, overlay.moved, overlay.inside
    both = details(np.stack([fixed, moved])) * inside
    variances, covariance = _tiled(both * both), _tiled(both[0] * both[1])
    textures = (_tiled(inside) > 0.4) * variances / (variances + FAINT)
    correlations = covariance / np.sqrt(variances.prod(0) + 1e-9)
    correlations *= np.sign(np.vdot(correlations, textures.min(0)))
    weights = textures.min(0) * _without_worst_band((1 - correlations) * textures.max(0))
    if weights.sum() < 4:
        return NONE
    detail = _quantile(correlations, 0.25, weights)
    if detail < LEAST_DETAIL:
        return Agreement(detail, np.inf, 0)
    trust = inside * _untiled((weights > 0) * (correlations.clip(0) ** 8 + 1e-3), fixed.shape)
    greys, fits = blurred(np.stack([fixed, moved]), 0.6), []
    for source, target in (0, 1), (1, 0):  # A window or a clipped range can be undone one way only.
        mapped, gain, bend = _through_best_curve(greys[source], greys[target], trust)
        errors = blurred((mapped - greys[target]) * inside, 1.2)
        residues = _tiled(errors * errors) / (variances[target] + noise * min(gain, 4))
        fits.append((_quantile(residues, 0.8, weights) ** 0.5, bend))
    return Agreement(detail, *min(fits))


def _through_best_curve(
    source: FloatArray, target: FloatArray, trust: FloatArray
) -> tuple[FloatArray, float, float]:
    """`source` in the greys of `target`, the ratio of their variances, and the curve's bend."""
    bins = (source.clip(0, 255) / 3).astype(int).ravel()
    sums = np.array([np.bincount(bins, (trust * values).ravel()) for values in (1, source, target)])
    sums = sums[:, sums[0] > 0]
    totals, (greys, wanted) = sums[0], sums[1:] / sums[0]
    spread = np.cov(greys, wanted, aweights=totals, ddof=0) + 1e-9 * np.eye(2)
    bend = np.sqrt(max(0, 1 - spread[0, 1] ** 2 / (spread[0, 0] * spread[1, 1])))
    mapped = np.interp(source, greys, wanted).astype(np.float32)
    return mapped, float(spread[1, 1] / spread[0, 0]), float(bend)


def _quantile(values: FloatArray, share: float, weights: FloatArray) -> float:
    order = np.argsort(values, axis=None)
    totals = np.cumsum(weights.flat[order])
    return float(values.flat[order[np.searchsorted(totals, share * totals[-1])]])


def _without_worst_band(badness: FloatArray) -> BoolArray:
    """A mask of the tiles outside the band where a caption most likely is."""
    bands = []
    for axis, length in enumerate(badness.shape):
        width = max(1, round(CAPTION * length))
        sums = np.convolve(badness.sum(1 - axis), np.ones(width), "valid")
        starts = np.arange(len(sums))
        sums *= (starts + width <= length / 2 - 1) | (starts >= length / 2 + 1) | (length < 6)
        bands.append((sums.max() / width, axis, sums.argmax(), width))
    _, axis, start, width = max(bands)
    kept = np.ones(badness.shape, bool)
    kept.swapaxes(0, axis)[start : start + width] = False
    return kept


@lru_cache(256)
def _tiling(height: int, width: int) -> tuple[FloatArray, FloatArray]:
    """For rows and for columns, tiles × pixels: 1 where the pixel is in the tile."""
    side = max(3, np.sqrt(height * width) / TILES)

    def along(length: int) -> FloatArray:
        count = max(1, round(length / side))
        return np.eye(count, dtype=np.float32)[:, np.arange(length) * count // length]

    return along(height), along(width)


def _tiled(pixels: FloatArray | BoolArray) -> FloatArray:
    """Each tile's mean."""
    rows, columns = _tiling(*pixels.shape[-2:])
    return np.asarray(rows @ pixels @ columns.T / np.outer(rows.sum(1), columns.sum(1)))


def _untiled(values: FloatArray, shape: tuple[int, ...]) -> FloatArray:
    """Each pixel's value, from its tile's."""
    rows, columns = _tiling(*shape)
    return np.asarray(rows.T @ values @ columns)
