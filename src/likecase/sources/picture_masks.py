"""Masks that are pictures."""

from dataclasses import replace

import numpy as np
from PIL import ImageOps

from likecase.arrays import Array
from likecase.cases.annotation import Annotation
from likecase.cases.case import Kind
from likecase.errors import UnreadableError
from likecase.sources.entry import Entry
from likecase.sources.pictures import open_picture
from likecase.sources.reading import stored_size

MOST_VALUES = 100


def has_few_values(path: str) -> bool:
    """Whether a picture could be a mask: it has few values, or nearly all are black or white."""
    values = stored_values(path)[0]
    return len(np.unique(values)) <= 32 or bool(np.mean((values < 16) | (values > 239)) > 0.95)


def boxes(entry: Entry, mask: str) -> dict[int, Entry]:
    """Each value of the mask → the entry with the box around that value."""
    whole = replace(entry, annotation=None)
    if entry.kind == Kind.VOLUME:
        raise UnreadableError("it is a picture, where a volume, SEG or RTSTRUCT is expected")
    if (own := stored_size(Entry(mask))) != (size := stored_size(whole)):
        raise UnreadableError("it is {}×{}, and its picture {}×{}; resize it".format(*own, *size))
    values, is_lossy = stored_values(mask)
    if is_lossy or len(np.unique(values)) > MOST_VALUES:  # Compressed or smoothed: one lesion.
        values = values > values.max() / 2
    found = {}
    for value in np.unique(values[values > 0]).tolist():
        y, x = np.nonzero(values == value)
        box = x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1
        found[int(value)] = replace(whole, annotation=Annotation.of(box=list(map(int, box))))
    return found


def stored_values(path: str) -> tuple[Array, bool]:
    """Its numbers, of which a palette's are the indices, and whether it is a JPEG."""
    with open_picture(path) as file:
        image, is_lossy = ImageOps.exif_transpose(file), file.format == "JPEG"
    return np.asarray(image if len(image.getbands()) == 1 else image.convert("L")), is_lossy
