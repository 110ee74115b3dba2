"""The frames of a DICOM image as they are stored: how many there are, and their pixels."""

import os
from functools import cached_property
from typing import Any

from pydicom import Dataset, uid

from likecase.arrays import Array
from likecase.errors import UnreadableError
from likecase.sources.dicom.codecs import checked_syntax, stored_pixels
from likecase.sources.dicom.files import CUT_SHORT
from likecase.sources.dicom.mosaics import Mosaic
from likecase.sources.dicom.parsing import number_of, text_of
from likecase.sources.windowing import check_size


class StoredFrames:
    """A file's frames, or a mosaic's tiles.

    Raises UnreadableError unless the file can hold that many pixels, and they can be decoded.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        count = int(text_of(dataset, "NumberOfFrames") or 1) or 1
        rows, columns = int(number_of(dataset, "Rows")), int(number_of(dataset, "Columns"))
        # A SEG repeats the scan's slices for each segment, and is read a frame at a time.
        check_size(columns, rows, count, held_whole="SegmentSequence" not in dataset)
        _check_length(dataset, count * rows * columns)
        self.mosaic = Mosaic.of(dataset) if count == 1 else None
        self.count = self.mosaic.slices if self.mosaic else count
        self.shape = self.mosaic.shape if self.mosaic else (rows, columns)

    def __getitem__(self, number: int) -> Array:
        if self.mosaic:
            return self.mosaic.tile(self._first, number)
        return stored_pixels(self.dataset, number)

    def chosen(self, number: int | None) -> int:
        """The frame with this number, if there is one. By default, the middle frame."""
        if number is not None and number >= self.count:
            raise UnreadableError(f"it has no slice {number}: its slices are 0 to {self.count - 1}")
        return (self.count - 1) // 2 if number is None else number

    @cached_property
    def _first(self) -> Array:
        return stored_pixels(self.dataset, 0)


def pixel_element(dataset: Dataset) -> Any:
    """PixelData, whose `value` is None while it is still unread in its file."""
    return dataset.get_item(0x7FE00010, keep_deferred=True)


def _check_length(dataset: Dataset, pixels: int) -> None:
    syntax, element = checked_syntax(dataset), pixel_element(dataset)
    if element is None or syntax not in uid.UncompressedTransferSyntaxes:
        return
    held = len(element.value or b"")
    if element.value is None:
        held = min(element.length, os.path.getsize(dataset.filename) - element.value_tell)
    if 8 * held < pixels * number_of(dataset, "BitsAllocated"):
        raise UnreadableError(CUT_SHORT)
