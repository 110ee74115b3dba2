"""Decode DICOM pixel data, with libjpeg-turbo for the JPEGs that Pillow cannot read.

pydicom's own choices for lossless and 12-bit JPEG are a GPL library, and GDCM, which aborts the
whole process on some damaged files. This module is a decoding plugin in their place.
"""

import re
from typing import Any

from pydicom import Dataset, uid
from pydicom.encaps import encapsulate, get_frame
from pydicom.pixels import as_pixel_options, get_decoder, pixel_array
from pydicom.pixels.decoders.base import DecodeRunner

from likecase.arrays import Array
from likecase.errors import UnreadableError
from likecase.sources.dicom.parsing import text_of
from likecase.sources.isolation import isolated

JPEGS = (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
PLUGINS = {
    **dict.fromkeys(JPEGS, "likecase"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "pylibjpeg"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls"),
    uid.JPEGBaseline8Bit: "pillow",
    uid.RLELossless: "pydicom",
}


def checked_syntax(dataset: Dataset) -> str:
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
    syntax = uid.UID(checked_syntax(dataset))
    if syntax not in PLUGINS:
        return pixel_array(dataset, index=frame)
    options = as_pixel_options(dataset)
    data = get_frame(
        dataset.PixelData,
        frame,
        number_of_frames=options["number_of_frames"],
        extended_offsets=options.pop("extended_offsets", None),
    )
    return isolated(_decompressed, syntax, data, options | {"number_of_frames": 1})


def _decompressed(syntax: uid.UID, data: bytes, options: dict[str, Any]) -> Array:
    return get_decoder(syntax).as_array(
        encapsulate([data]), index=0, decoding_plugin=PLUGINS[syntax], **options
    )[0]


def is_available(syntax: str) -> bool:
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
