"""SIFT descriptors at VLFeat's frame [x, y, 4, 0], as the PD-LST paper takes them.

At a fixed scale and orientation both the smoothing and the spatial binning are separable and
linear, so a whole grid of descriptors is four small matrix products.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from likecase.arrays import Array, ByteArray, FloatArray, IntArray, unit
from likecase.picture import POINT_SIDE, Picture, fitted

# VLFeat's scale space on the way to scale 4: these blurs, a halving, and one blur more.
# A single equivalent blur differs at the edges, which on a 33×33 crop is everywhere.
BLURS_BEFORE_HALVING = (1.519868, 1.226273, 1.545008, 1.946588)
BLUR_AFTER_HALVING = 1.226273
CELL = 12
ORIENTATIONS = 8

NEAREST_PIXELS = 100
DENSE_SIDE = 16 * CELL
DENSE_CONTEXT = 1.5


@dataclass(frozen=True)
class Sift:
    """The paper's 100 descriptors for a lesion within its 33×33 crop, else a dense grid."""

    key = "sift"

    def __call__(self, picture: Picture) -> ByteArray:
        region = picture.region
        extent = max(region.width, region.height) if region else max(picture.image.size)
        if extent > POINT_SIDE:
            return dense(np.asarray(fitted(picture.lesion(DENSE_CONTEXT), DENSE_SIDE).convert("L")))
        crop = picture.around(POINT_SIDE) if region else fitted(picture.image, POINT_SIDE)
        return central(np.asarray(crop.convert("L")))


def central(image: Array) -> ByteArray:
    """Descriptors at the 100 pixels nearest the centre, in raster order."""
    y, x = image.shape[0] // 2, image.shape[1] // 2
    return sift_grid(image, range(x - 5, x + 6), range(y - 5, y + 6))[_nearest_in_square()]


def dense(image: Array) -> ByteArray:
    """Descriptors one cell apart, on a grid centred on the image."""
    ys, xs = (range((side - 1) % CELL // 2, side, CELL) for side in image.shape)
    return sift_grid(image, xs, ys)


def sift_grid(image: Array, xs: range, ys: range) -> ByteArray:
    """One descriptor for each y and x, in raster order, from grey values in 0–255."""
    height, width = image.shape
    if min(height, width) < 6:
        return np.zeros((len(ys) * len(xs), 128), np.uint8)
    planes = _orientation_planes(
        _smoothing(height) @ image.astype(np.float32) @ _smoothing(width).T
    )
    by_row = _binning(height, ys) @ planes.reshape(len(planes), -1)
    cells = by_row.reshape(-1, planes.shape[2]) @ _binning(width, xs).T
    # y, cell row, orientation, x, cell column → y, x, cell row, cell column, orientation
    entries = cells.reshape(len(ys), 4, ORIENTATIONS, len(xs), 4).transpose(0, 3, 1, 4, 2)
    clipped = unit(np.minimum(unit(entries.reshape(-1, 128)), 0.2))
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
        operator = _blur(side, sigma) @ operator
    operator = _blur(side // 2, BLUR_AFTER_HALVING) @ operator[: side // 2 * 2 : 2]
    operator[operator < 1e-12] = 0  # Subnormal products would slow every multiplication.
    return operator.astype(np.float32)


def _blur(side: int, sigma: float) -> FloatArray:
    radius = int(np.ceil(4 * sigma))
    offsets = np.arange(-radius, radius + 1)
    kernel = np.exp(-0.5 * (offsets / sigma) ** 2)
    rows = np.arange(side)[:, None]
    matrix = np.zeros((side, side))
    np.add.at(matrix, (rows, np.clip(rows + offsets, 0, side - 1)), kernel / kernel.sum())
    return matrix


@lru_cache(256)
def _binning(side: int, centres: range) -> FloatArray:
    """The weight of each halved pixel, less the outer two, in each centre's four cells."""
    u = (2 * np.arange(1, side // 2 - 1) - np.array(centres)[:, None, None]) / CELL
    weights = np.exp(-u * u / 8) * np.maximum(1 - np.abs(u - np.arange(4)[:, None] + 1.5), 0)
    return np.asarray(weights.reshape(4 * len(centres), -1), np.float32)


@cache
def _nearest_in_square() -> IntArray:
    y, x = np.mgrid[-5:6, -5:6]
    return np.sort(np.argsort((x * x + y * y).ravel(), kind="stable")[:NEAREST_PIXELS])
