"""Series, volume files and masks → volumes with their lesions.

pydicom is imported only when a DICOM file is met, and SimpleITK only in a worker process.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from likecase import limits
from likecase.arrays import Array
from likecase.cases.annotation import Annotation
from likecase.cases.volume import Lesion, Volume
from likecase.errors import NotACaseError, UnreadableError
from likecase.sources.archives import archive_of, member_bytes
from likecase.sources.dicom.series import HeaderSummary, Series
from likecase.sources.dicom.stacking import lone_frame
from likecase.sources.failures import explained
from likecase.sources.formats import DICOM_ENDINGS
from likecase.sources.scans.arranging import arranged, triple
from likecase.sources.scans.grids import Grid
from likecase.sources.scans.itk import is_volume, stored_grid, stored_volume
from likecase.sources.scans.lesions import boxed, masked, paint, pointed, slice_place
from likecase.sources.windowing import check_size

if TYPE_CHECKING:
    from pydicom import Dataset


def glance(path: str) -> HeaderSummary:
    """Look at the header of a DICOM file, or of any zip member. Raises UnreadableError."""
    with explained():
        if archive_of(path):
            _check_member(path)
        from likecase.sources.dicom import files as dicom
        from likecase.sources.dicom.header import summarise

        dataset = dicom.open_dicom(path, defer_bytes=2**14)
        dicom.refuse_if_no_case(dataset)
        dicom.refuse_if_no_image(dataset)
        return summarise(dataset)


def read_series(
    series: Series,
    annotation: Annotation | None = None,
    slice: int | None = None,
    *,
    dataset: Dataset | None = None,
) -> Volume:
    """Raises UnreadableError naming the slice or mask at fault, or UsageError for a bad mark."""
    from likecase.sources.dicom.voxels import stacked

    check_size(*series.shape[::-1], len(series.frames))
    grid = Grid.of(series)
    axis = _series_axis(grid, annotation)
    lesion = _lesion(annotation, slice, grid, axis, series.path) if annotation else None
    return arranged(stacked(series, grid, lesion, dataset), grid, axis)


def read_slice(
    image: str | Dataset, frame: int | None = None, *, annotation: Annotation | None = None
) -> Volume:
    """One frame of a DICOM image, by default the middle one, as a volume of one slice."""
    from likecase.sources.dicom import files as dicom
    from likecase.sources.dicom.header import summarise

    name = image if isinstance(image, str) else "the image"
    with explained():
        dataset = _opened(image) if isinstance(image, str) else dicom.with_transfer_syntax(image)
        dicom.refuse_if_no_image(dataset)
        file = summarise(dataset)
        series = lone_frame(name, file, dicom.chosen_frame(len(file.planes), frame))
        return read_series(series, annotation, dataset=dataset)


def read_volume_file(
    path: str, annotation: Annotation | None = None, slice: int | None = None
) -> Volume:
    """A NIfTI, NRRD or MetaImage file of two or three dimensions."""
    voxels, grid = stored_volume(path)
    axis = grid.slice_axis()
    lesion = _lesion(annotation, slice, grid, axis, path) if annotation else None
    stored = Volume(voxels, triple(grid.spacing), _is_hounsfield(voxels), grid.numbers, lesion)
    return arranged(stored, grid, axis)


def check_annotation(
    source: Series | str, annotation: Annotation | None, slice: int | None, name: str
) -> None:
    """Raise UsageError for a box, point or slice that the headers show to be outside the scan."""
    grid = stored_grid(source) if isinstance(source, str) else Grid.of(source)
    axis = grid.slice_axis() if isinstance(source, str) else _series_axis(grid, annotation)
    if annotation:
        _lesion(annotation, slice, grid, axis, name)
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


def _series_axis(grid: Grid, annotation: Annotation | None) -> int:
    """A region is drawn on an image as the scanner made it."""
    return 0 if annotation and annotation.region else grid.slice_axis()


def _lesion(annotation: Annotation, slice: int | None, grid: Grid, axis: int, name: str) -> Lesion:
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


def _check_member(member: str) -> None:
    if member.lower().endswith(".zip"):
        raise UnreadableError("it is a zip file in a zip file; unzip the outer one")
    start = member_bytes(member, 132)
    marked = start[128:] == b"DICM" or start[:2] in (b"\x02\0", b"\x08\0")
    if not (marked or member.lower().endswith(DICOM_ENDINGS)):
        raise NotACaseError("non-DICOM file in an archive")
