"""NIfTI, NRRD and MetaImage files, in the order in which they store their voxels."""

# mypy: allow-untyped-calls

import math
import os
from contextlib import suppress

import numpy as np

from likecase.arrays import Array
from likecase.sources.isolation import isolated
from likecase.sources.scans.arranging import narrowest
from likecase.sources.scans.grids import Grid
from likecase.sources.scans.itk import _check_whole, is_volume, read_volume
from likecase.sources.tones import check_size

SECONDS = 180


def stored_volume(path: str) -> tuple[Array, Grid]:
    """Voxels as z × y × x, in the file's own sense of those."""
    return isolated(_stored_volume, os.path.abspath(path), seconds=SECONDS)


def looks_like_hounsfield(voxels: Array) -> bool:
    """Whether there is air or lung, and next to nothing that a CT could not hold."""
    sample = voxels.flat[:: voxels.size // 100_000 + 1]
    real = sample[sample > -1990]  # Below lies the padding outside the scanner's circle.
    return bool(real.size and voxels.min() < -300 and np.mean(abs(real - 1400.0) > 2650) < 0.05)


def _stored_volume(path: str) -> tuple[Array, Grid]:
    import SimpleITK as sitk

    reader = sitk.ImageFileReader()
    reader.SetFileName(path)
    size: tuple[int, ...] = ()
    with suppress(RuntimeError):  # `read_volume` will give the cause.
        if is_volume(path) and os.path.isfile(path):
            reader.ReadImageInformation()
            size = (*reader.GetSize(), 1, 1)
    flat = 1 in size[:3] and math.prod(size[3:]) * reader.GetNumberOfComponents() == 1
    volume = None if flat else read_volume(path)
    known, given = min(reader.GetDimension(), 3), reader.GetDimension()
    direction, spacing, origin = np.eye(3), np.ones(3), np.zeros(3)
    direction[:known, :known] = np.reshape(reader.GetDirection(), (given, given))[:known, :known]
    spacing[:known], origin[:known] = reader.GetSpacing()[:known], reader.GetOrigin()[:known]
    shape = size[2], size[1], size[0]
    if volume is None:
        check_size(max(shape), math.prod(shape) // max(shape))
        if reader.HasMetaDataKey("vox_offset"):
            start, bits = (float(reader.GetMetaData(key)) for key in ("vox_offset", "bitpix"))
            _check_whole(path, start + math.prod(shape) * bits / 8)
        voxels = sitk.GetArrayFromImage(reader.Execute()).reshape(shape)
    else:
        # Slice numbers and points are given in the file's own axes, so its turn to LPS is undone.
        turn = direction.T @ np.reshape(volume.GetDirection(), (3, 3))
        order = np.abs(turn).argmax(axis=1)
        voxels = sitk.GetArrayFromImage(volume).T.transpose(order)
        voxels = np.flip(voxels, tuple(np.flatnonzero(turn[range(3), order] < 0))).T
        del volume
    steps = (direction * spacing).T[::-1]
    origins = origin + np.arange(shape[0])[:, None] * steps[0]
    return narrowest(voxels), Grid(origins, steps, shape, tuple(range(shape[0])))
