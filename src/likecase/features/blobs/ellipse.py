"""A region's shape as the first harmonic of its contour (Kuhl and Giardina 1982)."""

from typing import NamedTuple

import numpy as np

from likecase.arrays import BoolArray, FloatArray


class Ellipse(NamedTuple):
    x: float
    y: float
    major: float
    """Half the longer axis, as `minor` is half the shorter."""
    minor: float
    angle: float
    """Of the major axis, from 0 to π, turning from x (rightwards) to y (downwards)."""


def contour(mask: BoolArray) -> FloatArray:
    """The x and y of a 4-connected region's outer border, halfway between pixels in and out."""
    from skimage.measure import find_contours  # Slow to load, and most searches never come here.

    contours = find_contours(np.pad(mask, 1), 0.5)  # type: ignore[no-untyped-call]
    outer: FloatArray = min(contours, key=lambda points: points[:, 0].min())
    return outer[:, ::-1] - 1


def first_harmonic(polygon: FloatArray) -> Ellipse:
    """The ellipse nearest to a polygon, points × (x, y), that is travelled at constant speed."""
    edges = np.diff(polygon, axis=0, append=polygon[:1])
    lengths = np.hypot(*edges.T)
    polygon, edges, lengths = polygon[lengths > 0], edges[lengths > 0], lengths[lengths > 0]
    perimeter = lengths.sum()
    phases = 2 * np.pi / perimeter * np.cumulative_sum(lengths, include_initial=True)
    turns = np.diff([np.cos(phases), np.sin(phases)])
    axes, sizes, _ = np.linalg.svd(perimeter / (2 * np.pi**2) * (edges.T / lengths) @ turns.T)
    x, y = lengths @ (polygon + edges / 2) / perimeter
    # Rounding error must not turn a level ellipse from 0 to π.
    angle = np.arctan2(*axes[::-1, 0].round(9)) % np.pi
    return Ellipse(*map(float, (x, y, *sizes, angle)))
