"""Which part of a picture a network is shown."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from likecase.arrays import Array, FloatArray
from likecase.cases.picture import POINT_SIDE, Picture

LESION_CROP = 64
"""A picture with a shorter side is taken to be a lesion itself, whose dark surround counts."""

DARK, STRAY = 1 / 16, 0.02
"""In a border, at most the share STRAY of a line is brighter than DARK times the brightest grey."""

LEAST_KEPT = 0.25
"""The share of each side that is left, however wide the borders are."""

WHOLE_FOCUS = np.array([0.25, 0.25])


class View(NamedTuple):
    image: Image.Image
    focus: FloatArray = WHOLE_FOCUS
    """The half-width and half-height of its subject, as shares of the view."""


def is_whole(picture: Picture) -> bool:
    """Whether it is neither marked nor a lesion's crop."""
    return not picture.region and min(picture.image.size) >= LESION_CROP


def in_context(picture: Picture) -> View:
    """A marked lesion with its surround, or else all of the picture."""
    if not picture.region:
        return View(picture.image)
    if picture.region.is_point:
        return View(picture.around(POINT_SIDE))
    lesion = max(_extent(picture))
    # A margin that is set by the picture, and not by the lesion, keeps the lesion's size visible.
    side = lesion + np.clip(max(picture.image.size) / 4, lesion, 4 * lesion)
    return View(_square(picture, side), np.array(_extent(picture)) / side / 2)


def with_plain_margin(picture: Picture) -> Image.Image:
    """A marked lesion with a margin of half its size on each side, or else all of the picture."""
    return _square(picture, 2 * max(_extent(picture))) if picture.region else picture.image


def inside_borders(image: Image.Image) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of what lies within black borders."""
    step = -(-max(image.size) // 512)
    size = -(-image.width // step), -(-image.height // step)
    greys = np.asarray(image.resize(size, Image.Resampling.NEAREST).convert("L"))
    is_bright = greys > DARK * greys.max()
    left, right = _span(is_bright.mean(0) > STRAY, image.width)
    top, bottom = _span(is_bright.mean(1) > STRAY, image.height)
    return left, top, right, bottom


def _span(has_content: Array, length: int) -> tuple[int, int]:
    """From the first line with content to the last, in pixels of a side of this length."""
    lines = np.flatnonzero(has_content)
    if not len(lines):
        return 0, length
    start, stop = np.array([lines[0], lines[-1] + 1]) / len(has_content)
    extent = max(stop - start, LEAST_KEPT)
    start = np.clip((start + stop - extent) / 2, 0, 1 - extent)
    return round(start * length), round((start + extent) * length)


def _extent(picture: Picture) -> tuple[int, int]:
    region = picture.region
    if region and not region.is_point:
        return region.width, region.height
    return POINT_SIDE // 2, POINT_SIDE // 2


def _square(picture: Picture, side: float) -> Image.Image:
    """Centred on the lesion, and black outside the picture."""
    assert picture.region is not None
    left, top, right, bottom = picture.region.bounds
    x, y = (left + right - side) / 2, (top + bottom - side) / 2
    if side > 4096:  # Padded at full size, it could pass the limit on pixels.
        size = (1024, 1024)
        return picture.image.transform(
            size, Image.Transform.EXTENT, (x, y, x + side, y + side), Image.Resampling.BILINEAR
        )
    return picture.image.crop((round(x), round(y), round(x + side), round(y + side)))
