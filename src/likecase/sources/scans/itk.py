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
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from likecase import limits
from likecase.errors import UnreadableError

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


def read_volume(path: str) -> Image:
    """With its axes in the order LPS, however they are stored. Raises UnreadableError."""
    import SimpleITK as sitk

    stored = read_stored(path)
    if stored.GetDimension() < 3 or min(stored.GetSize()) < 2:
        raise UnreadableError("it is a single slice, where a volume is expected")
    with _explained():
        volume: Image = sitk.DICOMOrient(stored, "LPS")
    return volume


def read_stored(path: str) -> Image:
    """In two or three dimensions, with the file's own axes. Raises UnreadableError."""
    if path.lower().endswith(".nii.gz") and os.path.isfile(path) and os.path.exists(path[:-3]):
        # ITK would take the header from this file and the voxels from its unzipped namesake.
        with tempfile.TemporaryDirectory() as folder:
            return read_stored(shutil.copy(path, folder))
    reader = read_header(path)
    size, header = reader.GetSize(), reader.GetMetaData
    with _explained():
        if path.lower().endswith((".nii", ".nii.gz")):
            _check_whole(
                path, float(header("vox_offset")) + math.prod(size) * int(header("bitpix")) / 8
            )
        stored: Image = reader.Execute()
        return stored[..., 0] if len(size) > 3 else stored


def read_header(path: str) -> ImageFileReader:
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
    with _explained():
        reader.ReadImageInformation()
    size = reader.GetSize()
    if math.prod(size) * reader.GetNumberOfComponents() > limits.VOXELS:
        raise UnreadableError(
            f"it has more than {limits.VOXELS:,} voxels; export it again, or a part of it"
        )
    if (frames := math.prod(size[3:]) * reader.GetNumberOfComponents()) > 1:
        raise UnreadableError(f"it has {frames} frames or channels; average them or pick one")
    return reader


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # ITK's message starts with the place in its own source.
        cause = re.sub(r".*(ERROR|\(0x\w+\)): ", "", " ".join(str(error).split()))
        raise UnreadableError(f"it is damaged ({cause[:160]})") from None


def _check_whole(path: str, length: float) -> None:
    """ITK fills the rest of a NIfTI file that is cut short without a word."""
    with open(path, "rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    try:
        with gzip.open(path) if zipped else open(path, "rb") as stream:
            stream.seek(int(length) - 1)
            whole = bool(stream.read(1))
    except (EOFError, OSError, zlib.error):
        whole = False
    if not whole:
        raise UnreadableError("it is damaged or cut short; copy it again")
