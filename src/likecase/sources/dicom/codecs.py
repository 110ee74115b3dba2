"""Decode DICOM pixel data, with libjpeg-turbo for the JPEGs that Pillow cannot read.

pydicom's own choices for lossless and 12-bit JPEG are a GPL library, and GDCM, which aborts the
whole process on some damaged files. This module is a decoding plugin in their place.
"""

import re
import struct
from typing import Any

import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate, get_frame
from pydicom.pixels import as_pixel_options, get_decoder, pixel_array
from pydicom.pixels.decoders.base import DecodeRunner

from likecase.arrays import Array
from likecase.errors import UnreadableError
from likecase.sources.dicom.parsing import number_of, text_of
from likecase.sources.isolation import isolated

JPEGS = (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
J2K_START, JPEG_FRAMES = b"\xff\x4f\xff\x51", (0xC0, 0xC1, 0xC2, 0xC3, 0xF7)
PLUGINS = {
    **dict.fromkeys(JPEGS, "likecase"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "pylibjpeg"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls"),
    uid.JPEGBaseline8Bit: "pillow",
    uid.RLELossless: "pydicom",
}
SAMPLES = {
    **dict.fromkeys(("MONOCHROME1", "MONOCHROME2", "PALETTE COLOR"), 1),
    **dict.fromkeys(("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT"), 3),
}
"""The colour models that are read, and their samples per pixel."""


def checked_syntax(dataset: Dataset) -> str:
    """The transfer syntax. Raises UnreadableError if its pixels cannot be decoded."""
    syntax = text_of(dataset.file_meta, "TransferSyntaxUID")
    if syntax not in uid.UncompressedTransferSyntaxes and syntax not in PLUGINS:
        # What is no UID might be any bytes of the header.
        name = uid.UID(syntax).name if re.fullmatch(r"[\d.]+", syntax) else "which is damaged"
        raise UnreadableError(
            f"its transfer syntax, {name}, is not supported; export it uncompressed"
        )
    return syntax


def stored_pixels(dataset: Dataset, frame: int) -> Array:
    """One frame's stored values, with colour as RGB."""
    syntax, options = uid.UID(checked_syntax(dataset)), _pixel_options(dataset)
    shape = options["rows"], options["columns"]
    if syntax not in PLUGINS and options["bits_allocated"] == 1:
        # pydicom fails on frames that start within a byte, as in a SEG of odd size.
        size = shape[0] * shape[1]
        start, spare = divmod(frame * size, 8)
        packed = np.frombuffer(dataset.PixelData, np.uint8, (spare + size + 7) // 8, start)
        return np.unpackbits(packed, bitorder="little")[spare : spare + size].reshape(shape)
    if syntax not in PLUGINS:
        # Old files may keep their values in the high bits, which pydicom takes to be unused.
        top = int(number_of(dataset, "HighBit")) + 1
        if options["bits_allocated"] >= top > (bits := options["bits_stored"]):
            options["bits_stored"] = top
            return np.asarray(pixel_array(dataset, index=frame, **options) >> top - bits)
        return pixel_array(dataset, index=frame, **options)
    data = get_frame(
        dataset.PixelData,
        frame,
        number_of_frames=options["number_of_frames"],
        extended_offsets=options.pop("extended_offsets", None),
    )
    if not _fits(data, syntax, *shape):
        raise UnreadableError(
            "its compressed pixels have another size than it says; export it again"
        )
    return isolated(_decompressed, syntax, data, options | {"number_of_frames": 1})


def _pixel_options(dataset: Dataset) -> dict[str, Any]:
    """How the pixels are encoded, with what a header leaves out filled in as viewers do."""
    for tag in ("PhotometricInterpretation", "BitsAllocated"):
        if not text_of(dataset, tag):
            raise UnreadableError(f"its header has no {tag}; export it again")
    stated = {name: value for name, value in as_pixel_options(dataset).items() if value is not None}
    colours, bits = stated["photometric_interpretation"], stated["bits_allocated"]
    if colours not in SAMPLES:
        raise UnreadableError("its colour model is not supported; export it as grey or RGB")
    if bits not in (1, 8, 16, 32, 64):
        raise UnreadableError(f"pixels of {bits} bits are not supported; export it with 8 or 16")
    usual = {"samples_per_pixel": SAMPLES[colours], "planar_configuration": 0, "bits_stored": bits}
    if "PixelData" in dataset and "pixel_representation" not in stated:
        raise UnreadableError("its header has no PixelRepresentation; export it again")
    return usual | stated


def _fits(data: bytes, syntax: uid.UID, rows: int, columns: int) -> bool:
    """Whether the data has the header's size. A decoder would allocate whatever it states."""
    if syntax == uid.RLELossless:  # It states no size, but doubles a pixel's six bytes at worst.
        return len(data) <= 12 * rows * columns + 1024
    if syntax in uid.JPEG2000TransferSyntaxes:
        right, bottom, left, top = struct.unpack_from(">4I", data, data.index(J2K_START) + 8)
        return bool((bottom - top, right - left) == (rows, columns))
    at = 2
    while (marker := data[at + 1]) not in JPEG_FRAMES:
        at += 1 if marker == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])
    return struct.unpack_from(">2H", data, at + 5) == (rows, columns)


def _decompressed(syntax: uid.UID, data: bytes, options: dict[str, Any]) -> Array:
    return get_decoder(syntax).as_array(
        encapsulate([data]), index=0, decoding_plugin=PLUGINS[syntax], **options
    )[0]


def is_available(syntax: str) -> bool:
    """With `decode`, the interface of a pydicom plugin."""
    return syntax in JPEGS


def decode(data: bytes, runner: DecodeRunner) -> bytes:
    import imagecodecs

    # The library would fill in what is missing with grey.
    if b"\xff\xd9" not in data[-16:]:
        raise ValueError("the JPEG data is cut short")
    # With the same space in and out, the conversion of colour is left to pydicom.
    space = "RGB" if runner.samples_per_pixel == 3 else None
    pixels = imagecodecs.jpeg8_decode(data, colorspace=space, outcolorspace=space)
    runner.set_option("planar_configuration", 0)
    return pixels.astype(f"<u{runner.bits_allocated // 8}").tobytes()


for _syntax in JPEGS:
    get_decoder(_syntax).add_plugin("likecase", (__name__, "decode"))
