"""A small copy of all of the picture in which a lesion is marked, and where the lesion lies."""

from __future__ import annotations

import io
from typing import NamedTuple

from PIL import Image

from likecase.arrays import FloatArray
from likecase.cases.picture import Item, fitted, is_burned_in
from likecase.cases.scan import Scan

SIDE = 320


class Overview(NamedTuple):
    jpeg: bytes
    box: FloatArray
    """The lesion's left, top, width and height, as shares of the picture."""

    @classmethod
    def of(cls, item: Item) -> Overview | None:
        """None if nothing is marked, or if the pixels may show who the patient is."""
        if not (item.is_marked and item.key.region) or is_burned_in(item.header):
            return None
        whole = item.unmarked() if isinstance(item, Scan) else item.key
        return cls(small_jpeg(whole.image), item.key.box)

    @property
    def image(self) -> Image.Image:
        return Image.open(io.BytesIO(self.jpeg))


def small_jpeg(image: Image.Image) -> bytes:
    file = io.BytesIO()
    small = fitted(image, SIDE) if max(image.size) > SIDE else image
    small.save(file, "JPEG", quality=85, comment=b"")
    return file.getvalue()


def like_an_overview(image: Image.Image) -> Image.Image:
    """A query with the size and the compression that the cases' overviews have."""
    return Image.open(io.BytesIO(small_jpeg(image)))
