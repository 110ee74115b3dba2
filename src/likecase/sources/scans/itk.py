"""NIfTI, NRRD and MetaImage files, as volumes that know their place in space."""

# mypy: allow-untyped-calls

from __future__ import annotations

import gzip
import math
import os
import re
import shutil
import tempfile
import zlib
from typing import TYPE_CHECKING

import numpy as np

from likecase import limits
from likecase.arrays import Array
from likecase.errors import UnreadableError
from likecase.sources.isolation import isolated
from likecase.sources.scans.arranging import narrowest
from likecase.sources.scans.grids import Grid
from likecase.sources.windowing import check_size

if TYPE_CHECKING:
    from SimpleITK import Image, ImageFileReader

VOLUME_ENDINGS = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd")


def is_volume(path: str) -> bool:
    return path.lower().endswith(VOLUME_ENDINGS)


def files_of(path: str) -> list[str]:
    """A volume file and, if it is a detached header, the file that holds its voxels."""
    if not path.lower().endswith((".nhdr", ".mhd")) or not os.path.isfile(path):
        return [path]
    with open(path, "rb") as file:
        named = re.findall(rb"(?im)^(?:ElementDataFile\s*=|data ?file:)(.+)", file.read(2**16))
    data = (os.path.join(os.path.dirname(path), os.fsdecode(name.strip())) for name in named)
    return [path, *filter(os.path.isfile, data)]


def stored_volume(path: str) -> tuple[Array, Grid]:
    """Voxels as z × y × x, in the file's own sense of those."""
    return isolated(_voxels, os.path.abspath(path), seconds=limits.VOLUME_SECONDS)


def stored_grid(path: str) -> Grid:
    """From the header alone."""
    return isolated(_grid, os.path.abspath(path))


def read_volume(path: str) -> Image:
    """With its axes in the order LPS, however they are stored. Raises UnreadableError."""
    import SimpleITK as sitk

    stored = _image(path)
    if stored.GetDimension() < 3 or min(stored.GetSize()) < 2:
        raise UnreadableError("it is a single slice, where a volume is expected")
    try:
        volume: Image = sitk.DICOMOrient(stored, "LPS")
    except RuntimeError:
        raise UnreadableError("its orientation is damaged; export it again") from None
    return volume


def _voxels(path: str) -> tuple[Array, Grid]:
    import SimpleITK as sitk

    grid = _grid(path)
    return narrowest(sitk.GetArrayFromImage(_image(path)).reshape(grid.shape)), grid


def _grid(path: str) -> Grid:
    reader = _header(path)
    columns, rows, count = [*reader.GetSize(), 1, 1][:3]
    known, given = min(reader.GetDimension(), 3), reader.GetDimension()
    direction, spacing, origin = np.eye(3), np.ones(3), np.zeros(3)
    direction[:known, :known] = np.reshape(reader.GetDirection(), (given, given))[:known, :known]
    spacing[:known], origin[:known] = reader.GetSpacing()[:known], reader.GetOrigin()[:known]
    steps = (direction * spacing).T[::-1]
    origins = origin + np.arange(count)[:, None] * steps[0]
    return Grid(origins, steps, (count, rows, columns), tuple(range(count)))


def _image(path: str) -> Image:
    """In two or three dimensions, with the file's own axes."""
    if path.lower().endswith(".nii.gz") and os.path.isfile(path) and os.path.exists(path[:-3]):
        # ITK would take the header from this file and the voxels from its unzipped namesake.
        with tempfile.TemporaryDirectory() as folder:
            return _image(shutil.copy(path, folder))
    reader = _header(path)
    try:
        if path.lower().endswith((".nii", ".nii.gz")):
            _reach_last_voxel(path, reader)
        stored: Image = reader.Execute()
    except (RuntimeError, EOFError, OSError, zlib.error):
        raise UnreadableError("it is damaged or cut short; copy it again") from None
    return stored[..., 0] if reader.GetDimension() > 3 else stored


def _header(path: str) -> ImageFileReader:
    """Raises UnreadableError for what is too large, or has several values a voxel."""
    import SimpleITK as sitk

    if not os.path.isfile(path):
        raise UnreadableError("there is no such file")
    if not is_volume(path):
        raise UnreadableError("it is not named as a NIfTI, NRRD or MetaImage volume")
    if not os.access(path, os.R_OK):
        raise UnreadableError("it cannot be opened (Permission denied)")
    reader = sitk.ImageFileReader()
    reader.SetFileName(path)
    try:
        reader.ReadImageInformation()
    except RuntimeError as error:
        # ITK's message starts with the place in its own source.
        cause = re.sub(r".*(ERROR|\(0x\w+\)): ", "", " ".join(str(error).split()))
        raise UnreadableError(f"it is damaged ({cause[:160]})") from None
    spacing, origin = reader.GetSpacing()[:3], reader.GetOrigin()[:3]
    if not all(1e-7 < abs(n) < 1e7 for n in spacing) or not all(abs(n) < 1e8 for n in origin):
        raise UnreadableError("its spacing or position is absurd; export it again")
    size = reader.GetSize()
    check_size(*size[:3])
    if (frames := math.prod(size[3:]) * reader.GetNumberOfComponents()) > 1:
        raise UnreadableError(f"it has {frames} frames or channels; average them or pick one")
    each = sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
    if math.prod(size) * each > limits.FILE_BYTES:
        raise UnreadableError(
            f"its voxels take more than {limits.FILE_BYTES >> 30} GiB; save them in 16 or 32 bits"
        )
    return reader


def _reach_last_voxel(path: str, reader: ImageFileReader) -> None:
    """ITK fills the rest of a NIfTI file that is cut short without a word."""
    length = math.prod(reader.GetSize()) * int(reader.GetMetaData("bitpix")) // 8
    with open(path, "rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        stream.seek(int(float(reader.GetMetaData("vox_offset"))) + length - 1)
        if not stream.read(1):
            raise EOFError
