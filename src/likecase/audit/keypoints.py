"""Blobs in a picture, described so that a copy's blobs look the same.

A description does not change when the picture is moved, scaled, turned, mirrored or inverted.
Positions and directions are complex numbers, x + iy, in pixels from the picture's top left corner.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from PIL import Image

from likecase.arrays import Array, FloatArray, IntArray, unit
from likecase.audit.blurring import blur_matrix, blurred

WHOLE, CENTRE = 48, 32
"""How many blobs are taken from the whole picture, and from a closer look at its centre."""

CENTRE_SHARE = 0.45
SIDE, CENTRE_SIDE = 76, 64
"""Blobs are sought in a copy with about this many pixels along each side."""

SCALE_STEP = 1.3
SCALES = 1.1 * SCALE_STEP ** np.arange(7, dtype=np.float32)
RINGS = np.array([1.5, 3, 4.5, 6.5], np.float32)
"""The radii, in a blob's scale, of the circles on which its surroundings are read."""

ANGLES, HARMONICS = 16, 4
LENGTH = 2 * len(RINGS) * HARMONICS

KEYPOINT = np.dtype(
    [("place", "c8"), ("arrow", "c8"), ("is_mirrored", "?"), ("description", "i1", LENGTH)]
)
"""`arrow` has the blob's size and direction, and is 0 in the rows that fill up a short list."""


def keypoints(image: Image.Image) -> Array:
    """The strongest blobs of a grey image, the strongest first.

    Those of its centre let it match a close-up, which the others are too coarse for.
    """
    left, top = (int(side * (1 - CENTRE_SHARE) / 2) for side in image.size)
    centre = image.crop((left, top, image.width - left, image.height - top))
    close = _strongest(centre, CENTRE, CENTRE_SIDE)
    close["place"] += left + 1j * top
    ranks = np.concatenate([np.arange(WHOLE) / WHOLE, np.arange(CENTRE) / CENTRE])
    return np.concatenate([_strongest(image, WHOLE, SIDE), close])[np.argsort(ranks, stable=True)]


def _strongest(image: Image.Image, count: int, side: int) -> Array:
    """Sought at about `side` pixels, rounded to fours so that few blur matrices are needed."""
    zoom = side / np.sqrt(image.width * image.height)
    size = np.clip(4 * np.multiply(image.size, zoom / 4).round().astype(int), 8, 3 * side)
    small = np.asarray(image.resize(tuple(size), Image.Resampling.BICUBIC))
    counts = np.bincount(small.ravel(), minlength=256)
    ranks = 255 * (counts.cumsum() - counts / 2) / small.size
    # Halfway to equalised, it is near both a plain copy and one with its contrast stretched.
    pixels = ((np.arange(256) + ranks) / 2).astype(np.float32).take(small)
    levels = _scale_matrices(size[1]) @ _even_contrast(pixels) @ _scale_matrices(size[0]).mT
    level, row, column, offsets = _peaks(_blobness(levels), count)
    places = (column + offsets[2] + 1j * (row + offsets[1])).astype(np.complex64)
    scales = SCALES[level] * SCALE_STEP ** offsets[0]
    directions, is_mirrored, descriptions = _described(levels, level - 1, places, scales)

    found = np.zeros(count, KEYPOINT)
    own, (across, down) = found[: len(places)], image.size / size
    own["place"] = (places.real + 0.5) * across + 1j * (places.imag + 0.5) * down
    own["arrow"] = directions * scales / zoom
    own["is_mirrored"] = is_mirrored
    own["description"] = np.rint(descriptions * 200).clip(-127, 127)
    return found


def _even_contrast(pixels: FloatArray) -> FloatArray:
    """Raise faint parts to the contrast of the rest, or a frame or caption would take all blobs."""
    details = pixels - blurred(pixels, 6)
    contrast = np.sqrt(blurred(np.square(details), 6))
    return np.asarray(details / (contrast + contrast.mean() / 2 + 0.5), np.float32)


@lru_cache(64)
def _scale_matrices(size: int) -> FloatArray:
    return np.stack([blur_matrix(size, float(scale)) for scale in SCALES])


def _blobness(levels: FloatArray) -> FloatArray:
    """The Hessian's determinant, scaled for size. It ignores edges and the sign of a blob."""
    # Shifting one long row is several times as fast as slicing three axes.
    flat, width = levels.ravel(), levels.shape[2]

    def shifted(steps: int) -> FloatArray:
        return flat[width + 1 + steps : len(flat) - width - 1 + steps]

    twice = 2 * shifted(0)
    xx, yy = shifted(1) + shifted(-1) - twice, shifted(width) + shifted(-width) - twice
    xy = (shifted(width + 1) + shifted(-width - 1) - shifted(width - 1) - shifted(1 - width)) / 4
    blobness = np.empty_like(levels)
    blobness.ravel()[width + 1 : -width - 1] = xx * yy - xy * xy
    blobness[:, [0, -1]] = blobness[:, :, [0, -1]] = 0
    return np.asarray(blobness * SCALES[:, None, None] ** 4)


def _peaks(values: FloatArray, count: int) -> tuple[IntArray, IntArray, IntArray, FloatArray]:
    """The level, row and column of the highest peaks, and the true tops' offsets along each."""
    flat = highest = values.ravel()
    strides = values[0].size, values.shape[2], 1
    for step in strides:
        either_side = np.maximum(highest[: -2 * step], highest[2 * step :])
        highest = np.maximum(either_side, highest[step:-step])
    inner = flat[sum(strides) : -sum(strides)]
    found = np.flatnonzero((inner >= highest) & (inner > 1e-4)) + sum(strides)
    found = found[np.argsort(-flat[found], stable=True)[:count]]
    steps = np.array(strides)[:, None]
    before, after = flat[found - steps], flat[found + steps]
    bend = np.minimum(before + after - 2 * flat[found], -1e-12)
    level, row, column = np.unravel_index(found, values.shape)
    return level, row, column, (before - after) / (2 * bend)


def _described(
    levels: FloatArray, level: IntArray, places: Array, scales: FloatArray
) -> tuple[Array, Array, FloatArray]:
    """Each blob's direction, its handedness, and the Fourier series of the rings around it.

    A turn shifts a series' phases, a mirror conjugates it, and inverting negates it. So each
    series is put in the one of those forms in which three of its sums are real and positive.
    """
    circle = np.exp(2j * np.pi * np.arange(ANGLES, dtype=np.float32) / ANGLES)
    points = places[:, None, None] + scales[:, None, None] * RINGS[:, None] * circle
    rings = _interpolated(levels, level[:, None, None], points)
    series = np.fft.rfft(rings)[..., :HARMONICS]
    centres = _interpolated(levels, level, places)
    series *= np.sign(centres - rings[:, 1].mean(1))[:, None, None]
    directions = np.exp(-1j * np.angle(series[:, :3, 1].sum(1)))
    series *= directions[:, None, None] ** np.arange(HARMONICS)
    is_mirrored = series[:, :3, 2].imag.sum(1) < 0
    series[is_mirrored] = series[is_mirrored].conj()
    series *= np.sqrt(np.maximum(np.arange(HARMONICS), 0.5))  # Fine detail is fainter.
    parts = np.concatenate([series.real, series.imag], 1).reshape(len(series), LENGTH)
    return directions, is_mirrored, unit(parts)


def _interpolated(levels: FloatArray, level: IntArray, points: Array) -> FloatArray:
    """Bilinear, with the edges continued."""
    _, height, width = levels.shape
    x, y = points.real.clip(0, width - 1.001), points.imag.clip(0, height - 1.001)
    left, top = np.floor(x), np.floor(y)
    at = level * height * width + (top * width + left).astype(int)
    corners = levels.take(np.add.outer([[0, width], [1, width + 1]], at))
    upper, lower = corners[0] + (corners[1] - corners[0]) * (x - left)
    return np.asarray(upper + (lower - upper) * (y - top))
