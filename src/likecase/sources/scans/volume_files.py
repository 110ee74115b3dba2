"""NIfTI, NRRD and MetaImage files, in the order in which they store their voxels."""

# mypy: allow-untyped-calls

import math
import os

import numpy as np

from likecase.arrays import Array
from likecase.sources.isolation import isolated
from likecase.sources.scans.arranging import narrowest
from likecase.sources.scans.grids import Grid
from likecase.sources.scans.itk import read_header, read_stored
from likecase.sources.tones import check_size

SECONDS = 180


def stored_volume(path: str) -> tuple[Array, Grid]:
    """Voxels as z × y × x, in the file's own sense of those."""
    return isolated(_stored_volume, os.path.abspath(path), seconds=SECONDS)


def stored_grid(path: str) -> Grid:
    """From the header alone."""
    return isolated(_stored_grid, os.path.abspath(path), seconds=SECONDS)


def looks_like_hounsfield(voxels: Array) -> bool:
    """Whether there is air or lung, and next to nothing that a CT could not hold."""
    sample = voxels.flat[:: voxels.size // 100_000 + 1]
    real = sample[sample > -1990]  # Below lies the padding outside the scanner's circle.
    return bool(real.size and voxels.min() < -300 and np.mean(abs(real - 1400.0) > 2650) < 0.05)


def _stored_volume(path: str) -> tuple[Array, Grid]:
    import SimpleITK as sitk

    grid, image = _stored_grid(path), read_stored(path)
    return narrowest(sitk.GetArrayFromImage(image).reshape(grid.shape)), grid


def _stored_grid(path: str) -> Grid:
    reader = read_header(path)
    size = (*reader.GetSize(), 1, 1)
    shape = size[2], size[1], size[0]
    if 1 in shape:
        check_size(max(shape), math.prod(shape) // max(shape))
    known, given = min(reader.GetDimension(), 3), reader.GetDimension()
    direction, spacing, origin = np.eye(3), np.ones(3), np.zeros(3)
    direction[:known, :known] = np.reshape(reader.GetDirection(), (given, given))[:known, :known]
    spacing[:known], origin[:known] = reader.GetSpacing()[:known], reader.GetOrigin()[:known]
    steps = (direction * spacing).T[::-1]
    origins = origin + np.arange(shape[0])[:, None] * steps[0]
    return Grid(origins, steps, shape, tuple(range(shape[0])))
