"""Stored DICOM pixels → what a viewer shows (PS3.3 C.11 and PS3.4 N.2)."""

import math

import numpy as np
from PIL import Image
from pydicom import Dataset, uid
from pydicom.pixels import apply_color_lut

from likecase.arrays import Array, ByteArray
from likecase.errors import UnreadableError
from likecase.sources.dicom.padding import Padding, real_range
from likecase.sources.dicom.parsing import (
    for_frame,
    items_of,
    number_of,
    numbers_of,
    sop_class_of,
    text_of,
)
from likecase.sources.windowing import to_bytes, to_image, windowed

ANGIOGRAPHY_CLASSES = (
    uid.XRayAngiographicImageStorage,
    uid.XRayRadiofluoroscopicImageStorage,
    "1.2.840.10008.5.1.4.1.1.12.3",  # Bi-plane, which is retired.
)
"""Their Modality LUT leads back to the beam's intensity, and is not applied for display."""


def displayed(stored: Array, dataset: Dataset, frame: int) -> Image.Image:
    """A frame's stored pixels in eight bits, under its palette or its window."""
    if text_of(dataset, "PhotometricInterpretation") == "PALETTE COLOR":
        colours = apply_color_lut(stored, dataset)
        wide = colours.dtype.itemsize > 1 and colours.max() > 255
        return to_image((colours >> 8 if wide else colours).astype(np.uint8))
    if stored.ndim == 3:
        return to_image(stored)
    return Image.fromarray(_greys(stored, dataset, frame))


def is_grey(dataset: Dataset) -> bool:
    return text_of(dataset, "PhotometricInterpretation").startswith("MONO")


def is_inverse(dataset: Dataset) -> bool:
    """Whether the least value is shown as white."""
    # INVERSE restates MONOCHROME1; the two do not cancel.
    stated = dataset.get("PhotometricInterpretation"), dataset.get("PresentationLUTShape")
    return "MONOCHROME1" in stated or "INVERSE" in stated


def rescaling(dataset: Dataset, frame: int) -> Dataset | tuple[float, float]:
    """The modality's lookup table, or else its slope and intercept."""
    if sop_class_of(dataset) in ANGIOGRAPHY_CLASSES:
        return 1.0, 0.0
    tags = for_frame(dataset, frame, "PixelValueTransformation")
    if table := _first_table(tags, "ModalityLUTSequence"):
        return table
    return _rescale_number(tags, "RescaleSlope") or 1.0, _rescale_number(tags, "RescaleIntercept")


def rescaled(stored: Array, dataset: Dataset, frame: int) -> Array:
    """Stored values in the modality's own units, such as Hounsfield's."""
    rule = rescaling(dataset, frame)
    if isinstance(rule, tuple):
        return scaled(stored, *rule)
    return _looked_up(stored, rule, dataset)[0]


def scaled(stored: Array, slope: float, intercept: float) -> Array:
    """`stored` × `slope` + `intercept`, as int16 where that is exact and quick, else as float32."""
    if slope == 1 and not intercept:
        return stored
    if slope == 1 and intercept.is_integer() and stored.dtype.kind in "iu":
        ends = (intercept, intercept + int(stored.min()), intercept + int(stored.max()))
        if max(map(abs, ends)) < 2**15:  # As in any CT, where floats would take thrice as long.
            return stored.astype(np.int16, copy=False) + np.int16(intercept)
    return stored.astype(np.float32) * np.float32(slope) + np.float32(intercept)


def voi_greys(values: Array, dataset: Dataset, frame: int) -> ByteArray | None:
    """Rescaled values under the first VOI lookup table, or else the first window, if any."""
    tags = for_frame(dataset, frame, "FrameVOILUT")
    if table := _first_table(tags, "VOILUTSequence"):
        grey, top = _looked_up(values, table, dataset)
        return windowed(grey, 0, top)
    centre, width = number_of(tags, "WindowCenter"), number_of(tags, "WindowWidth")
    if width <= 0 or not numbers_of(tags, "WindowCenter"):
        return None
    function = tags.get("VOILUTFunction")
    if function == "SIGMOID":
        return windowed(np.tanh((values.astype(np.float32) - centre) * (2 / width)), -1, 1)
    linear = function != "LINEAR_EXACT" and width >= 1
    grey = windowed(values, centre - width / 2, centre + width / 2 - linear)
    # A window that shows nothing was left over from other data, and a reader would reset it.
    return grey if grey.min() < grey.max() else None


def _greys(stored: Array, dataset: Dataset, frame: int) -> ByteArray:
    values, inverse = rescaled(stored, dataset, frame), is_inverse(dataset)
    padding = Padding.of(dataset)
    ends = real_range(values, padding.covers(stored)) if padding else None
    grey = voi_greys(values, dataset, frame)
    if grey is None:
        grey = to_bytes(np.clip(values, *ends) if ends else values)
    grey = ~grey if inverse else grey
    if not ends:
        return grey
    is_bright_padding = values < ends[0] if inverse else values > ends[1]
    return np.where(is_bright_padding, np.uint8(0), grey)


def _rescale_number(tags: Dataset, keyword: str) -> float:
    # Some writers use their locale's decimal comma.
    text = text_of(tags, keyword).split("\\")[0].replace(",", ".")
    if not math.isfinite(number := float(text or 0)):
        raise UnreadableError(f"its {keyword} is not a finite number; export it again")
    return number


def _first_table(tags: Dataset, sequence: str) -> Dataset | None:
    """The first lookup table that has its descriptor and data. Some writers leave them empty."""
    for table in items_of(tags, sequence):
        if numbers_of(table, "LUTDescriptor", 3) and table.get("LUTData") not in (None, b"", []):
            return table
    return None


def _looked_up(values: Array, table: Dataset, dataset: Dataset) -> tuple[Array, int]:
    """The table's entry for each value, and the highest that an entry could be."""
    length, first, bits = table.LUTDescriptor
    entries = table.LUTData
    if isinstance(entries, bytes):
        word = ">u2" if dataset.original_encoding[1] is False else "<u2"
        is_packed = len(entries) < 2 * (length % 2**16 or 2**16)
        entries = np.frombuffer(entries, "u1" if is_packed else word)
    entries = np.atleast_1d(entries)
    if first >= 2**15 and values.min() < 0:  # A signed start, in a file that does not say so.
        first -= 2**16
    places = np.clip(np.rint(values.astype(np.float32) - first), 0, len(entries) - 1)
    return entries[places.astype(np.int32)], max(2**bits - 1, int(entries.max()))
