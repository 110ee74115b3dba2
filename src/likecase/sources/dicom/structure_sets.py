"""The closed contours of a DICOM RTSTRUCT, filled on a scan's slices."""

from collections.abc import Iterator

import numpy as np
from pydicom import Dataset

from likecase import limits
from likecase.arrays import Array, BoolArray
from likecase.errors import UnreadableError
from likecase.sources.dicom.parsing import items_of, number_of, text_of
from likecase.sources.dicom.references import check_same_scan
from likecase.sources.scans.grids import Grid

ON_A_SLICE = 0.25
"""How far from a slice its contour may lie, in slices."""


def closed_contours(dataset: Dataset) -> Iterator[tuple[int, str]]:
    """The ROI's number and the points, as text, of each closed contour."""
    for roi in items_of(dataset, "ROIContourSequence"):
        for contour in items_of(roi, "ContourSequence"):
            points = text_of(contour, "ContourData")
            if (count := points.count("\\") // 3 + 1) > limits.CONTOUR_POINTS:
                raise UnreadableError(
                    f"a contour has more than {limits.CONTOUR_POINTS:,} points; export it as a SEG"
                )
            if count > 2 and text_of(contour, "ContourGeometricType").startswith("CLOSED"):
                yield int(roi.ReferencedROINumber), points


def draw_roi(mask: BoolArray, grid: Grid, dataset: Dataset, number: float) -> None:
    """Add one ROI to `mask`, which lies on `grid`."""
    check_same_scan(dataset, _frames_of_reference(dataset, number), grid)
    listed = (points.split("\\") for roi, points in closed_contours(dataset) if roi == number)
    contours = [grid.indices(np.array(points, float).reshape(-1, 3)) for points in listed]
    usable = [contour for contour in contours if _lies_on_a_slice(contour, grid)]
    # A few may belong to slices that are missing from the series.
    if len(usable) < 0.75 * len(contours) or not grid.placed:
        raise UnreadableError(
            "its contours do not lie on the scan's slices; give it with the series it refers to"
        )
    depths = np.array([contour[0, 0] for contour in usable])
    for contour, depth in zip(usable, depths, strict=True):
        # A contour within another is a hole, so one of a nearby plane would cancel a slice's own.
        if abs(depth - round(depth)) < np.abs(depths - round(depth)).min() + 0.01:
            mask[round(depth)] ^= _filled(contour[:, 1:], *grid.shape[1:])


def _frames_of_reference(dataset: Dataset, number: float) -> set[str]:
    """The ROI's own (PS3.3 C.8.8.5), or else all that the structure set lists."""
    for roi in items_of(dataset, "StructureSetROISequence"):
        if number_of(roi, "ROINumber") == number and (
            own := text_of(roi, "ReferencedFrameOfReferenceUID")
        ):
            return {own}
    listing = (dataset, *items_of(dataset, "ReferencedFrameOfReferenceSequence"))
    return {text_of(item, "FrameOfReferenceUID") for item in listing}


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
