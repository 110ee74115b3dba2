"""MetaImage files, which ITK reads once their streams have been verified."""

# mypy: allow-untyped-calls

import math
import re

import numpy as np
import SimpleITK as sitk

from likecase.arrays import Array
from likecase.errors import UnreadableError
from likecase.sources.scans.detached import DATA_FILE, HEADER_BYTES, data_files
from likecase.sources.scans.header import VolumeHeader, luminance, steps_in_3d
from likecase.sources.scans.streams import CUT_SHORT, expanded_length


class MetaImageFile:
    def __init__(self, path: str) -> None:
        self._path, self._reader = path, sitk.ImageFileReader()
        reader = self._reader
        reader.SetImageIO("MetaImageIO")
        reader.SetFileName(path)
        try:
            reader.ReadImageInformation()
        except RuntimeError:
            raise UnreadableError(
                "it is damaged, or not the MetaImage that its name says"
            ) from None
        rank, self._channels = reader.GetDimension(), reader.GetNumberOfComponents()
        self._is_colour = self._channels == 3 and reader.GetPixelID() == sitk.sitkVectorUInt8
        size: list[int] = [*reader.GetSize(), 1, 1]
        x, y, z, *others = size
        steps = (np.reshape(reader.GetDirection(), (rank, rank)) * reader.GetSpacing()).T
        value_bytes = sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
        self.header = VolumeHeader(
            (x, y, z),
            math.prod(others) * (1 if self._is_colour else self._channels),
            value_bytes * (self._channels if self._is_colour else 1),
            steps_in_3d(steps),
            np.array([*reader.GetOrigin(), 0, 0][:3]),
        )

    def voxels(self) -> Array:
        self._verify_streams()
        try:
            values = sitk.GetArrayFromImage(self._reader.Execute())
        except RuntimeError:
            raise UnreadableError(CUT_SHORT) from None
        if self._is_colour:
            values = luminance(values)
        elif self._channels > 1:
            values = np.moveaxis(values, -1, 0)
        return values.reshape(self.header.shape)

    def _verify_streams(self) -> None:
        """ITK passes on whatever a damaged stream expands to."""
        with open(self._path, "rb") as file:
            text = file.read(HEADER_BYTES)
        last_field = DATA_FILE.search(text)
        end = last_field.end() if last_field else 0
        if not re.search(rb"(?m)^\s*CompressedData\s*[=:]\s*[Tt1]", text[:end]):
            return
        skipped = re.search(rb"(?m)^\s*HeaderSize\s*[=:]\s*([1-9]\d*)", text[:end])
        parts = [(name, 0) for name in data_files(self._path, text)] or [(self._path, end)]
        length = 0
        for name, start in parts:
            with open(name, "rb") as file:
                file.seek(int(skipped[1]) if skipped else start)
                length += expanded_length(file, "deflate")
        if length < self.header.length:
            raise UnreadableError(CUT_SHORT)
