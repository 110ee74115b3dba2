"""The small grey pictures on which an audit works, made from what a collection stores."""

import io
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from PIL import Image

from likecase.arrays import ByteArray, FloatArray, IntArray
from likecase.cases.fingerprint import FINGERPRINT

PLAIN = 16
"""A row or column whose greys span no more than this is border, if it lies at the edge."""

SMALLEST = 8


class Preview:
    """A thumbnail, or the fingerprint of a picture that must not be shown."""

    def __init__(self, stored: bytes | ByteArray) -> None:
        self._stored = stored

    @cached_property
    def whole(self) -> Image.Image:
        if not isinstance(self._stored, bytes):
            return Image.fromarray(self._stored.reshape(FINGERPRINT, FINGERPRINT))
        image = Image.open(io.BytesIO(self._stored))
        image.draft("L", image.size)
        return image.convert("L")

    @cached_property
    def content(self) -> Image.Image:
        """Without plain borders, so that a padded copy has the scale of its original."""
        return self.whole.crop(self._bounds)

    @property
    def fingerprint(self) -> ByteArray:
        return np.asarray(
            self.whole.resize((FINGERPRINT, FINGERPRINT), Image.Resampling.BOX)
        ).ravel()

    @property
    def frame(self) -> FloatArray:
        """The transform from shares of the whole to pixels of the content."""
        (width, height), (left, top, _, _) = self.whole.size, self._bounds
        return np.array([[width, 0, -left], [0, height, -top], [0, 0, 1]], float)

    @cached_property
    def _bounds(self) -> tuple[int, int, int, int]:
        pixels = np.asarray(self.whole)
        left, top, right, bottom = 0, 0, *self.whole.size
        for _ in range(3):  # Padding may lie around a border of another grey.
            part = pixels[top:bottom, left:right]
            columns, rows = (np.flatnonzero(np.ptp(part, axis) > PLAIN) for axis in (0, 1))
            if min(len(rows), len(columns)) < SMALLEST:
                break
            across, down = _span(columns, right - left), _span(rows, bottom - top)
            if (across, down) == ((0, right - left), (0, bottom - top)):
                break
            left, right = left + across[0], left + across[1]
            top, bottom = top + down[0], top + down[1]
        return left, top, right, bottom


Previews = Callable[[IntArray], Sequence[Preview]]
"""Gives those of any places. It may read a collection, so workers must not call it."""


def _span(varied: IntArray, length: int) -> tuple[int, int]:
    """From the first varied line to the last, less the one that is blended with each border."""
    start, stop = int(varied[0]), int(varied[-1]) + 1
    return start + (start > 0), stop - (stop < length)
