"""Volume files and masks → volumes with their lesions.

pydicom is imported only when a DICOM mask is met.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from likecase.cases.annotation import Annotation
from likecase.cases.volume import Lesion, Volume
from likecase.errors import UnreadableError
from likecase.sources.failures import explained
from likecase.sources.formats import is_tiff, is_volume
from likecase.sources.scans.arranging import arranged, triple
from likecase.sources.scans.grids import Grid
from likecase.sources.scans.hounsfield import is_hounsfield
from likecase.sources.scans.lesions import boxed, masked, pointed, slice_place
from likecase.sources.scans.masks import label_values, paint_label
from likecase.sources.scans.volume_files import one_of_volumes, stored_header, stored_volumes

if TYPE_CHECKING:
    from pydicom import Dataset


VOLUME_INDEX = "volume_index"
"""The column that tells the volumes of a 4D file apart, counting from 0."""


def read_volume_file(
    path: str,
    annotation: Annotation | None = None,
    slice: int | None = None,
    index: int | None = None,
) -> Volume:
    """A volume file or TIFF stack. `index` picks one volume of a 4D file, and is needed there."""
    if index is None:
        (voxels, *others), header = stored_volumes(path)
        if others:
            raise UnreadableError(f"it now holds {header.volumes} volumes; index it again")
    else:
        voxels, header = one_of_volumes(path, index)
        if annotation and annotation.mask:
            _refuse_timed_mask(annotation.mask, header.volumes)
    grid = header.grid()
    axis = grid.slice_axis()
    lesion = locate_lesion(annotation, slice, grid, axis, path) if annotation else None
    columns = {} if index is None else {VOLUME_INDEX: str(index)}
    spacing, hounsfield = triple(grid.spacing), is_hounsfield(voxels)
    return arranged(Volume(voxels, spacing, hounsfield, grid.numbers, lesion, columns), grid, axis)


def check_annotation(
    path: str, annotation: Annotation | None, slice: int | None, name: str
) -> None:
    """Raise UsageError for a box, point or slice that the headers show to be outside the scan."""
    grid = stored_header(path).grid()
    axis = grid.slice_axis()
    if annotation:
        locate_lesion(annotation, slice, grid, axis, name)
    else:
        slice_place(slice, grid, axis, name)


def values_in_mask(path: str) -> list[int]:
    """Each label value, segment or closed ROI, but for empty ones and the body's outline."""
    with explained():
        if _is_volume_mask(path):
            return label_values(path)
        from likecase.sources.dicom.segmentations import lesion_numbers

        return lesion_numbers(_opened(path))


def referenced_series(path: str) -> str | None:
    """The UID of the series that a SEG or RTSTRUCT was drawn on. None for other masks."""
    if _is_volume_mask(path):
        return None
    from likecase.sources.dicom.segmentations import series_of

    with explained():
        return series_of(_opened(path))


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
            if _is_volume_mask(path):
                paint_label(mask, grid, path, number)
            else:
                from likecase.sources.dicom.segmentations import draw

                draw(mask, grid, _opened(path), number)
            return masked(mask, grid)
    except UnreadableError as error:
        raise UnreadableError(f"the mask {path} cannot mark {name}: {error}") from None


def _refuse_timed_mask(mask: str, volumes: int) -> None:
    """A mask with a layer for each volume may mean each layer for its own volume, or for all."""
    is_layered = mask.lower().endswith(".seg.nrrd")
    if _is_volume_mask(mask) and not is_layered and stored_header(mask).volumes == volumes:
        raise UnreadableError(
            f"its mask {mask} has {volumes} volumes too; save the one that is meant as a 3D mask, "
            f"and name its volume in a column {VOLUME_INDEX}"
        )


def _is_volume_mask(path: str) -> bool:
    return is_volume(path) or is_tiff(path)


def _opened(path: str) -> Dataset:
    from likecase.sources.dicom.files import open_dicom

    return open_dicom(path)
