"""A volume as pictures: the slices that people are shown, and the views that features see."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from likecase import limits
from likecase.arrays import Array, ByteArray, FloatArray, IntArray
from likecase.cases.picture import Picture
from likecase.cases.region import Region
from likecase.cases.volume import Lesion, Volume

# One grey curve for lung, soft tissue and bone, so that a screenshot in any window is near it.
# Lesions get more of the greys below fat, where a part-solid one would otherwise be lost.
HOUNSFIELD = (-1000, -160, 240, 1200)
SCAN_GREYS = (0, 50, 230, 255)
LESION_GREYS = (0, 85, 220, 255)

PERCENTILES = (0.5, 99.5)
MOST_SLICES = 160
"""The network's time grows with it. In a scan of 300, each slice is still next to a chosen one."""
MOST_STRETCH = 16


def to_greys(values: Array, volume: Volume) -> ByteArray:
    """Values from a volume: by its window, by a fixed curve for CT, or by their percentiles."""
    if volume.window:
        return volume.window.apply(values)
    if volume.hounsfield:
        greys = LESION_GREYS if volume.lesion else SCAN_GREYS
        levels = np.nan_to_num(values, nan=HOUNSFIELD[0]).clip(HOUNSFIELD[0], HOUNSFIELD[-1])
        curve = np.interp(np.arange(HOUNSFIELD[0], HOUNSFIELD[-1] + 1), HOUNSFIELD, greys)
        return np.asarray(curve.round().astype(np.uint8)[levels.astype(int) - HOUNSFIELD[0]])
    finite = values[np.isfinite(values)].astype(np.float32)
    if not finite.size:
        return np.zeros(values.shape, np.uint8)
    low, high = np.percentile(finite, PERCENTILES).tolist()
    if low == high:
        low, high = float(finite.min()), float(finite.max())
    shares = (values.astype(np.float32) - low) / max(high - low, 1e-30)
    return np.asarray((255 * np.nan_to_num(shares).clip(0, 1)).round(), np.uint8)


def plain(volume: Volume, place: int) -> Picture:
    """The slice at this place in the voxels, with square pixels. No other slice affects it."""
    image = Image.fromarray(to_greys(volume.voxels[place], volume))
    height, width = (volume.voxels.shape[1:] * _stretch(volume)).round().astype(int).tolist()
    image = image.resize((width, height), Image.Resampling.BICUBIC)
    return Picture(image, None, volume.header, volume.frames.get(volume.slices[place]))


def shown(volume: Volume, place: int | None = None) -> Picture:
    """A slice with the lesion's part in it marked; unless one is named, the key slice."""
    place = key_slice(volume) if place is None else place
    picture = plain(volume, place)
    return replace(picture, region=_region(volume, place, picture.image.size))


def key_slice(volume: Volume) -> int:
    """The place of the lesion's largest section, or of the middle slice."""
    lesion = volume.lesion
    if lesion is None:
        return len(volume.voxels) // 2
    if lesion.mask is not None:
        return int(np.argmax([np.count_nonzero(section) for section in lesion.mask]))
    return int(np.clip(round(lesion.centre[0]), 0, len(volume.voxels) - 1))


def sampled(volume: Volume, most: int = MOST_SLICES) -> IntArray:
    """The places of evenly spread slices. Blank ones, which would match any scan, are left out."""
    places = np.flatnonzero([np.any(section != section.flat[0]) for section in volume.voxels])
    if not len(places):
        return np.array([len(volume.voxels) // 2])
    chosen = np.linspace(0, len(places) - 1, min(most, len(places))).round()
    return np.asarray(places[chosen.astype(int)])


def resampled(
    values: Array, centre: Sequence[float], spacing: Sequence[float], offsets: Sequence[Array]
) -> FloatArray:
    """Interpolate on a grid of `offsets` from the centre, in millimetres. Edges are continued."""
    places = [
        np.clip(middle + np.asarray(along) / step, 0, size - 1)
        for middle, along, step, size in zip(centre, offsets, spacing, values.shape, strict=True)
    ]
    pairs = [np.concatenate([np.floor(at), np.ceil(at)]).astype(int) for at in places]
    grid = np.nan_to_num(values[np.ix_(*pairs)].astype(np.float32), posinf=0, neginf=0)
    for at in places:
        below, above = np.split(grid, 2)
        share = (at % 1).astype(np.float32)[:, None, None]
        grid = np.moveaxis(below + (above - below) * share, 0, -1)
    return np.asarray(grid)


def steps(side: float, count: int) -> FloatArray:
    """The centres of `count` equal parts of a side whose middle is 0."""
    return (np.arange(count) - (count - 1) / 2) * side / count


def stretch(spacing: Sequence[float], shape: Sequence[int]) -> FloatArray:
    """The factors for a slice's height and width that make its pixels square."""
    most = min(MOST_STRETCH, limits.PIXELS / (shape[0] * shape[1]))
    return np.minimum(np.divide(spacing, min(spacing)), most)


def _stretch(volume: Volume) -> FloatArray:
    return stretch(volume.spacing[1:], volume.voxels.shape[1:])


def _region(volume: Volume, place: int, size: tuple[int, int]) -> Region | None:
    if volume.lesion is None or (bounds := _bounds(volume, volume.lesion, place)) is None:
        return None
    start, stop = (bounds * _stretch(volume) + 1e-6).astype(int)
    top, left = start = start.clip(0, np.array(size[::-1]) - 1)
    if volume.lesion.mask is None and volume.lesion.extent is None:
        return Region(int(left), int(top))
    height, width = (np.minimum(stop, size[::-1]) - start).clip(1)
    return Region(int(left), int(top), int(width), int(height))


def _bounds(volume: Volume, lesion: Lesion, place: int) -> FloatArray | None:
    """The first row and column of the lesion in a slice, and those just past it."""
    if lesion.mask is not None:
        inside = np.argwhere(lesion.mask[place])
        return np.array([inside.min(0), inside.max(0) + 1], float) if len(inside) else None
    half = np.divide(lesion.extent or (0, 0, 0), volume.spacing) / 2
    if abs(place - lesion.centre[0]) > max(half[0], 0.5):
        return None
    return np.array([lesion.centre - half, lesion.centre + half])[:, 1:] + 0.5
