"""Stored DICOM pixels → what a viewer shows (PS3.3 C.11 and PS3.4 N.2)."""

import math

import numpy as np
from PIL import Image, ImageOps
from pydicom import Dataset
from pydicom.pixels import apply_color_lut

from likecase.arrays import Array, ByteArray
from likecase.sources.dicom.codecs import stored_pixels
from likecase.sources.dicom.parsing import for_frame, number_of, numbers_of, text_of
from likecase.sources.windowing import to_bytes, to_image, windowed

LINE = ("RescaleSlope", "RescaleIntercept")


def displayed(dataset: Dataset, frame: int) -> Image.Image:
    stored = stored_pixels(dataset, frame)
    if dataset.get("PhotometricInterpretation") == "PALETTE COLOR":
        colours = apply_color_lut(stored, dataset)
        wide = colours.dtype.itemsize > 1 and colours.max() > 255
        return to_image((colours >> 8 if wide else colours).astype(np.uint8))
    if stored.ndim == 3:
        return to_image(stored)
    values = rescaled(stored, dataset, frame)
    grey = _voi(values, dataset, for_frame(dataset, frame, "FrameVOILUT"))
    if grey is None:
        grey = to_bytes(_without_padding(values, stored, dataset))
    image = Image.fromarray(grey)
    return ImageOps.invert(image) if is_inverse(dataset) else image


def is_grey(dataset: Dataset) -> bool:
    return text_of(dataset, "PhotometricInterpretation").startswith("MONO")


def is_inverse(dataset: Dataset) -> bool:
    # INVERSE restates MONOCHROME1; the two do not cancel.
    stated = dataset.get("PhotometricInterpretation"), dataset.get("PresentationLUTShape")
    return "MONOCHROME1" in stated or "INVERSE" in stated


def rescaling(dataset: Dataset, frame: int) -> Dataset | tuple[float, float]:
    """The modality's lookup table, or else its slope and intercept."""
    tags = for_frame(dataset, frame, "PixelValueTransformation")
    tables: list[Dataset] = tags.ModalityLUTSequence if "ModalityLUTSequence" in tags else []
    slope, intercept = (float(text_of(tags, tag).split("\\")[0] or 0) for tag in LINE)
    if not math.isfinite(slope + intercept):
        raise ValueError("its rescale is not finite")
    return tables[0] if tables else (slope or 1.0, intercept)


def rescaled(stored: Array, dataset: Dataset, frame: int) -> Array:
    """In the modality's own units, such as Hounsfield's."""
    rule = rescaling(dataset, frame)
    return (
        scaled(stored, *rule) if isinstance(rule, tuple) else _looked_up(stored, rule, dataset)[0]
    )


def scaled(stored: Array, slope: float, intercept: float) -> Array:
    if slope == 1 and not intercept:
        return stored
    if slope == 1 and intercept.is_integer() and stored.dtype.kind in "iu":
        ends = (intercept, intercept + int(stored.min()), intercept + int(stored.max()))
        if max(map(abs, ends)) < 2**15:  # As in any CT, where floats would take thrice as long.
            return stored.astype(np.int16, copy=False) + np.int16(intercept)
    return stored.astype(np.float32) * np.float32(slope) + np.float32(intercept)


def _voi(values: Array, dataset: Dataset, tags: Dataset) -> ByteArray | None:
    """Apply the first lookup table, or else the first window, if there is one."""
    if tables := tags.get("VOILUTSequence"):
        grey, top = _looked_up(values, tables[0], dataset)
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


def _looked_up(values: Array, table: Dataset, dataset: Dataset) -> tuple[Array, int]:
    """The table's entry for each value, and the highest that an entry could be."""
    length, first, bits = table.LUTDescriptor
    entries = table.LUTData
    if isinstance(entries, bytes):
        word = ">u2" if dataset.original_encoding[1] is False else "<u2"
        entries = np.frombuffer(
            entries, "u1" if len(entries) < 2 * (length % 2**16 or 2**16) else word
        )
    entries = np.atleast_1d(entries)
    if first >= 2**15 and values.min() < 0:  # A signed start, in a file that does not say so.
        first -= 2**16
    places = np.clip(np.rint(values.astype(np.float32) - first), 0, len(entries) - 1)
    return entries[places.astype(np.int32)], max(2**bits - 1, int(entries.max()))


def _without_padding(values: Array, stored: Array, dataset: Dataset) -> Array:
    """Keep the filler outside a CT's circle from taking up the grey scale."""
    stated = [dataset.get(tag) for tag in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    if not isinstance(stated[0], int):
        return values
    # The cast mends a signed value that is written as an unsigned one.
    ends = np.array([end for end in stated if isinstance(end, int)]).astype(stored.dtype)
    real = values[(stored < ends.min()) | (stored > ends.max())]
    return np.clip(values, real.min(), real.max()) if real.size else values
