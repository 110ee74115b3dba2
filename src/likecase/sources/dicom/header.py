"""A DICOM header → the summary by which files are grouped, and the tags that a case keeps."""

import hashlib
import re

from pydicom import Dataset, uid

from likecase.sources.dicom.burned_in import may_show_text
from likecase.sources.dicom.codecs import checked_syntax
from likecase.sources.dicom.display import is_grey, rescaling
from likecase.sources.dicom.frames import StoredFrames, pixel_element
from likecase.sources.dicom.identity import identity_tags
from likecase.sources.dicom.parsing import for_frame, items_of, number_of, text_of
from likecase.sources.dicom.planes import PlaneReader
from likecase.sources.dicom.series import HeaderSummary, Layout, Plane, hashed_uid
from likecase.sources.entry import stamp_of

SECTIONAL = ("CT", "MR", "PT", "NM")
BITS = ("BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", "SamplesPerPixel")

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
KEPT_OF_FRAMES = {
    "laterality": ("FrameAnatomy", "FrameLaterality"),
    "pixel_spacing": ("PixelMeasures", "PixelSpacing"),
    "slice_thickness": ("PixelMeasures", "SliceThickness"),
}
"""The functional groups in which an enhanced image has the same facts."""
BREAST_VIEWS = {
    "CC": ("399162004", "R-10242"),
    "MLO": ("399368009", "R-10226"),
    "ML": ("399260004", "R-10224"),
    "LM": ("399352003", "R-10228"),
    "XCCL": ("399192008", "R-1024A"),
    "XCCM": ("399101009", "R-1024B"),
}
"""Their codes in SNOMED CT and in SNOMED RT (PS3.16 CID 4014)."""


def summarise(frames: StoredFrames) -> HeaderSummary:
    dataset, planes = frames.dataset, _planes(frames)
    is_plain_slice = len(planes) == 1 and planes[0].position and not frames.mosaic
    return HeaderSummary(
        instance=uid_of(dataset, "SOPInstanceUID"),
        series=uid_of(dataset, "SeriesInstanceUID"),
        study=uid_of(dataset, "StudyInstanceUID"),
        space=hashed_uid(text_of(dataset, "FrameOfReferenceUID")),
        shape=frames.shape,
        planes=planes,
        layout=_layout(dataset) if is_plain_slice else None,
        concatenation=uid_of(dataset, "ConcatenationUID"),
        as_stored=_is_mammogram(dataset),
    )


def kept_header(dataset: Dataset, frame: int = 0) -> dict[str, str]:
    """All that a case keeps of a header. `burned_in` is YES for any image that may show text."""
    header = identity_tags(dataset) | {name: text_of(dataset, tag) for name, tag in KEPT.items()}
    for name, (group, tag) in KEPT_OF_FRAMES.items():
        header[name] = header[name] or text_of(for_frame(dataset, frame, group), tag)
    header["laterality"] = header["laterality"] or text_of(dataset, "Laterality")
    header["view"] = header["view"] or _coded_view(dataset)
    if may_show_text(dataset):
        header["burned_in"] = "YES"
    return header


def uid_of(dataset: Dataset, tag: str) -> str:
    """A UID, or a hash in place of a value that is no UID and so might be a name."""
    text = text_of(dataset, tag)
    return text if re.fullmatch(r"[\d.]*", text) else hashlib.sha256(text.encode()).hexdigest()[:32]


def _planes(frames: StoredFrames) -> tuple[Plane, ...]:
    dataset = frames.dataset
    reader = PlaneReader(dataset)
    if frames.mosaic:
        return frames.mosaic.planes(dataset, reader.plane(0))
    planes = tuple(map(reader.plane, range(frames.count)))
    # A radiograph or an ultrasound still may state a position, but is no slice of anything.
    if len(planes) == 1 and text_of(dataset, "Modality") not in SECTIONAL:
        return (planes[0]._replace(position=()),)
    # Tomosynthesis may follow the cone of the beam, with finer pixels in each slice.
    if _is_mammogram(dataset):
        return tuple(plane._replace(spacing=planes[0].spacing) for plane in planes)
    return planes


def _is_mammogram(dataset: Dataset) -> bool:
    return text_of(dataset, "Modality") == "MG"


def _coded_view(dataset: Dataset) -> str:
    codes = {text_of(view, "CodeValue") for view in items_of(dataset, "ViewCodeSequence")}
    return next((name for name, known in BREAST_VIEWS.items() if codes.intersection(known)), "")


def _layout(dataset: Dataset) -> Layout | None:
    """Where to read the usual slice without parsing it: 16 grey bits, uncompressed, in a file."""
    pixels = pixel_element(dataset)
    allocated, bits, high, signed, samples = (int(number_of(dataset, tag)) for tag in BITS)
    is_usual = (
        (allocated, samples, high) == (16, 1, bits - 1)
        and (pixels is not None and pixels.value is None and bits <= 16 and signed <= 1)
        and checked_syntax(dataset) in (uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian)
        and is_grey(dataset)
        and not may_show_text(dataset)
    )
    if not is_usual or not isinstance(line := rescaling(dataset, 0), tuple):
        return None
    return stamp_of(dataset.filename), pixels.value_tell, "<i2" if signed else "<u2", bits, *line
