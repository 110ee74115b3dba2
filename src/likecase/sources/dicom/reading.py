"""DICOM files → header summaries, and series → volumes with their lesions.

pydicom is imported only when a file has to be opened, so a rescan of known files is spared it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from likecase.cases.annotation import Annotation
from likecase.cases.picture import Item
from likecase.cases.scan import Scan
from likecase.cases.volume import Volume
from likecase.sources.dicom.series import HeaderSummary, Series, Still, hashed_uid
from likecase.sources.dicom.stacking import lone_frame
from likecase.sources.failures import explained
from likecase.sources.scans.arranging import arranged
from likecase.sources.scans.grids import Grid
from likecase.sources.scans.lesions import slice_place
from likecase.sources.scans.reading import locate_lesion
from likecase.sources.windowing import check_size

if TYPE_CHECKING:
    from pydicom import Dataset

    from likecase.sources.dicom.frames import StoredFrames


def read_header(path: str) -> HeaderSummary:
    """Summarise the header of a DICOM file. Raises UnreadableError."""
    with explained():
        from likecase.sources.dicom.header import summarise

        return summarise(_frames(path, as_case=True, defer_bytes=2**14))


def read_series(
    series: Series,
    annotation: Annotation | None = None,
    slice: int | None = None,
    *,
    dataset: Dataset | None = None,
    as_acquired: bool = False,
) -> Volume:
    """A series in the standard view. `dataset` is its first file, if that is open already.

    Raises UnreadableError naming the slice or mask at fault, or UsageError for a bad annotation.
    """
    from likecase.sources.dicom.references import source_images
    from likecase.sources.dicom.voxels import SeriesFiles, stacked

    check_size(*series.shape[::-1], len(series.frames))
    files = SeriesFiles(series, dataset)
    grid = replace(Grid.of(series), images=source_images(series, files.first))
    axis = 0 if as_acquired else _slice_axis(grid, annotation)
    lesion = locate_lesion(annotation, slice, grid, axis, series.path) if annotation else None
    return arranged(stacked(files, grid, lesion), grid, axis)


def read_image(
    image: str | Dataset, frame: int | None, annotation: Annotation | None, *, as_case: bool
) -> Item:
    """One frame of a DICOM image: a Scan if it is a cross-section or has a mask, else a Picture."""
    from likecase.sources.dicom.kinds import is_cross_section
    from likecase.sources.dicom.stills import still_picture

    frames = _frames(image, as_case=as_case)
    region = annotation.region if annotation else None
    if annotation and not region:
        return Scan(read_slice(frames.dataset, frame, annotation=annotation))
    picture = still_picture(frames, frames.chosen(frame), region, with_values=not as_case)
    if not is_cross_section(frames.dataset):
        return picture
    return Scan(read_slice(frames.dataset, frame, annotation=annotation), picture)


def read_slice(
    image: str | Dataset, frame: int | None = None, *, annotation: Annotation | None = None
) -> Volume:
    """One frame of a DICOM image, by default the middle one, as a volume of one slice."""
    from likecase.sources.dicom.header import summarise

    name = image if isinstance(image, str) else "the image"
    with explained():
        frames = _frames(image)
        series = lone_frame(name, summarise(frames), frames.chosen(frame))
        return read_series(series, annotation, dataset=frames.dataset)


def frame_size(image: str | Dataset) -> tuple[int, int]:
    """The width and height of a frame, in stored pixels."""
    rows, columns = _frames(image).shape
    return columns, rows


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


def drawn_on(mask: str, cases: Sequence[Series | Still]) -> list[Series | Still]:
    """The cases with an image to which a SEG or an RTSTRUCT refers."""
    from likecase.sources.dicom.files import open_dicom
    from likecase.sources.dicom.references import referenced_frames

    def frames_of(case: Series | Still) -> list[tuple[str, int]]:
        if isinstance(case, Series):
            return [(frame.instance, frame.number) for frame in case.frames]
        return [(hashed_uid(read_header(case.path).instance), case.frame or 0)]

    with explained():
        named = referenced_frames(open_dicom(mask))
    return [
        case
        for case in cases
        if any((uid, number) in named or (uid, None) in named for uid, number in frames_of(case))
    ]


def _frames(
    image: str | Dataset, *, as_case: bool = False, defer_bytes: int = 2**20
) -> StoredFrames:
    """Open a file or take a dataset, and refuse it if it is no image or, `as_case`, no case."""
    from likecase.sources.dicom.files import open_dicom, with_transfer_syntax
    from likecase.sources.dicom.frames import StoredFrames
    from likecase.sources.dicom.kinds import refuse_if_no_case, refuse_if_no_image

    if isinstance(image, str):
        dataset = open_dicom(image, defer_bytes=defer_bytes)
    else:
        dataset = with_transfer_syntax(image)
    if as_case:
        refuse_if_no_case(dataset)
    refuse_if_no_image(dataset)
    return StoredFrames(dataset)


def _slice_axis(grid: Grid, annotation: Annotation | None) -> int:
    """A region is drawn on an image as the scanner made it."""
    return 0 if annotation and annotation.region else grid.slice_axis()
