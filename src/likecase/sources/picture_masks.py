"""A mask that is a picture → the box around each of its values."""

from dataclasses import replace

import numpy as np
from PIL import ImageOps

from likecase.cases.annotation import Annotation
from likecase.cases.case import Kind
from likecase.errors import UnreadableError
from likecase.sources.entry import Entry
from likecase.sources.pictures import open_picture
from likecase.sources.reading import stored_size

MOST_VALUES = 100


def boxes(entry: Entry, mask: str) -> dict[int, Entry]:
    whole = replace(entry, annotation=None)
    if entry.kind == Kind.VOLUME:
        raise UnreadableError("it is a picture, where a volume, SEG or RTSTRUCT is expected")
    if (own := stored_size(Entry(mask))) != (size := stored_size(whole)):
        raise UnreadableError("it is {}×{}, and its picture {}×{}; resize it".format(*own, *size))
    with open_picture(mask) as file:
        # Stored numbers, not what a viewer shows: a palette's indices are the labels.
        image, is_lossy = ImageOps.exif_transpose(file), file.format == "JPEG"
    values = np.asarray(image if len(image.getbands()) == 1 else image.convert("L"))
    if is_lossy or len(np.unique(values)) > MOST_VALUES:  # Compressed or smoothed: one lesion.
        values = values > values.max() / 2
    found = {}
    for value in np.unique(values[values > 0]).tolist():
        y, x = np.nonzero(values == value)
        box = x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1
        found[int(value)] = replace(whole, annotation=Annotation.of(box=list(map(int, box))))
    return found
