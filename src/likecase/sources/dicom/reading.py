"""DICOM files → header summaries, and series → volumes with their lesions.

pydicom is imported only when a file has to be opened, so a rescan of known files is spared it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from likecase.cases.annotation import Annotation
from likecase.cases.picture import Item
from likecase.cases.scan import Scan
from likecase.cases.volume import Volume
from likecase.errors import NotACaseError, UnreadableError
from likecase.sources.archives import archive_of, member_bytes
from likecase.sources.dicom.series import HeaderSummary, Series
from likecase.sources.dicom.stacking import lone_frame
from likecase.sources.failures import explained
from likecase.sources.formats import DICOM_ENDINGS
from likecase.sources.scans.arranging import arranged
from likecase.sources.scans.grids import Grid
from likecase.sources.scans.lesions import slice_place
from likecase.sources.scans.reading import locate_lesion
from likecase.sources.windowing import check_size

if TYPE_CHECKING:
    from pydicom import Dataset


def read_header(path: str) -> HeaderSummary:
    """Summarise the header of a DICOM file, or of any zip member. Raises UnreadableError."""
    with explained():
        if archive_of(path):
            _check_member(path)
        from likecase.sources.dicom import files
        from likecase.sources.dicom.header import summarise

        dataset = files.open_dicom(path, defer_bytes=2**14)
        files.refuse_if_no_case(dataset)
        files.refuse_if_no_image(dataset)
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
    axis = _slice_axis(grid, annotation)
    lesion = locate_lesion(annotation, slice, grid, axis, series.path) if annotation else None
    return arranged(stacked(series, grid, lesion, dataset), grid, axis)


def read_image(
    image: str | Dataset, frame: int | None, annotation: Annotation | None, *, as_case: bool
) -> Item:
    """One frame of a DICOM image: a Scan if it is a cross-section or has a mask, else a Picture."""
    from likecase.sources.dicom import files
    from likecase.sources.dicom.header import checked_shape

    dataset = files.open_dicom(image) if isinstance(image, str) else image
    if as_case:
        files.refuse_if_no_case(dataset)
    files.refuse_if_no_image(dataset)
    checked_shape(files.with_transfer_syntax(dataset))
    region = annotation.region if annotation else None
    if annotation and not region:
        return Scan(read_slice(dataset, frame, annotation=annotation))
    picture = files.dicom_picture(dataset, frame, region)
    if not files.is_cross_section(dataset):
        return picture
    return Scan(read_slice(dataset, frame, annotation=annotation), picture)


def frame_size(image: str | Dataset) -> tuple[int, int]:
    """The width and height of a frame, in stored pixels."""
    from likecase.sources.dicom import files

    dataset = files.open_dicom(image) if isinstance(image, str) else image
    return dataset.Columns, dataset.Rows


def read_slice(
    image: str | Dataset, frame: int | None = None, *, annotation: Annotation | None = None
) -> Volume:
    """One frame of a DICOM image, by default the middle one, as a volume of one slice."""
    from likecase.sources.dicom import files
    from likecase.sources.dicom.header import summarise

    name = image if isinstance(image, str) else "the image"
    with explained():
        dataset = files.open_dicom(image) if isinstance(image, str) else image
        dataset = files.with_transfer_syntax(dataset)
        files.refuse_if_no_image(dataset)
        file = summarise(dataset)
        series = lone_frame(name, file, files.chosen_frame(len(file.planes), frame))
        return read_series(series, annotation, dataset=dataset)


def check_series_annotation(
    series: Series, annotation: Annotation | None, slice: int | None, name: str
) -> None:
    """Raise UsageError for a box, point or slice that the headers show to be outside the series."""
    grid = Grid.of(series)
    axis = _slice_axis(grid, annotation)
    if annotation:
        locate_lesion(annotation, slice, grid, axis, name)
    else:
        slice_place(slice, grid, axis, name)


def _slice_axis(grid: Grid, annotation: Annotation | None) -> int:
    """A region is drawn on an image as the scanner made it."""
    return 0 if annotation and annotation.region else grid.slice_axis()


def _check_member(member: str) -> None:
    if member.lower().endswith(".zip"):
        raise UnreadableError("it is a zip file in a zip file; unzip the outer one")
    start = member_bytes(member, 132)
    marked = start[128:] == b"DICM" or start[:2] in (b"\x02\0", b"\x08\0")
    if not (marked or member.lower().endswith(DICOM_ENDINGS)):
        raise NotACaseError("non-DICOM file in an archive")
