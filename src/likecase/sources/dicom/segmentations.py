"""The lesions that a DICOM SEG or RTSTRUCT marks. Their names are free text, and stay here."""

import re
from collections.abc import Iterator

import numpy as np
from pydicom import Dataset

from likecase import limits
from likecase.arrays import Array, BoolArray
from likecase.errors import UnreadableError
from likecase.sources.dicom.frames import StoredFrames
from likecase.sources.dicom.parsing import for_frame, items_of, number_of, text_of
from likecase.sources.dicom.planes import PlaneReader
from likecase.sources.dicom.references import (
    ANOTHER_SCAN,
    check_same_scan,
    referenced_places,
    referenced_series,
)
from likecase.sources.dicom.series import Frame, Series
from likecase.sources.dicom.structure_sets import closed_contours, draw_roi
from likecase.sources.scans.grids import Grid
from likecase.sources.scans.lesions import paint

BODY = re.compile(
    r"(body|external|skin|patient|couch|table)([ _-]*(outline|contour|surface))?", re.I
)
NO_LESIONS = ("EXTERNAL", "SUPPORT", "FIXATION", "BOLUS")


def lesion_numbers(dataset: Dataset) -> list[int]:
    """The segment or ROI numbers that mark something other than the body or the couch."""
    if _is_segmentation(dataset):
        drawn = {int(n) for _, labels in _frames(dataset) for n in np.unique(labels[labels > 0])}
        others = {s.SegmentNumber for s in dataset.SegmentSequence if _is_body(s, "SegmentLabel")}
        others.add(dataset.get("PixelPaddingValue"))  # A label map's background.
        return sorted(drawn - others)
    rois = items_of(dataset, "StructureSetROISequence")
    others = {roi.ROINumber for roi in rois if _is_body(roi, "ROIName")}
    for observation in items_of(dataset, "RTROIObservationsSequence"):
        if observation.get("RTROIInterpretedType") in NO_LESIONS:
            others.add(observation.ReferencedROINumber)
    drawn = {number for number, _ in closed_contours(dataset)}
    return sorted(drawn - others)


def series_of(dataset: Dataset) -> str | None:
    """The UID of the first series that a mask refers to."""
    return next(iter(referenced_series(dataset)), None)


def draw(mask: BoolArray, grid: Grid, dataset: Dataset, number: float) -> None:
    """Add a segment or an ROI to `mask`, which lies on `grid`."""
    (_draw_segment if _is_segmentation(dataset) else draw_roi)(mask, grid, dataset, number)


def _draw_segment(mask: BoolArray, grid: Grid, dataset: Dataset, number: float) -> None:
    """Place each frame by its position or, where either has none, by the image it refers to."""
    check_same_scan(dataset, {text_of(dataset, "FrameOfReferenceUID")}, grid)
    planes, is_elsewhere = PlaneReader(dataset), False
    for frame, labels in _frames(dataset, number):
        if not (part := labels == number).any():
            continue
        position, orientation = planes.place(frame)
        if position and orientation and grid.placed:
            frames = (Frame("", 0, position),)
            own = Series("", "", "", labels.shape, orientation, planes.spacing(frame), frames)
            paint(mask, grid, part[None], Grid.of(own))
            continue
        places = _places(dataset, frame, grid)
        if places and part.shape != grid.shape[1:]:
            sizes = ("×".join(map(str, shape[::-1])) for shape in (part.shape, grid.shape[1:]))
            raise UnreadableError("it is {} pixels and the image {}; resample it".format(*sizes))
        is_elsewhere |= not places
        for place in places:
            mask[place] |= part
    if is_elsewhere and not mask.any():
        raise UnreadableError(ANOTHER_SCAN.replace("another scan", "another image or frame"))


def _places(dataset: Dataset, frame: int, grid: Grid) -> list[int]:
    """The slices of `grid` that a frame marks, where no position tells."""
    places = referenced_places(dataset, frame, grid.images) if grid.images else None
    if places is None and grid.shape[0] > 1:
        raise UnreadableError(
            "neither a position nor a reference says which slice it marks; "
            "give it with the DICOM image it was drawn on"
        )
    return [0] if places is None else places


def _is_segmentation(dataset: Dataset) -> bool:
    """True for a SEG and False for an RTSTRUCT. Raises UnreadableError for anything else."""
    if "SegmentSequence" not in dataset and "StructureSetROISequence" not in dataset:
        raise UnreadableError(
            "it is no mask; give a DICOM SEG or RTSTRUCT, or a NIfTI, NRRD or MetaImage file"
        )
    listed = items_of(dataset, "SegmentSequence") or items_of(dataset, "StructureSetROISequence")
    if len(listed) > limits.LESIONS:
        raise UnreadableError(f"it has more than {limits.LESIONS:,} structures; export fewer")
    return "SegmentSequence" in dataset


def _is_body(item: Dataset, name: str) -> bool:
    return bool(BODY.fullmatch(text_of(item, name)))


def _frames(dataset: Dataset, only: float | None = None) -> Iterator[tuple[int, Array]]:
    """Each frame's number, and the frame as a picture of segment numbers."""
    if "PixelData" not in dataset:
        raise UnreadableError("it has no pixels, as a surface SEG has none; export it as voxels")
    frames, half = StoredFrames(dataset), (number_of(dataset, "MaximumFractionalValue") or 1) / 2
    for frame in range(frames.count):
        if text_of(dataset, "SegmentationType") == "LABELMAP":
            yield frame, frames[frame]
            continue
        number = for_frame(dataset, frame, "SegmentIdentification").ReferencedSegmentNumber
        if only in (None, number):
            yield frame, (frames[frame] >= half) * np.uint16(number)
