"""SIFT descriptors at VLFeat's frame [x, y, 4, 0], as the PD-LST paper takes them.

At a fixed scale and orientation both the smoothing and the spatial binning are separable and
linear, so a whole grid of descriptors is four small matrix products.
"""

from functools import lru_cache
from math import ceil

import numpy as np

from likecase.arrays import Array, ByteArray, FloatArray, unit
from likecase.features.cells import blur_matrix, pooled

# VLFeat's scale space on the way to scale 4: these blurs, a halving, and one blur more.
# A single equivalent blur differs at the edges, which on a 33×33 crop is everywhere.
BLURS_BEFORE_HALVING = (1.519868, 1.226273, 1.545008, 1.946588)
BLUR_AFTER_HALVING = 1.226273
CELL = 12
ORIENTATIONS = 8


def sift_grid(image: Array, xs: range, ys: range) -> ByteArray:
    """One descriptor for each y and x, in raster order, from grey values in 0–255."""
    height, width = image.shape
    if min(height, width) < 6:
        return np.zeros((len(ys) * len(xs), 128), np.uint8)
    smooth = _smoothing(height) @ image.astype(np.float32) @ _smoothing(width).T
    planes = _orientation_planes(smooth)
    clipped = unit(np.minimum(unit(pooled(planes, _binning(height, ys), _binning(width, xs))), 0.2))
    return np.minimum(512 * clipped, 255).astype(np.uint8)


def _orientation_planes(smooth: FloatArray) -> FloatArray:
    """Gradient magnitude shared between its two nearest directions: row × direction × column."""
    dx = smooth[1:-1, 2:] - smooth[1:-1, :-2]
    dy = smooth[2:, 1:-1] - smooth[:-2, 1:-1]
    magnitude = np.sqrt(dx * dx + dy * dy)
    # What is this weak is rounding error on a flat area, which normalising would blow up.
    magnitude[magnitude < 2e-4] = 0
    direction = _angle(dy, dx) * np.float32(ORIENTATIONS / (2 * np.pi))
    gap = np.abs(direction[:, None] - np.arange(ORIENTATIONS, dtype=np.float32)[:, None])
    share = np.maximum(1 - np.minimum(gap, np.abs(ORIENTATIONS - gap)), 0)
    planes: FloatArray = share * magnitude[:, None]
    return planes


def _angle(dy: FloatArray, dx: FloatArray) -> FloatArray:
    """The cubic that VLFeat uses for atan2. The true angle moves entries by up to 6 on CT."""
    across, down = np.abs(dx), np.abs(dy) + np.float32(1e-7)
    r = (across - down) / (across + down)
    first_quadrant = np.pi / 4 + (0.1821 * r * r - 0.9675) * r
    angle: FloatArray = np.copysign(np.where(dx < 0, np.pi - first_quadrant, first_quadrant), dy)
    return angle


@lru_cache(256)
def _smoothing(side: int) -> FloatArray:
    operator = np.eye(side)
    for sigma in BLURS_BEFORE_HALVING:
        operator = blur_matrix(side, sigma, ceil(4 * sigma)) @ operator
    halved = operator[: side // 2 * 2 : 2]
    operator = blur_matrix(side // 2, BLUR_AFTER_HALVING, ceil(4 * BLUR_AFTER_HALVING)) @ halved
    operator[operator < 1e-12] = 0  # Subnormal products would slow every multiplication.
    return operator.astype(np.float32)


@lru_cache(256)
def _binning(side: int, centres: range) -> FloatArray:
    """The weight of each halved pixel, less the outer two, in each centre's four cells."""
    u = (2 * np.arange(1, side // 2 - 1) - np.array(centres)[:, None, None]) / CELL
    weights = np.exp(-u * u / 8) * np.maximum(1 - np.abs(u - np.arange(4)[:, None] + 1.5), 0)
    return np.asarray(weights, np.float32)
