"""Read an entry as a picture, a scan or a subject, whatever holds it."""

import sys
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from likecase.cases.picture import Item, Picture
from likecase.errors import NotACaseError, UnreadableError, UsageError
from likecase.sources.dicom.reading import frame_size, read_image
from likecase.sources.entry import Composite, Entry
from likecase.sources.failures import explained
from likecase.sources.formats import checked_format
from likecase.sources.pictures import picture_size, read_picture, upright
from likecase.sources.windowing import to_image


def read(entry: Entry, *, as_case: bool = False) -> Item:
    """Raises UnreadableError with the cause, or UsageError if the lesion is outside the picture."""
    image, path, region = entry.image, entry.path, entry.region
    with explained():
        if isinstance(image, Composite):
            return image.read(entry)
        if _is_dataset(image) or (path and checked_format(path) == "dicom"):
            source: Any = path or image
            return read_image(source, entry.slice, entry.annotation, as_case=as_case)
        if entry.annotation and not region:
            raise UsageError(
                f"{entry.name} is flat. Mark it by a box, a point x,y or a picture as mask."
            )
        if path:
            shown = read_picture(path, entry.slice)
        elif isinstance(image, Image.Image):
            shown = upright(image)
        else:
            shown = to_image(np.asarray(image))
    if region:
        region.check_inside(entry.name, *shown.size)
    return Picture(shown, region)


def read_named(entry: Entry) -> Item:
    """Like `read`, with the input's name in any error: for a query, which is read on its own."""
    try:
        return read(entry)
    except NotACaseError as error:
        raise UnreadableError(
            f"Could not read {entry.name}: it is a {error}, not an image."
        ) from None
    except UnreadableError as error:
        also = "" if "no such file" not in str(error) or entry.mask else ", nor a case with that id"
        raise UnreadableError(f"Could not read {entry.name}: {error}{also}.") from None


def check_lesion(entry: Entry, name: str) -> None:
    """Refuse a box, point or slice outside its image, where a header or one slice can tell."""
    if entry.mask or not (entry.annotation or entry.slice is not None):
        return
    # What is unreadable is named with the others when its turn comes.
    with suppress(UnreadableError), explained():
        if isinstance(entry.image, Composite):
            entry.image.check(entry, name)
        elif entry.region and entry.path:
            entry.region.check_inside(name, *stored_size(entry))
        elif entry.annotation:
            read(entry)


def stored_size(entry: Entry) -> tuple[int, int]:
    """The width and height in which a flat image is marked, before any cropping."""
    image: Any = entry.image
    if entry.path and not entry.is_composite:
        return (frame_size if checked_format(entry.path) == "dicom" else picture_size)(entry.path)
    return frame_size(image) if _is_dataset(image) else read(entry).key.image.size


def _is_dataset(image: object) -> bool:
    """Whether it is a pydicom Dataset, without importing pydicom to find out."""
    return "pydicom" in sys.modules and isinstance(image, sys.modules["pydicom"].Dataset)
