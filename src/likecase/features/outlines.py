"""A lesion's outline in 3D: the one that was drawn, or an estimate from a point or a box.

Features see outlines only, so that a lesion is described alike however it was marked.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray
from likecase.cases.views import resampled, steps
from likecase.cases.volume import Lesion, Volume

RADII = np.geomspace(1, 128, 43)
"""The millimetres from a point at which a lesion's border is looked for."""

RAYS = 128
GRID = 41
REACH = 1.8
"""How many radii from its centre an estimated outline may reach."""

LEVEL = 0.35
"""Where the border lies on the way from the surroundings' value to the lesion's."""

THIN = 0.35
"""Parts thinner than this share of the lesion, such as vessels, are cut off."""

CLEAR = 0.7
"""The share of the strongest contrast at any radius that a smaller ball needs."""

BONE = 400
"""Calcium is taken as no denser than this, or it would pass for the whole lesion."""


@dataclass(frozen=True)
class Outline:
    """A lesion's shape, as a mask on a grid of its own."""

    centre: tuple[float, ...]
    """The middle of its bounding box, in the volume's voxels."""
    extent: FloatArray
    """The sides of that box, in millimetres."""
    mask: BoolArray
    """Cut to that box, with one empty layer around it."""
    spacing: tuple[float, ...]
    """The millimetres between the mask's voxels."""

    def cover(self, offsets: Sequence[Array]) -> FloatArray:
        """How much of each point is lesion, from 0 to 1, on a grid of mm from the centre."""
        middle = [(size - 1) / 2 for size in self.mask.shape]
        return resampled(self.mask, middle, self.spacing, offsets)


def outline(volume: Volume) -> Outline:
    """The outline of the volume's lesion: its mask, or else one segmented around its mark."""
    lesion = volume.lesion
    assert lesion is not None
    if lesion.mask is not None and lesion.mask.any():
        return _cropped(lesion.mask, np.array(volume.spacing), np.zeros(3), volume)
    if lesion.extent is None:
        halves, reach = np.full(3, _estimated_radius(volume, lesion)), np.full(3, REACH)
    else:
        halves = np.maximum(lesion.extent, volume.spacing) / 2
        reach = np.ones(3)
        if not lesion.extent[0]:
            halves[0], reach[0] = np.sqrt(halves[1] * halves[2]), 1.3
    sides = 2 * REACH * halves
    offsets = [steps(side, GRID) for side in sides]
    values = _clipped(resampled(volume.voxels, lesion.centre, volume.spacing, offsets), volume)
    origin = lesion.centre + np.array([along[0] for along in offsets]) / volume.spacing
    mask = _segmented(values, reach, is_boxed=lesion.extent is not None)
    return _cropped(mask, sides / GRID, origin, volume)


def _cropped(mask: BoolArray, spacing: FloatArray, origin: FloatArray, volume: Volume) -> Outline:
    """The mask cut to its bounding box. `origin` is its first voxel, in the volume's voxels."""
    section = np.asarray(mask.any(0))
    spans = mask.any((1, 2)), section.any(1), section.any(0)
    first, last = np.array([np.flatnonzero(span)[[0, -1]] for span in spans]).T
    centre = origin + (first + last) / 2 * spacing / volume.spacing
    inside = mask[tuple(map(slice, first, last + 1))]
    return Outline(tuple(centre), (last + 1 - first) * spacing, np.pad(inside, 1), tuple(spacing))


def _clipped(values: FloatArray, volume: Volume) -> FloatArray:
    """CT values limited to the range from air to light bone."""
    return values.clip(-1000, BONE) if volume.hounsfield else values


def _estimated_radius(volume: Volume, lesion: Lesion) -> float:
    """The radius of the smallest ball around a point that stands out from the shell around it."""
    from scipy.ndimage import map_coordinates

    # A Fibonacci lattice spreads the rays evenly.
    height, turn = steps(2, RAYS), np.arange(RAYS) * np.pi * (3 - 5**0.5)
    rays = np.array([height, *(np.sqrt(1 - height**2) * [np.sin(turn), np.cos(turn)])])
    places = (rays.T / volume.spacing * RADII[:, None, None] + lesion.centre).T
    values = map_coordinates(volume.voxels, places, np.float32, order=1, mode="nearest")
    values = _clipped(np.nan_to_num(values, posinf=0, neginf=0), volume)
    contrasts = []
    for at in range(3, len(RADII) - 3):
        ball, shell = values[:, max(0, at - 8) : at], values[:, at + 1 : at + 4]
        contrasts.append(abs(np.median(ball) - np.median(shell)))
    padded = np.array([*contrasts, 0])
    peaks = (padded[:-1] >= CLEAR * padded.max()) & (padded[:-1] >= padded[1:])
    return float(RADII[3 + peaks.argmax()])


def _segmented(values: FloatArray, reach: FloatArray, is_boxed: bool) -> BoolArray:
    """What is like the centre and unlike the surroundings, on a grid of ±REACH radii."""
    from scipy import ndimage

    places = np.stack(np.meshgrid(*[steps(2 * REACH, GRID)] * 3, indexing="ij"), -1)
    distance = np.linalg.norm(places, axis=-1)
    values = ndimage.gaussian_filter(values, 0.7)
    inner = np.median(values[distance < 0.5])
    outer = np.median(values[(distance > 1.2) & (distance < REACH)])
    allowed = np.linalg.norm(places / reach, axis=-1) < (1.1 if is_boxed else 1)
    like = allowed & ((values - outer) * np.sign(inner - outer) >= LEVEL * abs(inner - outer))
    thin = THIN * GRID / (2 * REACH)
    thick = (ndimage.distance_transform_edt(like) > thin) | (distance < 0.3)
    pieces = ndimage.label(thick)[0]
    core = pieces == pieces[(GRID // 2,) * 3]
    found: BoolArray = like & (ndimage.distance_transform_edt(~core) <= 1.5 * thin)
    # Where nothing stands out, the mark itself must do.
    found |= distance < (0.7 if is_boxed else 0.4)
    return found
