"""Local features in 3D, for the extension to volumes that the PD-LST paper proposes.

A descriptor is a histogram of gradient directions in each of 2×2×2 cells. With 16 directions it is
as long as SIFT's, and it is normalised in the same way.
"""

from functools import cache

import numpy as np

from likecase.arrays import Array, ByteArray, FloatArray, unit
from likecase.cases.views import resampled, steps, to_greys
from likecase.cases.volume import Volume
from likecase.features.outlines import outline

CELL = 3
BLUR = 1.0
NEAREST_VOXELS = 100
LESION_SIDE = 33
"""Voxels along the cube around a lesion. They are 1 mm wide, or wider where it would not fit."""

CONTEXT = 1.25
SCAN_SIDE = 64
DENSE_STEP = 8


def sift3d(volume: Volume) -> ByteArray:
    """Descriptors at the 100 voxels nearest a lesion's centre, or at up to 512 through a scan."""
    if volume.lesion is None:
        sides = np.multiply(volume.voxels.shape, volume.spacing)
        step = sides.max() / SCAN_SIDE
        counts = np.maximum(1, (sides / step).round().astype(int))
        middle = [(size - 1) / 2 for size in volume.voxels.shape]
        places = [steps(DENSE_STEP * n, n) for n in -(-counts // DENSE_STEP)]
        return descriptors(_isotropic(volume, middle, step, counts.tolist()), places)
    shape = outline(volume)
    step = max(1, CONTEXT * shape.extent.max() / LESION_SIDE)
    cube = _isotropic(volume, list(shape.centre), step, [LESION_SIDE] * 3)
    near = np.arange(-3, 4)
    squares = near[:, None, None] ** 2 + near[:, None] ** 2 + near**2
    nearest = np.sort(np.argsort(squares.ravel(), kind="stable")[:NEAREST_VOXELS])
    return descriptors(cube, [near] * 3)[nearest]


def descriptors(grey: Array, places: list[Array]) -> ByteArray:
    """A descriptor for each point of a grid, whose `places` count from the middle of `grey`."""
    from scipy.ndimage import gaussian_filter

    slopes = [
        gaussian_filter(grey, BLUR, order=order, output=np.float32, mode="nearest")
        for order in np.eye(3, dtype=int).tolist()
    ]
    gradient = np.stack(slopes, -1)
    magnitude = np.sqrt(np.einsum("...i,...i->...", gradient, gradient))[..., None]
    # What is this weak is rounding error on a flat area, which normalising would blow up.
    magnitude[magnitude < 1e-3] = 0
    # The bins within 53° of a gradient share its magnitude, and there is always one.
    cells = np.maximum(unit(gradient) @ _directions().T - np.float32(0.6), 0)
    cells *= magnitude / np.maximum(cells.sum(-1, keepdims=True), 1e-6)
    for size, along in zip(grey.shape, places, strict=True):
        cells = np.tensordot(cells, _binning(size, along), (0, 2))
    # direction, then place and cell for each axis → places, cells, direction
    entries = cells.transpose(1, 3, 5, 2, 4, 6, 0).reshape(-1, 128)
    clipped = unit(np.minimum(unit(entries), 0.2))
    return np.minimum(512 * clipped, 255).astype(np.uint8)


def _isotropic(volume: Volume, centre: list[float], step: float, counts: list[int]) -> FloatArray:
    """Resample to cubic voxels. Each averages two samples along a fine axis, against aliasing."""
    fine = [2 if step > 1.5 * spacing else 1 for spacing in volume.spacing]
    offsets = [steps(step * count, count * by) for count, by in zip(counts, fine, strict=True)]
    values = resampled(volume.voxels, centre, volume.spacing, offsets)
    values = values.reshape(np.ravel([counts, fine], "F")).mean((1, 3, 5))
    return to_greys(values, volume).astype(np.float32)


def _binning(size: int, places: Array) -> FloatArray:
    """The weight of each voxel in each place's two cells: places × 2 × voxels."""
    u = (steps(size, size) - places[:, None, None]) / CELL
    return np.asarray(np.maximum(1 - np.abs(u - [[-0.5], [0.5]]), 0), np.float32)


@cache
def _directions() -> FloatArray:
    """The 16 bins as unit vectors along slice, row and column.

    Six lie within the slice, four on either side of it, and two at the poles.
    """
    rings = ((0, 6, 0), (45, 4, 0.5), (-45, 4, 0.5), (90, 1, 0), (-90, 1, 0))
    angles = []
    for elevation, count, shift in rings:
        angles += [(elevation, 360 * (at + shift) / count) for at in range(count)]
    tilt, turn = np.radians(angles).T
    axes = [np.sin(tilt), np.cos(tilt) * np.sin(turn), np.cos(tilt) * np.cos(turn)]
    return np.array(axes, np.float32).T
