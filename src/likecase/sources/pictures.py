"""Read picture files: PNG, JPEG, TIFF and the other formats in `FORMATS`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from likecase.errors import UnreadableError
from likecase.sources.archives import open_file
from likecase.sources.formats import TIFF_SIGNATURE
from likecase.sources.windowing import check_size, plain, to_image

# These formats are enough, and some others make Pillow start an outside program.
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "JPEG2000", "PPM")
WHITE_IS_ZERO = 0
ORIENTATION = ExifTags.Base.Orientation
DEEP_JPEG = re.compile(rb"\xff\xd8.*?\xff(\xc1\0.[\x09-\x10]|\xc3\0.[\x02-\x10])", re.DOTALL)
"""The frame header of a JPEG that is lossless, or has more than 8 bits."""


def picture_size(path: str) -> tuple[int, int]:
    """Width and height when upright."""
    with suppress(UnidentifiedImageError), open_picture(path) as image:
        # Pillow turns a TIFF's size by itself.
        turned = image.format != "TIFF" and image.getexif().get(ORIENTATION, 1) > 4
        return (image.height, image.width) if turned else image.size
    return read_picture(path, None).size


def read_picture(path: str, page: int | None) -> Image.Image:
    """One page or frame, by default the first, as a viewer shows it, in mode L or RGB."""
    if _is_deep_tiff(path, page or 0):
        return _deep_tiff(path, page or 0)
    try:
        with open_picture(path) as image:
            if page:
                _check_page(page, getattr(image, "n_frames", 1))
                image.seek(page)
            if image.format == "PNG" and re.search("RGBA?;16", str(image.tile[:1])):
                return _deep_png(path, image)
            return upright(image, in_place=True)
    except UnidentifiedImageError:
        raise UnreadableError(_why_unidentified(path)) from None


def upright(image: Image.Image, *, in_place: bool = False) -> Image.Image:
    """As a viewer shows it, in mode L or RGB."""
    check_size(*image.size)
    photometric = getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation)
    if in_place:
        ImageOps.exif_transpose(image, in_place=True)
    else:
        image = ImageOps.exif_transpose(image)
    if not image.mode.startswith(("I", "F")):
        return plain(image)
    grey = to_image(np.asarray(image))
    # Pillow inverts such a TIFF only at eight bits and below.
    return ImageOps.invert(grey) if photometric == WHITE_IS_ZERO else grey


@contextmanager
def open_picture(path: str) -> Iterator[ImageFile.ImageFile]:
    """A picture file or zip member as it is stored, with its size checked and nothing decoded."""
    # Given a name, Pillow maps a plain TIFF into memory, and scrambles it if it is turned.
    with open_file(path) as file:
        image = Image.open(file, formats=FORMATS)
        check_size(*image.size)
        yield image


def _check_page(page: int, pages: int) -> None:
    if page >= pages:
        raise UnreadableError(f"it has no slice {page}: its slices are 0 to {pages - 1}")


def _is_deep_tiff(path: str, number: int) -> bool:
    """Whether it is a TIFF with more than 8 bits a value, of which Pillow reads only some kinds."""
    with open_file(path) as file:
        if not TIFF_SIGNATURE.match(file.read(4)):
            return False
    from likecase.sources.scans.tiff import open_tiff

    with open_tiff(path) as tiff:
        _check_page(number, len(tiff.pages))
        page = tiff.pages[number]
        return bool(page.dtype and page.dtype.itemsize > 1 and page.photometric <= 2)


def _deep_tiff(path: str, number: int) -> Image.Image:
    from likecase.sources.scans.tiff import open_tiff

    with open_tiff(path) as tiff:
        page = tiff.pages[number]
        check_size(page.imagewidth, page.imagelength, page.imagedepth * page.samplesperpixel)
        values, orientation = page.asarray(maxworkers=1), page.tags.valueof(ORIENTATION, 1)
    image = to_image(np.moveaxis(values, 0, -1) if page.axes == "SYX" else values)
    return _turned(
        ImageOps.invert(image) if page.photometric == WHITE_IS_ZERO else image, orientation
    )


def _deep_png(path: str, image: Image.Image) -> Image.Image:
    """Pillow keeps only the high byte of 16-bit colour, which loses a 12-bit picture."""
    import imagecodecs

    with open_file(path) as file:
        deep = to_image(imagecodecs.png_decode(file.read()))
    return _turned(deep, image.getexif().get(ORIENTATION, 1))


def _turned(image: Image.Image, orientation: int) -> Image.Image:
    image.getexif()[ORIENTATION] = int(orientation)
    return ImageOps.exif_transpose(image)


def _why_unidentified(path: str) -> str:
    with open_file(path) as file:
        if DEEP_JPEG.match(file.read(2**16)):
            return "it is a lossless or 12-bit JPEG, which is read only within DICOM; convert it"
    return "it is damaged, or not the picture that its name says"
