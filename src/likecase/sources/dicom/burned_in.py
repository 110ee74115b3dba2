"""Whether a DICOM image may show text, such as the patient's name, and where it cannot."""

import re

import numpy as np
from pydicom import Dataset, uid

from likecase.arrays import BoolArray
from likecase.sources.dicom.parsing import items_of, numbers_of, sop_class_of, text_of

SCREEN_TYPE = re.compile(r"SCREEN(?!ING)|SNAPSHOT|REPORT|DOCUMENT|VXTL STATE")
"""What makers add to the ImageType of a saved screen or page."""
SCANNED_DOCUMENT = "SD"
NOT_CAPTURED = ("", "DI", "SYN")
"""Values of ConversionType (PS3.3 C.8.6.1) that do not mean a screen, video, film or paper."""
CAPTURING_MODALITIES = ("OT", "SC", "HC", "DOC", "ES")
ULTRASOUND = ("US", "IVUS")
TWO_DIMENSIONAL = 1
CORNERS = ("MinX0", "MinY0", "MaxX1", "MaxY1")


def may_show_text(dataset: Dataset) -> bool:
    """Judged by coded attributes alone, since descriptions come in any language.

    A saved screen or a scanned page always may. Any other capture may unless it is flagged free
    of text, and so may an ultrasound that cannot be cropped to its scan.
    """
    flag = text_of(dataset, "BurnedInAnnotation").upper()
    image_type = text_of(dataset, "ImageType").upper()
    conversion = text_of(dataset, "ConversionType").upper()
    if SCREEN_TYPE.search(image_type) or conversion == SCANNED_DOCUMENT:
        return True
    if flag:
        return flag != "NO"
    modality = text_of(dataset, "Modality")
    return (
        is_secondary_capture(dataset)
        or conversion not in NOT_CAPTURED
        or modality in CAPTURING_MODALITIES
        or (modality in ULTRASOUND and scan_regions(dataset) is None)
        # Scanners also store their pages as CT or MR images, which then lie nowhere in the patient.
        or ("SECONDARY" in image_type and modality in ("CT", "MR", "PT") and not is_placed(dataset))
    )


def is_secondary_capture(dataset: Dataset) -> bool:
    return f"{sop_class_of(dataset)}.".startswith(f"{uid.SecondaryCaptureImageStorage}.")


def is_placed(dataset: Dataset) -> bool:
    """Whether the image says where it lies in the patient."""
    position = text_of(dataset, "ImagePositionPatient")
    return bool(position) or "PerFrameFunctionalGroupsSequence" in dataset


def scan_regions(dataset: Dataset) -> BoolArray | None:
    """True in an ultrasound's declared regions, or None if it has none. The rest holds text."""
    declared = items_of(dataset, "SequenceOfUltrasoundRegions")
    if not declared:
        return None
    scans = [item for item in declared if item.get("RegionSpatialFormat") == TWO_DIMENSIONAL]
    inside = np.zeros((dataset.Rows, dataset.Columns), bool)
    for item in scans or declared:
        corners = [int(n) for name in CORNERS for n in numbers_of(item, f"RegionLocation{name}")]
        if len(corners) == len(CORNERS):
            left, top, right, bottom = corners
            inside[top : bottom + 1, left : right + 1] = True
    return inside if inside.any() else None
