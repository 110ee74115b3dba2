"""Tell CT from other scans by their values, since volume files do not state a modality."""

import numpy as np

from likecase.arrays import Array

SAMPLE = 100_000
PADDING = -1990
"""Below this lies the fill outside a scanner's circle."""
POSSIBLE = (-1250, 4050)
AIR, LUNG, DENSE = (-1250, -700), (-700, -300), (300, np.inf)
FAT, WATER, MUSCLE = (-120, -80), (-30, 10), (25, 65)


def is_hounsfield(voxels: Array) -> bool:
    """Whether the values are spread as Hounsfield units are. A few voxels never decide it."""
    values = voxels.ravel()
    if values.size > SAMPLE:  # A regular stride could keep to one column.
        values = values[np.random.default_rng(0).integers(values.size, size=SAMPLE)]
    values = values[values > PADDING]
    if not values.size or _share(values, *POSSIBLE) < 0.95:
        return False
    return _has_air_or_lung(values) or _has_fat_and_muscle(values)


def _has_air_or_lung(values: Array) -> bool:
    air, lung = _share(values, *AIR), _share(values, *LUNG)
    if air + lung < 0.005 or _is_padded_magnitude(values):
        return False
    # In a subtraction or in ringing, negative values thin out and are matched by positive ones.
    return air > lung / 2 or air + lung > 2 * _share(values, *DENSE)


def _is_padded_magnitude(values: Array) -> bool:
    """Whether this is an MR or PET on a negative constant, with no edge of fat or mixed voxels."""
    positive = values[values > 0]
    is_like_tissue = not positive.size or np.quantile(positive, 0.75) < 150
    has_edge = _share(values, values.min() + 100, -20) > 0.002
    return not (is_like_tissue or has_edge)


def _has_fat_and_muscle(values: Array) -> bool:
    """For a crop without air: two peaks, where signed noise would have one between them."""
    fat, water, muscle = (_share(values, *band) for band in (FAT, WATER, MUSCLE))
    is_soft = _share(values, -300, 300) > 0.7
    return is_soft and min(fat, muscle) > 0.01 and max(fat, muscle) > 1.5 * water


def _share(values: Array, low: float, high: float) -> float:
    return float(np.mean((values >= low) & (values < high)))
