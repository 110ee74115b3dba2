"""PNG, JPEG, TIFF, BMP and their like."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from likecase.errors import UnreadableError
from likecase.sources.windowing import check_size, plain, to_image

# These formats are enough, and some others make Pillow start an outside program.
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP")
WHITE_IS_ZERO = 0


def picture_size(path: str) -> tuple[int, int]:
    """Width and height when upright."""
    with _opened(path) as image:
        # Pillow turns a TIFF's size by itself.
        turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation, 1) > 4
        return (image.height, image.width) if turned else image.size


def read_picture(path: str, page: int | None) -> Image.Image:
    with _opened(path) as image:
        if page:
            if page >= (pages := getattr(image, "n_frames", 1)):
                raise UnreadableError(f"it has no slice {page}: its slices are 0 to {pages - 1}")
            image.seek(page)
            check_size(*image.size)
        if image.mode in ("RGB", "RGBA") and ";16" in str(image.tile[:1]):
            return _deep_colour(image, path, page or 0)
        return upright(image, in_place=True)


def upright(image: Image.Image, *, in_place: bool = False) -> Image.Image:
    """As a viewer shows it, in mode L or RGB."""
    check_size(*image.size)
    inverted = getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation)
    image = ImageOps.exif_transpose(image, in_place=in_place) or image  # type: ignore[call-overload]
    if not image.mode.startswith(("I", "F")):
        return plain(image)
    grey = to_image(np.asarray(image))
    # Pillow inverts such a TIFF only at eight bits and below.
    return ImageOps.invert(grey) if inverted == WHITE_IS_ZERO else grey


@contextmanager
def _opened(path: str) -> Iterator[ImageFile.ImageFile]:
    # Given a name, Pillow maps a plain TIFF into memory, and scrambles it if it is turned.
    with open(path, "rb") as file:
        try:
            image = Image.open(file, formats=FORMATS)
        except UnidentifiedImageError:
            raise UnreadableError("it is damaged, or not the picture that its name says") from None
        check_size(*image.size)
        yield image


def _deep_colour(image: Image.Image, path: str, page: int) -> Image.Image:
    """Pillow keeps only the high byte of 16-bit colour, which loses a 12-bit picture."""
    import imagecodecs

    data = Path(path).read_bytes()
    is_png = image.format == "PNG"
    deep = to_image(imagecodecs.png_decode(data) if is_png else imagecodecs.tiff_decode(data, page))
    deep.getexif()[ExifTags.Base.Orientation] = image.getexif().get(ExifTags.Base.Orientation, 1)
    return ImageOps.exif_transpose(deep)
