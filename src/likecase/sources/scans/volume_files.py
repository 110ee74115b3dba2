"""A volume file of any format → its header and voxels, decoded in a worker process."""

import os
import threading
from functools import lru_cache

import numpy as np

from likecase import limits
from likecase.arrays import Array
from likecase.errors import UnreadableError
from likecase.sources.entry import stamp_of
from likecase.sources.formats import checked_format, is_volume, may_be_stack
from likecase.sources.isolation import isolated
from likecase.sources.scans.animations import Animation
from likecase.sources.scans.arranging import narrowest
from likecase.sources.scans.detached import files_of
from likecase.sources.scans.header import VolumeFile, VolumeHeader

_decoding = threading.Lock()


def stored_header(path: str) -> VolumeHeader:
    return isolated(_header, os.path.abspath(path))


def stored_volumes(path: str) -> tuple[list[Array], VolumeHeader]:
    """Each volume as z × y × x, in the file's own sense of those, and as int16 or float32."""
    return isolated(_volumes, os.path.abspath(path), seconds=limits.VOLUME_SECONDS)


def one_of_volumes(path: str, index: int) -> tuple[Array, VolumeHeader]:
    """One volume of a 4D file. The last such file is kept, so it is decoded once for them all."""
    with _decoding:
        volumes, header = _last_file(path, tuple(map(stamp_of, files_of(path))))
    if index >= len(volumes):
        raise UnreadableError(f"it has no volume {index}: its volumes are 0 to {len(volumes) - 1}")
    return volumes[index], header


@lru_cache(maxsize=1)
def _last_file(path: str, stamps: tuple[str, ...]) -> tuple[list[Array], VolumeHeader]:
    return stored_volumes(path)


def _header(path: str) -> VolumeHeader:
    return _open(path).header


def _volumes(path: str) -> tuple[list[Array], VolumeHeader]:
    file = _open(path)
    try:
        values = file.voxels()
    except FileNotFoundError as error:
        name = os.path.basename(error.filename)
        raise UnreadableError(f"its voxels are in {name}, which is missing") from None
    return [np.require(narrowest(one), None, ["C", "W"]) for one in values], file.header


def _open(path: str) -> VolumeFile:
    """Each format's library is imported only for its own files."""
    name = path.lower()
    if not is_volume(path):
        format = checked_format(path)
        if format == "picture" and may_be_stack(path):
            return Animation(path)
        if format != "tiff":
            raise UnreadableError("it is not a NIfTI, Analyze, NRRD, MetaImage or TIFF volume")
        from likecase.sources.scans.tiff import TiffStack

        return TiffStack(path)
    if not os.path.isfile(path):
        raise UnreadableError("there is no such file")
    open(path, "rb").close()  # So that a lack of permission is not taken for damage.
    if name.endswith((".nrrd", ".nhdr")):
        from likecase.sources.scans.nrrd import NrrdFile

        return NrrdFile(path)
    if name.endswith((".mha", ".mhd")):
        from likecase.sources.scans.metaimage import MetaImageFile

        return MetaImageFile(path)
    from likecase.sources.scans.nifti import NiftiFile

    return NiftiFile(path)
