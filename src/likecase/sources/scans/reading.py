"""Volume files and masks → volumes with their lesions.

pydicom is imported only when a DICOM file is met, and SimpleITK only in a worker process.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from likecase import limits
from likecase.arrays import Array
from likecase.cases.annotation import Annotation
from likecase.cases.volume import Lesion, Volume
from likecase.errors import UnreadableError
from likecase.sources.failures import explained
from likecase.sources.scans.arranging import arranged, triple
from likecase.sources.scans.grids import Grid
from likecase.sources.scans.itk import is_volume, stored_grid, stored_volume
from likecase.sources.scans.lesions import boxed, masked, paint, pointed, slice_place

if TYPE_CHECKING:
    from pydicom import Dataset


def read_volume_file(
    path: str, annotation: Annotation | None = None, slice: int | None = None
) -> Volume:
    """A NIfTI, NRRD or MetaImage file of two or three dimensions."""
    voxels, grid = stored_volume(path)
    axis = grid.slice_axis()
    lesion = locate_lesion(annotation, slice, grid, axis, path) if annotation else None
    stored = Volume(voxels, triple(grid.spacing), _is_hounsfield(voxels), grid.numbers, lesion)
    return arranged(stored, grid, axis)


def check_annotation(
    path: str, annotation: Annotation | None, slice: int | None, name: str
) -> None:
    """Raise UsageError for a box, point or slice that the headers show to be outside the scan."""
    grid = stored_grid(path)
    axis = grid.slice_axis()
    if annotation:
        locate_lesion(annotation, slice, grid, axis, name)
    else:
        slice_place(slice, grid, axis, name)


def values_in_mask(path: str) -> list[int]:
    """Each label value, segment or closed ROI, but for empty ones and the body's outline."""
    with explained():
        if not is_volume(path):
            from likecase.sources.dicom.segmentations import lesion_numbers

            return lesion_numbers(_opened(path))
        labels, _ = stored_volume(path)
        values = np.unique(labels[labels != 0])
    if len(values) > limits.LESIONS or (values < 0).any() or (values % 1).any():
        raise UnreadableError(
            f"it is no mask, which has up to {limits.LESIONS:,} positive whole numbers on a "
            "background of 0; threshold it, or check that it is not the scan itself"
        )
    return [int(value) for value in values]


def referenced_series(path: str) -> str | None:
    """The UID of the series that a SEG or RTSTRUCT was drawn on. None for other masks."""
    if is_volume(path):
        return None
    from likecase.sources.dicom.segmentations import series_of

    with explained():
        return series_of(_opened(path))


def _is_hounsfield(voxels: Array) -> bool:
    """Whether there is air or lung, and next to nothing that a CT could not hold."""
    sample = voxels.flat[:: voxels.size // 100_000 + 1]
    real = sample[sample > -1990]  # Below lies the padding outside the scanner's circle.
    return bool(real.size and voxels.min() < -300 and np.mean(abs(real - 1400.0) > 2650) < 0.05)


def locate_lesion(
    annotation: Annotation, slice: int | None, grid: Grid, axis: int, name: str
) -> Lesion:
    """Where on `grid` an annotation lies. `slice` counts along `axis`."""
    if region := annotation.region:
        return boxed(region, slice, grid, axis, name)
    if not (path := annotation.mask):
        return pointed(annotation, grid, name)
    mask, number = np.zeros(grid.shape, bool), annotation.mask_value or 0
    try:
        with explained():
            if is_volume(path):
                labels, own = stored_volume(path)
                paint(mask, grid, labels == number, own)
            else:
                from likecase.sources.dicom.segmentations import draw

                draw(mask, grid, _opened(path), number)
            return masked(mask, grid)
    except UnreadableError as error:
        raise UnreadableError(f"the mask {path} cannot mark {name}: {error}") from None


def _opened(path: str) -> Dataset:
    from likecase.sources.dicom.files import open_dicom

    return open_dicom(path)
