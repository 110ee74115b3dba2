"""Tell the DICOM files that can be read as cases from the others."""

import re

from pydicom import Dataset, uid

from likecase.errors import NotACaseError, UnreadableError
from likecase.sources.dicom.burned_in import is_placed, is_secondary_capture
from likecase.sources.dicom.display import is_grey
from likecase.sources.dicom.parsing import sop_class_of, text_of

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


def refuse_if_no_case(dataset: Dataset) -> None:
    """Raise NotACaseError for images that may be searched for, but that no collection holds."""
    kind, modality = text_of(dataset, "ImageType"), text_of(dataset, "Modality")
    description = text_of(dataset, "SeriesDescription")
    is_capture = is_secondary_capture(dataset) or "SCREEN" in kind
    page = f"{kind} {description if is_capture else ''}"
    if DOSE_PAGE.search(page):
        raise NotACaseError("dose report")
    if PATIENT_PAGE.search(page) or modality == "DOC":
        raise NotACaseError("patient-information page")
    if LOCALIZER.search(f"{kind} {description if modality in ('CT', 'MR') else ''}"):
        raise NotACaseError("localizer")


def refuse_if_no_image(dataset: Dataset) -> None:
    """Raise NotACaseError for other objects, and UnreadableError for images that are not read."""
    if kind := NOT_IMAGES.get(text_of(dataset, "Modality")):
        raise NotACaseError(kind)
    sop_class = sop_class_of(dataset)
    if sop_class == uid.VLWholeSlideMicroscopyImageStorage or _is_tiled(dataset):
        raise UnreadableError(
            "it is a whole-slide image, which is not supported; export a picture from it"
        )
    if any(tag in dataset for tag in PIXEL_TAGS):
        return
    if sop_class == uid.MediaStorageDirectoryStorage:
        raise NotACaseError("DICOMDIR")
    if not sop_class or "Image Storage" in uid.UID(sop_class).name:
        raise UnreadableError("it has no pixel data; the file may be cut short")
    raise NotACaseError("non-image DICOM file")


def is_cross_section(dataset: Dataset) -> bool:
    """Whether it is a grey slice that knows its place, and so could be part of a series."""
    is_sectional = text_of(dataset, "Modality") in ("CT", "MR", "PT")
    return is_sectional and is_placed(dataset) and is_grey(dataset)


def _is_tiled(dataset: Dataset) -> bool:
    return bool(text_of(dataset, "TotalPixelMatrixRows"))
