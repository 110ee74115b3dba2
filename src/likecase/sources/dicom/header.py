"""A DICOM header → the numbers and UIDs by which files are grouped."""

import hashlib
import math
import os
import re
from typing import Any

import numpy as np
from pydicom import Dataset, uid

from likecase.errors import UnreadableError
from likecase.sources.dicom.codecs import checked_syntax
from likecase.sources.dicom.display import is_grey, rescaling
from likecase.sources.dicom.parsing import CUT_SHORT, for_frame, number_of, numbers_of, text_of
from likecase.sources.dicom.series import HeaderSummary, Layout, Numbers, Plane
from likecase.sources.entry import stamp_of
from likecase.sources.windowing import check_size

SECTIONAL = ("CT", "MR", "PT", "NM")
CLOCKS = ("TriggerTime", "AcquisitionNumber", "AcquisitionTime", "InstanceNumber")
UIDS = ("SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID")
BITS = ("BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", "SamplesPerPixel")


def summarise(dataset: Dataset) -> HeaderSummary:
    frames, rows, columns = checked_shape(dataset)
    planes = tuple(plane_of(dataset, frame) for frame in range(frames))
    # A radiograph or an ultrasound still may state a position, but is no slice of anything.
    if frames == 1 and text_of(dataset, "Modality") not in SECTIONAL:
        planes = (planes[0]._replace(position=()),)
    instance, series, study = (uid_of(dataset, tag) for tag in UIDS)
    layout = _layout(dataset) if frames == 1 and planes[0].position else None
    return HeaderSummary(
        instance, series, study, space_of(dataset), (rows, columns), planes, layout
    )


def checked_shape(dataset: Dataset) -> tuple[int, int, int]:
    """Frames, rows and columns, if the file can hold that many and they can be decoded."""
    rows, columns = int(number_of(dataset, "Rows")), int(number_of(dataset, "Columns"))
    frames = int(text_of(dataset, "NumberOfFrames") or 1) or 1
    # A SEG repeats the scan's slices for each segment, and is read a frame at a time.
    check_size(columns, rows, frames, held_whole="SegmentSequence" not in dataset)
    syntax, pixels = checked_syntax(dataset), _pixel_element(dataset)
    if pixels is not None and syntax in uid.UncompressedTransferSyntaxes:
        held = len(pixels.value or b"")
        if pixels.value is None:
            held = min(pixels.length, os.path.getsize(dataset.filename) - pixels.value_tell)
        if 8 * held < frames * rows * columns * number_of(dataset, "BitsAllocated"):
            raise UnreadableError(CUT_SHORT)
    return frames, rows, columns


def plane_of(dataset: Dataset, frame: int) -> Plane:
    enhanced = any(f"{kind}FunctionalGroupsSequence" in dataset for kind in ("PerFrame", "Shared"))
    is_spect = "RECON TOMO" in text_of(dataset, "ImageType")
    detectors = is_spect and dataset.get("DetectorInformationSequence")

    def stated(group: str, tag: str, count: int = 1) -> Numbers:
        tags = detectors[0] if detectors and group.startswith("Plane") else dataset
        return numbers_of(for_frame(dataset, frame, group) if enhanced else tags, tag, count)

    position = stated("PlanePosition", "ImagePositionPatient", 3)
    orientation = stated("PlaneOrientation", "ImageOrientationPatient", 6)
    if orientation and not _is_orthonormal(orientation):
        orientation = ()
    if not position and (location := numbers_of(dataset, "SliceLocation")):
        position, orientation = (0.0, 0.0, *location), ()
    elif detectors and position and orientation:  # Of the first frame (PS3.3 C.8.4.15).
        depth = frame * number_of(dataset, "SpacingBetweenSlices")
        position = tuple((position + depth * np.cross(orientation[:3], orientation[3:])).tolist())
    pixel = stated("PixelMeasures", "PixelSpacing", 2) or (1.0, 1.0)
    spacing = (*(stated("PixelMeasures", "SliceThickness") or (1.0,)), *pixel)
    echo = (
        stated("MREcho", "EffectiveEchoTime" if enhanced else "EchoTime")
        or numbers_of(dataset, "EchoNumbers")
        or (0.0,)
    )
    index = stated("FrameContent", f"TemporalPosition{'Index' if enhanced else 'Identifier'}")
    return Plane(
        position,
        orientation,
        tuple(length if 1e-4 < length < 1e4 else 1.0 for length in spacing),
        round(echo[0], 1),
        (*(index or (0.0,)), *(number_of(dataset, tag) for tag in CLOCKS)),
    )


def uid_of(dataset: Dataset, tag: str) -> str:
    """A hash in place of one that is no UID, and so might be a name."""
    text = text_of(dataset, tag)
    return text if re.fullmatch(r"[\d.]*", text) else hashlib.sha256(text.encode()).hexdigest()[:32]


def space_of(dataset: Dataset) -> str:
    """A hash of the frame of reference, since a cluster's workers are sent it."""
    text = text_of(dataset, "FrameOfReferenceUID")
    return text and hashlib.sha256(text.encode()).hexdigest()[:16]


def _layout(dataset: Dataset) -> Layout | None:
    """For the usual slice: 16 grey bits, uncompressed, that still lie in their file."""
    pixels = _pixel_element(dataset)
    allocated, bits, high, signed, samples = (int(number_of(dataset, tag)) for tag in BITS)
    is_usual = (
        (allocated, samples, high) == (16, 1, bits - 1)
        and (pixels is not None and pixels.value is None and bits <= 16 and signed <= 1)
        and checked_syntax(dataset) in (uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian)
        and is_grey(dataset)
        and text_of(dataset, "BurnedInAnnotation").upper() != "YES"
    )
    if not is_usual or not isinstance(line := rescaling(dataset, 0), tuple):
        return None
    return stamp_of(dataset.filename), pixels.value_tell, "<i2" if signed else "<u2", bits, *line


def _pixel_element(dataset: Dataset) -> Any:
    return dataset.get_item(0x7FE00010, keep_deferred=True)


def _is_orthonormal(cosines: Numbers) -> bool:
    across, down = cosines[:3], cosines[3:]
    errors = (math.hypot(*across) - 1, math.hypot(*down) - 1, math.dist(across, down) - 2**0.5)
    return max(map(abs, errors)) < 0.05
