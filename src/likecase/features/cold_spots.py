"""Hypometabolic blobs in a PET, found in a difference-of-Gaussians scale space."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from likecase.arrays import BoolArray, FloatArray

STEP = 2 ** (1 / 3)
SCALES = 2 * STEP ** np.arange(-1, 9)
"""σ in millimetres. Blobs are found from 2 to 8; the rest give those their neighbours."""
THRESHOLD = 0.02
SEARCH_SPACING = 2.0


def lesion_mask(uptake: FloatArray, brain: BoolArray, spacing: Sequence[float]) -> BoolArray:
    """The union of a ball of radius √3·σ around each blob. `uptake` is 1 in the reference."""
    strides = np.maximum(SEARCH_SPACING // np.array(spacing), 1).astype(int)
    coarse = tuple(slice(None, None, stride) for stride in strides)
    mask = np.zeros_like(brain)
    for level, *place in _blobs(uptake[coarse], brain[coarse], strides * spacing):
        radius, centre = np.sqrt(3) * SCALES[level], place * strides
        reach = (radius // np.array(spacing)).astype(int)
        first, stop = np.maximum(centre - reach, 0), np.minimum(centre + reach + 1, mask.shape)
        box = tuple(map(slice, first, stop))
        offsets = zip(np.ogrid[box], centre, spacing, strict=True)
        mask[box] |= sum(((axis - at) * step) ** 2 for axis, at, step in offsets) <= radius**2
    return mask & brain


def _blobs(uptake: FloatArray, brain: BoolArray, spacing: FloatArray) -> list[list[int]]:
    """The level and voxel of each maximum over space and scale."""
    blurs = [_blurred_within(uptake, brain, scale / spacing) for scale in SCALES]
    response = np.diff(blurs, axis=0)
    peaks = (response == ndimage.maximum_filter(response, 3)) & (response > THRESHOLD)
    peaks[[0, -1]] = False
    return np.argwhere(peaks).tolist()


def _blurred_within(uptake: FloatArray, brain: BoolArray, sigmas: FloatArray) -> FloatArray:
    """A Gaussian blur that averages the brain alone, or the brain's whole edge would respond."""
    values = np.where(brain, uptake, 0).astype(np.float32)
    total = ndimage.gaussian_filter(values, sigmas, mode="constant")
    weight = ndimage.gaussian_filter(brain.astype(np.float32), sigmas, mode="constant")
    return np.where(brain, total / np.maximum(weight, 1e-9), 0)
