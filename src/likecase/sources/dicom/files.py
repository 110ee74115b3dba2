"""A DICOM image: whether it is a case, and the few tags that are kept of it."""

import re

import numpy as np
from PIL import Image
from pydicom import Dataset, uid

from likecase.arrays import ByteArray
from likecase.cases.picture import Picture
from likecase.cases.region import Region
from likecase.errors import NotACaseError, UnreadableError
from likecase.sources.dicom.display import displayed, is_grey
from likecase.sources.dicom.identity import identity_tags
from likecase.sources.dicom.parsing import open_dicom as open_dicom
from likecase.sources.dicom.parsing import text_of
from likecase.sources.dicom.parsing import with_transfer_syntax as with_transfer_syntax

# Codes and numbers only: a free-text tag, such as a description, can hold a name.
KEPT = {
    "accession": "AccessionNumber",
    "study_uid": "StudyInstanceUID",
    "series_uid": "SeriesInstanceUID",
    "burned_in": "BurnedInAnnotation",
    "modality": "Modality",
    "body_part": "BodyPartExamined",
    "view": "ViewPosition",
    "laterality": "ImageLaterality",
    "pixel_spacing": "PixelSpacing",
    "slice_thickness": "SliceThickness",
    "sop_uid": "SOPInstanceUID",
}
PIXEL_TAGS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
NOT_IMAGES = {
    "SEG": "segmentation",
    "RTDOSE": "dose grid",
    "RTSTRUCT": "structure set",
    "SR": "structured report",
}
LOCALIZER = re.compile(r"locali[sz]er|scout|topogram|surview|scanogram", re.I)
DOSE_PAGE = re.compile(r"dose[ _]*(report|info|record|summary|sheet|screen)|CT_SOM\d PROT", re.I)
PATIENT_PAGE = re.compile(
    r"(patient|exam)[ _]*(protocol|info|data|summary|sheet)|demographic|requisition|consent", re.I
)
TWO_DIMENSIONAL = 1


def refuse_if_no_case(dataset: Dataset) -> None:
    """Raise for images that may be searched for, but that a collection must not hold."""
    kind, modality = text_of(dataset, "ImageType"), text_of(dataset, "Modality")
    description = text_of(dataset, "SeriesDescription")
    captured = text_of(dataset, "SOPClassUID").startswith(uid.SecondaryCaptureImageStorage)
    page = f"{kind} {description if captured or 'SCREEN' in kind else ''}"
    if DOSE_PAGE.search(page):
        raise NotACaseError("dose report")
    if PATIENT_PAGE.search(page) or modality == "DOC":
        raise NotACaseError("patient-information page")
    if LOCALIZER.search(f"{kind} {description if modality in ('CT', 'MR') else ''}"):
        raise NotACaseError("localizer")


def dicom_picture(dataset: Dataset, frame: int | None, region: Region | None) -> Picture:
    """One frame as a viewer shows it: by default the middle one."""
    shown = chosen_frame(int(dataset.get("NumberOfFrames") or 1), frame)
    image = displayed(with_transfer_syntax(dataset), shown)
    if region:
        region.check_inside("the image", *image.size)
    return _within_scan_regions(dataset, Picture(image, region, kept_header(dataset)))


def is_cross_section(dataset: Dataset) -> bool:
    """A grey slice that knows its place, and so could be part of a series."""
    is_placed = "ImagePositionPatient" in dataset or "PerFrameFunctionalGroupsSequence" in dataset
    return is_placed and is_grey(dataset) and dataset.get("Modality") in ("CT", "MR", "PT")


def chosen_frame(frames: int, frame: int | None) -> int:
    if frame is not None and frame >= frames:
        raise UnreadableError(f"it has no slice {frame}: its slices are 0 to {frames - 1}")
    return (frames - 1) // 2 if frame is None else frame


def kept_header(dataset: Dataset) -> dict[str, str]:
    header = identity_tags(dataset) | {name: text_of(dataset, tag) for name, tag in KEPT.items()}
    # An ultrasound shows the patient's name, unless it denies that or can be cropped to its scan.
    unstated = header["modality"] in ("US", "IVUS") and header["burned_in"].upper() != "NO"
    if unstated and scan_regions(dataset) is None:
        header["burned_in"] = "YES"
    return header


def refuse_if_no_image(dataset: Dataset) -> None:
    if kind := NOT_IMAGES.get(text_of(dataset, "Modality")):
        raise NotACaseError(kind)
    if any(tag in dataset for tag in PIXEL_TAGS):
        return
    meta = getattr(dataset, "file_meta", Dataset())
    sop_class = uid.UID(dataset.get("SOPClassUID") or meta.get("MediaStorageSOPClassUID") or "")
    if sop_class == uid.MediaStorageDirectoryStorage:
        raise NotACaseError("DICOMDIR")
    if not sop_class or "Image Storage" in sop_class.name:
        raise UnreadableError("it has no pixel data; the file may be cut short")
    raise NotACaseError("non-image DICOM file")


def scan_regions(dataset: Dataset) -> ByteArray | None:
    """255 in an ultrasound's declared regions: the rest is text, the patient's name included."""
    declared = list(dataset.get("SequenceOfUltrasoundRegions") or ())
    scans = [item for item in declared if item.get("RegionSpatialFormat") == TWO_DIMENSIONAL]
    inside = np.zeros((dataset.Rows, dataset.Columns) if declared else 0, np.uint8)
    for item in scans or declared:
        rows = slice(item.RegionLocationMinY0, item.RegionLocationMaxY1 + 1)
        inside[rows, item.RegionLocationMinX0 : item.RegionLocationMaxX1 + 1] = 255
    return inside if inside.any() else None


def _within_scan_regions(dataset: Dataset, picture: Picture) -> Picture:
    if (inside := scan_regions(dataset)) is None:
        return picture
    image, lesion = picture.image, picture.region
    image = Image.composite(image, Image.new(image.mode, image.size), Image.fromarray(inside))
    if lesion:
        left, top, right, bottom = lesion.bounds
        inside[top:bottom, left:right] = 255
    bounds = Image.fromarray(inside).getbbox()
    assert bounds is not None
    if lesion:
        lesion = Region(lesion.x - bounds[0], lesion.y - bounds[1], lesion.width, lesion.height)
    image = image.crop(bounds)
    frame = (image.width, 0, bounds[0], 0, image.height, bounds[1])
    return Picture(image, lesion, picture.header, frame)
