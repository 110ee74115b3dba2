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

from likecase import limits
from likecase.errors import UnreadableError

if TYPE_CHECKING:
    from SimpleITK import Image

VOLUME_ENDINGS = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd")


def is_volume(path: str) -> bool:
    return path.lower().endswith(VOLUME_ENDINGS)


def read_volume(path: str) -> Image:
    """With its axes in the order LPS, however they are stored. Raises UnreadableError."""
    import SimpleITK as sitk

    if not os.path.isfile(path):
        raise UnreadableError("there is no such file")
    if not is_volume(path):
        raise UnreadableError("it is not named as a NIfTI, NRRD or MetaImage volume")
    if not os.access(path, os.R_OK):
        raise UnreadableError("it cannot be opened (Permission denied)")
    if path.lower().endswith(".nii.gz") and os.path.exists(path[:-3]):
        # ITK would take the header from this file and the voxels from its unzipped namesake.
        with tempfile.TemporaryDirectory() as folder:
            return read_volume(shutil.copy(path, folder))
    reader = sitk.ImageFileReader()
    reader.SetFileName(path)
    try:
        reader.ReadImageInformation()
        size = reader.GetSize()
        if math.prod(size) * reader.GetNumberOfComponents() > limits.VOXELS:
            raise UnreadableError(f"it has more than {limits.VOXELS:,} voxels")
        if len(size) < 3 or min(size[:3]) < 2:
            raise UnreadableError("it is a single slice, where a volume is expected")
        if (frames := math.prod(size[3:]) * reader.GetNumberOfComponents()) > 1:
            raise UnreadableError(f"it has {frames} frames or channels; average them or pick one")
        if path.lower().endswith((".nii", ".nii.gz")):
            header = reader.GetMetaData
            _check_whole(
                path, float(header("vox_offset")) + math.prod(size) * int(header("bitpix")) / 8
            )
        stored = reader.Execute()
        volume: Image = sitk.DICOMOrient(stored[..., 0] if len(size) > 3 else stored, "LPS")
    except RuntimeError as error:
        # ITK's message starts with the place in its own source.
        cause = re.sub(r".*(ERROR|\(0x\w+\)): ", "", " ".join(str(error).split()))
        raise UnreadableError(f"it is damaged ({cause[:160]})") from None
    return volume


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
