"""The window in which a viewer first shows an image."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from likecase.arrays import Array, BoolArray, ByteArray

LUNG, SOFT_TISSUE = (-600.0, 1500.0), (40.0, 400.0)
"""Level and width, in Hounsfield units."""
LUNG_VALUES, TISSUE_FROM = (-950, -500), -300
LUNG_SHARE = 0.2
CROP_MILLIMETRES = 150
"""A narrower slice shows only a part of the body."""
SAMPLED_SIDE = 128
LEAST_REACH = 20
"""How many pixels around a lesion are looked at, at least."""


class Tones(NamedTuple):
    """How an image's real values become the greys that its header asks for."""

    window: tuple[float, float]
    """Level and width."""
    greys: list[int]
    """For 256 evenly spaced values across the window. They fall if the image is inverted."""

    @property
    def black(self) -> float:
        """The end of the window that is dark."""
        level, width = self.window
        return level - width / 2 if self.greys[0] <= self.greys[-1] else level + width / 2


def ct_window(values: Array, millimetres: float, box: Sequence[float] | None) -> tuple[float, ...]:
    """The lung window if much of the body, or of what lies around the lesion, is lung."""
    from scipy import ndimage

    step = max(1, max(values.shape) // SAMPLED_SIDE)
    small = values[::step, ::step]
    is_crop = millimetres * max(values.shape) < CROP_MILLIMETRES
    seen = small > LUNG_VALUES[0] if is_crop else _inside_body(small)
    is_lung = (small > LUNG_VALUES[0]) & (small < LUNG_VALUES[1])
    if not is_crop:  # Every edge between air and skin has a thin line of such values.
        is_lung = ndimage.binary_opening(is_lung)
    if box:
        x, y, width, height = box
        reach = max(width, height, LEAST_REACH)
        rows, columns = np.indices(small.shape) * step
        seen &= abs(columns - x - width / 2) <= width / 2 + reach
        seen &= abs(rows - y - height / 2) <= height / 2 + reach
    return LUNG if np.sum(is_lung & seen) > LUNG_SHARE * np.sum(seen) else SOFT_TISSUE


def _inside_body(values: Array) -> BoolArray:
    """The convex hull of the largest piece of tissue. A couch's foam has the values of lung."""
    from scipy import ndimage
    from skimage.morphology import convex_hull_image

    pieces, count = ndimage.label(ndimage.binary_opening(values > TISSUE_FROM))
    if not count:
        return np.zeros(values.shape, bool)
    largest = 1 + np.bincount(pieces.ravel())[1:].argmax()
    return np.asarray(convex_hull_image(pieces == largest))  # type: ignore[no-untyped-call]


def tones_of(values: Array, displayed: ByteArray) -> Tones | None:
    """Read the header's window or lookup table off the pixels as they are displayed.

    None if there are too few greys to tell.
    """
    step = max(1, max(values.shape) // (4 * SAMPLED_SIDE))
    values, displayed = values[::step, ::step], displayed[::step, ::step]
    # Black and white also stand for everything beyond the window, and for padding.
    is_within = (displayed > 0) & (displayed < 255)
    counts = np.bincount(displayed[is_within], minlength=256)
    if len(greys := np.flatnonzero(counts)) < 2:
        return None
    means = np.bincount(displayed[is_within], values[is_within], 256)[greys] / counts[greys]
    slope = (means[-1] - means[0]) / (greys[-1] - greys[0])
    black, white = means[0] - slope * greys[0], means[-1] + slope * (255 - greys[-1])
    knots, knot_greys = np.array([black, *means, white]), np.array([0, *greys, 255])
    order, (low, high) = np.argsort(knots), sorted([float(black), float(white)])
    if not high > low:
        return None
    curve = np.interp(np.linspace(low, high, 256), knots[order], knot_greys[order])
    return Tones(((low + high) / 2, high - low), np.rint(curve).astype(int).tolist())
