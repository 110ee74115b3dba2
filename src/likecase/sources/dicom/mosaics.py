"""Siemens mosaics: the slices of one volume, stored as the tiles of a single picture."""

from __future__ import annotations

import math
import struct
from typing import NamedTuple

import numpy as np
from pydicom import Dataset

from likecase.arrays import Array
from likecase.errors import UnreadableError
from likecase.sources.dicom.parsing import number_of, private_numbers, private_value, text_of
from likecase.sources.dicom.series import Numbers, Plane

TILE_COUNT = (0x0019, "SIEMENS MR HEADER", 0x0A)
CSA_IMAGE_HEADER = (0x0029, "SIEMENS CSA HEADER", 0x10)


class Mosaic(NamedTuple):
    slices: int
    """They fill a square of tiles row by row, and the last tiles may be blank."""
    side: int
    """Tiles in each row and column."""
    shape: tuple[int, int]
    """Of one tile."""

    @classmethod
    def of(cls, dataset: Dataset) -> Mosaic | None:
        """None for any other image. Raises UnreadableError if the tiles cannot be told apart."""
        if "MOSAIC" not in text_of(dataset, "ImageType").split("\\"):
            return None
        stated = private_numbers(dataset, TILE_COUNT, "US")
        stated = stated or _csa_numbers(dataset, "NumberOfImagesInMosaic")
        count = int(stated[0]) if stated else 0
        side = math.ceil(math.sqrt(max(count, 0)))
        rows, columns = int(number_of(dataset, "Rows")), int(number_of(dataset, "Columns"))
        if not side or rows % side or columns % side:
            raise UnreadableError(
                "it is a Siemens mosaic whose private tags do not give a number of slices that "
                "fits its size; export it with its private tags, or convert it to NIfTI"
            )
        return cls(count, side, (rows // side, columns // side))

    def tile(self, pixels: Array, number: int) -> Array:
        (row, column), (height, width) = divmod(number, self.side), self.shape
        return pixels[row * height : (row + 1) * height, column * width : (column + 1) * width]

    def planes(self, dataset: Dataset, whole: Plane) -> tuple[Plane, ...]:
        """Each tile's plane. The header places the whole picture, centred on the first slice."""
        if not (whole.position and whole.orientation):
            return (whole._replace(position=()),) * self.slices
        across, down = np.reshape(whole.orientation, (2, 3))
        margins = np.multiply(self.shape, whole.spacing[1:]) * (self.side - 1) / 2
        first = whole.position + margins @ (down, across)
        normal = np.cross(across, down)
        stated = _csa_numbers(dataset, "SliceNormalVector")
        if len(stated) == 3 and normal @ stated < 0:
            normal = -normal
        step = normal * (abs(number_of(dataset, "SpacingBetweenSlices")) or whole.spacing[0])
        positions = first + np.outer(range(self.slices), step)
        return tuple(whole._replace(position=tuple(place)) for place in positions.tolist())


def _csa_numbers(dataset: Dataset, name: str) -> Numbers:
    """The values of one field in Siemens's own header. Empty if it is absent or blank.

    A field is a name in 64 bytes and five words, the fourth of which counts its items. An item is
    four words, the second of which is its length, and then text that is padded to whole words.
    """
    header = private_value(dataset, CSA_IMAGE_HEADER)
    if not isinstance(header, bytes) or (at := header.find(name.encode() + b"\0")) < 0:
        return ()
    (items,) = struct.unpack_from("<I", header, at + 76)
    numbers, at = [], at + 84
    for _ in range(items):
        (length,) = struct.unpack_from("<I", header, at + 4)
        if text := header[at + 16 : at + 16 + length].partition(b"\0")[0].strip():
            numbers.append(float(text))
        at += 16 + length + -length % 4
    return tuple(numbers)
