"""A DICOM header → the numbers and UIDs by which files are grouped."""

import hashlib
import math
import os
import re
from typing import Any

from pydicom import Dataset, uid
from pydicom.datadict import tag_for_keyword
from pydicom.multival import MultiValue

from likecase import limits
from likecase.errors import UnreadableError
from likecase.sources.dicom.codecs import check_syntax
from likecase.sources.dicom.display import for_frame
from likecase.sources.dicom.series import Glance, Numbers, Plane
from likecase.sources.tones import check_size

SECTIONAL = ("CT", "MR", "PT", "NM")
CLOCKS = ("TriggerTime", "AcquisitionNumber", "AcquisitionTime", "InstanceNumber")


def glance_at(dataset: Dataset) -> Glance:
    frames, rows, columns = checked_shape(dataset)
    # A radiograph or an ultrasound still may state a position, but is no slice of anything.
    placed = frames > 1 or dataset.get("Modality") in SECTIONAL
    planes = (plane_of(dataset, frame) for frame in range(frames))
    return Glance(
        uid_of(dataset, "SOPInstanceUID"),
        uid_of(dataset, "SeriesInstanceUID"),
        uid_of(dataset, "StudyInstanceUID"),
        uid_of(dataset, "FrameOfReferenceUID"),
        (rows, columns),
        tuple(plane if placed else plane._replace(position=()) for plane in planes),
    )


def checked_shape(dataset: Dataset) -> tuple[int, int, int]:
    """Frames, rows and columns, if the file can hold that many and they can be decoded."""
    frames, rows, columns = int(dataset.get("NumberOfFrames") or 1), dataset.Rows, dataset.Columns
    if not 0 < frames * rows * columns <= limits.VOXELS or frames > 100_000:
        raise UnreadableError(
            f"it claims {columns}×{rows}×{frames} voxels, and a scan may have from 1 to "
            f"{limits.VOXELS:,}; export it again, or a part of it"
        )
    check_size(columns, rows)
    syntax = dataset.file_meta.TransferSyntaxUID
    check_syntax(syntax)
    pixels: Any = dataset.get_item("PixelData", keep_deferred=True)
    if pixels is not None and not syntax.is_encapsulated:
        held = pixels.length if pixels.value is None else len(pixels.value)
        if pixels.value is None and syntax != uid.DeflatedExplicitVRLittleEndian:
            held = min(held, os.path.getsize(dataset.filename) - pixels.value_tell)
        if 8 * held < frames * rows * columns * dataset.BitsAllocated:
            raise UnreadableError(
                "it is cut short, or its header is wrong; copy or export it again"
            )
    return frames, rows, columns


def plane_of(dataset: Dataset, frame: int) -> Plane:
    enhanced = any(f"{kind}FunctionalGroupsSequence" in dataset for kind in ("PerFrame", "Shared"))

    def stated(group: str, tag: str, count: int = 1) -> Numbers:
        return _numbers(for_frame(dataset, frame, group) if enhanced else dataset, tag, count)

    position = stated("PlanePosition", "ImagePositionPatient", 3)
    if not position and (location := _numbers(dataset, "SliceLocation")):
        position = (0.0, 0.0, *location)
        orientation: Numbers = ()
    else:
        orientation = stated("PlaneOrientation", "ImageOrientationPatient", 6)
    if orientation and not _is_orthonormal(orientation):
        orientation = ()
    pixel = stated("PixelMeasures", "PixelSpacing", 2) or (1.0, 1.0)
    spacing = (*(stated("PixelMeasures", "SliceThickness") or (1.0,)), *pixel)
    echo = (
        (stated("MREcho", "EffectiveEchoTime") if enhanced else ())
        or _numbers(dataset, "EchoTime")
        or _numbers(dataset, "EchoNumbers")
    )
    index = stated("FrameContent", f"TemporalPosition{'Index' if enhanced else 'Identifier'}")
    clocks = [(_numbers(dataset, tag) or (0.0,))[0] for tag in CLOCKS]
    return Plane(
        position,
        orientation,
        tuple(length if 1e-4 < length < 1e4 else 1.0 for length in spacing),
        round(echo[0], 1) if echo else 0.0,
        (*(index or (0.0,)), *clocks),
    )


def uid_of(dataset: Dataset, tag: str) -> str:
    """A hash in place of one that is no UID, and so might be a name."""
    text = _unparsed(dataset, tag)
    return text if re.fullmatch(r"[\d.]*", text) else hashlib.sha256(text.encode()).hexdigest()[:32]


def _is_orthonormal(cosines: Numbers) -> bool:
    across, down = cosines[:3], cosines[3:]
    errors = (math.hypot(*across) - 1, math.hypot(*down) - 1, math.dist(across, down) - 2**0.5)
    return max(map(abs, errors)) < 0.05


def _numbers(dataset: Dataset, tag: str, count: int = 1) -> Numbers:
    """Empty unless there are that many, and all are sound."""
    try:
        numbers = tuple(map(float, _unparsed(dataset, tag).split("\\")))
    except ValueError:
        return ()
    return numbers if len(numbers) == count and all(abs(n) < 1e9 for n in numbers) else ()


def _unparsed(dataset: Dataset, tag: str) -> str:
    """A value as text. Having pydicom convert and validate it takes ten times as long."""
    element = dataset.get_item(tag_for_keyword(tag) or 0)
    if element is None:
        return ""
    binary = tag in ("EffectiveEchoTime", "TemporalPositionIndex")
    value = dataset.get(tag) if binary else element.value
    if isinstance(value, bytes):
        return value.decode("latin-1").strip(" \0")
    if isinstance(value, MultiValue):
        return "\\".join(map(str, value))
    return "" if value is None else str(value)
