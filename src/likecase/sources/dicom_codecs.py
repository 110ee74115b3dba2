"""Decode DICOM pixel data, with libjpeg-turbo for the JPEGs that Pillow cannot read.

pydicom's own choices for lossless and 12-bit JPEG are a GPL library, and GDCM, which aborts the
whole process on some damaged files. This module is a decoding plugin in their place.
"""

from pydicom import Dataset, uid
from pydicom.pixels import get_decoder, pixel_array
from pydicom.pixels.decoders.base import DecodeRunner

from likecase.arrays import Array
from likecase.errors import UnreadableError

JPEGS = (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
PLUGINS = {
    **dict.fromkeys(JPEGS, "likecase"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "pylibjpeg"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls"),
    uid.JPEGBaseline8Bit: "pillow",
    uid.RLELossless: "pydicom",
}


def stored_pixels(dataset: Dataset, frame: int) -> Array:
    """One frame's stored values, with colour as RGB."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax not in (*PLUGINS, *uid.UncompressedTransferSyntaxes):
        raise UnreadableError(
            f"its transfer syntax, {syntax.name}, is not supported; export it uncompressed"
        )
    return pixel_array(dataset, index=frame, decoding_plugin=PLUGINS.get(syntax, ""))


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
