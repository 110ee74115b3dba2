"""The lesions that a DICOM SEG or RTSTRUCT outlines. Their names are free text, and stay here."""

import re
from collections.abc import Iterator

import numpy as np
from pydicom import Dataset

from likecase import limits
from likecase.arrays import Array, BoolArray
from likecase.errors import UnreadableError
from likecase.sources.dicom.codecs import stored_pixels
from likecase.sources.dicom.header import checked_shape, plane_of, space_of, uid_of
from likecase.sources.dicom.parsing import for_frame, text_of
from likecase.sources.dicom.series import Frame, Series
from likecase.sources.scans.grids import Grid
from likecase.sources.scans.lesions import paint

BODY = re.compile(
    r"(body|external|skin|patient|couch|table)([ _-]*(outline|contour|surface))?", re.I
)
NO_LESIONS = ("EXTERNAL", "SUPPORT", "FIXATION", "BOLUS")
ON_A_SLICE = 0.25


def lesion_numbers(dataset: Dataset) -> list[int]:
    """The segment or ROI numbers that mark something other than the body or the couch."""
    if _is_segmentation(dataset):
        drawn = {int(n) for _, labels in _frames(dataset) for n in np.unique(labels[labels > 0])}
        others = {s.SegmentNumber for s in dataset.SegmentSequence if _is_body(s, "SegmentLabel")}
        others.add(dataset.get("PixelPaddingValue"))  # A label map's background.
        return sorted(drawn - others)
    others = {roi.ROINumber for roi in dataset.StructureSetROISequence if _is_body(roi, "ROIName")}
    for seen in dataset.get("RTROIObservationsSequence") or ():
        if seen.get("RTROIInterpretedType") in NO_LESIONS:
            others.add(seen.ReferencedROINumber)
    drawn = {number for number, _ in _contours(dataset)}
    return sorted(drawn - others)


def series_of(dataset: Dataset) -> str | None:
    listed = list(dataset.get("ReferencedSeriesSequence") or ()) or [
        series
        for space in dataset.get("ReferencedFrameOfReferenceSequence") or ()
        for study in space.get("RTReferencedStudySequence") or ()
        for series in study.get("RTReferencedSeriesSequence") or ()
    ]
    return next(filter(None, (uid_of(series, "SeriesInstanceUID") for series in listed)), None)


def draw(mask: BoolArray, grid: Grid, dataset: Dataset, number: float) -> None:
    """Add a segment or an ROI."""
    referring = (dataset, *(dataset.get("ReferencedFrameOfReferenceSequence") or ()))
    spaces = set(map(space_of, referring)) - {""}
    if grid.space and spaces and grid.space not in spaces:
        raise UnreadableError("it was drawn on another scan; give it with the series it refers to")
    if _is_segmentation(dataset):
        for frame, labels in _frames(dataset, number):
            if (part := labels == number).any():
                position, orientation, spacing, _, _ = plane_of(dataset, frame)
                frames = (Frame("", 0, position),)
                own = Series("", "", "", labels.shape, orientation, spacing, frames)
                paint(mask, grid, part[None], Grid.of(own))
        return
    listed = (points.split("\\") for roi, points in _contours(dataset) if roi == number)
    contours = [grid.indices(np.array(points, float).reshape(-1, 3)) for points in listed]
    usable = [contour for contour in contours if _lies_on_a_slice(contour, grid)]
    # A few may belong to slices that are missing from the series.
    if len(usable) < 0.75 * len(contours):
        raise UnreadableError(
            "its contours do not lie on the scan's slices; give it with the series it refers to"
        )
    depths = np.array([contour[0, 0] for contour in usable])
    for contour, depth in zip(usable, depths, strict=True):
        # A contour within another is a hole, so one of a nearby plane would cancel a slice's own.
        if abs(depth - round(depth)) < np.abs(depths - round(depth)).min() + 0.01:
            mask[round(depth)] ^= _filled(contour[:, 1:], *grid.shape[1:])


def _is_segmentation(dataset: Dataset) -> bool:
    if "SegmentSequence" not in dataset and "StructureSetROISequence" not in dataset:
        raise UnreadableError(
            "it is no mask; give a DICOM SEG or RTSTRUCT, or a NIfTI, NRRD or MetaImage file"
        )
    if len(dataset.get("SegmentSequence") or dataset.StructureSetROISequence) > limits.LESIONS:
        raise UnreadableError(f"it has more than {limits.LESIONS:,} structures; export fewer")
    return "SegmentSequence" in dataset


def _is_body(item: Dataset, name: str) -> bool:
    return bool(BODY.fullmatch(str(item.get(name, "")).strip()))


def _frames(dataset: Dataset, only: float | None = None) -> Iterator[tuple[int, Array]]:
    """Each frame as a picture of segment numbers."""
    half = (dataset.get("MaximumFractionalValue") or 1) / 2
    for frame in range(checked_shape(dataset)[0]):
        if dataset.get("SegmentationType") == "LABELMAP":
            yield frame, stored_pixels(dataset, frame)
            continue
        number = for_frame(dataset, frame, "SegmentIdentification").ReferencedSegmentNumber
        if only in (None, number):
            yield frame, (stored_pixels(dataset, frame) >= half) * np.uint16(number)


def _contours(dataset: Dataset) -> Iterator[tuple[int, str]]:
    """The ROI's number and the points, as text, of each closed one."""
    for roi in dataset.get("ROIContourSequence") or ():
        for contour in roi.get("ContourSequence") or ():
            points = text_of(contour, "ContourData")
            if (count := points.count("\\") // 3 + 1) > limits.CONTOUR_POINTS:
                raise UnreadableError(
                    f"a contour has more than {limits.CONTOUR_POINTS:,} points; export it as a SEG"
                )
            if count > 2 and text_of(contour, "ContourGeometricType").startswith("CLOSED"):
                yield int(roi.ReferencedROINumber), points


def _lies_on_a_slice(contour: Array, grid: Grid) -> bool:
    level = np.abs(contour[:, 0] - round(contour[0, 0])).max() <= ON_A_SLICE
    return bool(level) and grid.holds(contour.mean(axis=0))


def _filled(polygon: Array, rows: int, columns: int) -> BoolArray:
    """The pixels whose centres have an odd number of edges to their left."""
    (y0, x0), (y1, x1) = polygon.T, np.roll(polygon, 1, axis=0).T
    heights = np.arange(rows)[:, None]
    row, edge = np.nonzero((y0 <= heights) != (y1 <= heights))
    x = x0[edge] + (row - y0[edge]) / (y1 - y0)[edge] * (x1 - x0)[edge]
    crossings = np.zeros((rows, columns + 1), bool)
    np.logical_xor.at(crossings, (row, np.clip(np.ceil(x), 0, columns).astype(int)), True)
    return np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
