"""A case's full pixels as a viewer shows them, and the query that a box drawn on them makes."""

from __future__ import annotations

import io
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from likecase.arrays import Array
from likecase.cases.case import Kind
from likecase.cases.picture import Item, Picture, is_burned_in
from likecase.cases.record import Record
from likecase.cases.region import Region
from likecase.cases.scan import Scan
from likecase.cases.views import PERCENTILES, key_slice, shown
from likecase.cases.volume import Lesion, Volume
from likecase.errors import LikecaseError, UsageError
from likecase.sources.entry import Composite, Entry
from likecase.sources.places import entry_of, is_overwritten
from likecase.sources.reading import read
from likecase.store.store import Store

LONGEST_SIDE = 3072
"""Larger pictures are sent to a viewer reduced. Boxes stay in their full size."""

GONE = "The source cannot be read, so this is only the thumbnail."
NO_IMAGE = "Regional measurements have no image to mark."
WITHHELD = "This image may show who the patient is, so it is not displayed."


@dataclass(frozen=True, eq=False)
class Decoded(Composite):
    """What has been read already, as a query. With a case's id, it is that case marked anew."""

    item: Item
    id: str = ""

    @property
    def kind(self) -> Kind:
        return (
            Kind.VOLUME if isinstance(self.item, Scan) and not self.item.displayed else Kind.PICTURE
        )

    @property
    def part(self) -> str:
        return self.id

    def digest(self) -> bytes:
        return self.item.content()

    def read(self, entry: Entry) -> Item:
        return self.item


@dataclass(frozen=True, eq=False)
class ViewerImage:
    item: Item
    notice: str | None = None
    """Why it is not the case's own pixels, and so cannot be marked."""
    _latest: dict[object, Item] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, store: Store, record: Record) -> ViewerImage:
        if is_burned_in(record.columns):
            return cls(Picture(Image.new("L", (64, 64))), WITHHELD)
        if record.kind != Kind.SUBJECT and record.path and not is_overwritten(store.cases, record):
            with suppress(LikecaseError):
                return cls(read(entry_of(store.cases, record)))
        small = store.thumbnail(record.id)
        image = Image.open(io.BytesIO(small)).convert("RGB") if small else Image.new("L", (64, 64))
        return cls(Picture(image), NO_IMAGE if record.kind == Kind.SUBJECT else GONE)

    @property
    def volume(self) -> Volume | None:
        """None if it is compared as a picture, as a lone slice other than CT is."""
        item = self.item
        if isinstance(item, Scan) and (item.volume.hounsfield or not item.displayed):
            return item.volume
        return None

    @property
    def size(self) -> tuple[int, int]:
        volume = self.volume
        return (volume.voxels.shape[2], volume.voxels.shape[1]) if volume else self._image.size

    @property
    def nbytes(self) -> int:
        if not (volume := self.volume):
            return 4 * self._image.width * self._image.height
        mask = volume.lesion.mask if volume.lesion else None
        return volume.voxels.nbytes + (0 if mask is None else mask.nbytes)

    @cached_property
    def about(self) -> dict[str, Any]:
        volume, (width, height) = self.volume, self.size
        place = key_slice(volume) if volume else 0
        picture, values = self.picture(place), self.values(place)
        box = None
        if region := picture.region:
            scale = np.tile(np.divide(self.size, picture.image.size), 2)
            box = np.rint(scale * (region.x, region.y, region.width, region.height)).tolist()
        low, high = np.percentile(values, PERCENTILES).tolist() if volume else (0, 255)
        if volume and volume.window:
            low, high = volume.window.bounds
        across, down = np.divide(picture.image.size, self.size).tolist()
        return {
            "width": width,
            "height": height,
            "aspect": volume.spacing[1] / volume.spacing[2] if volume else down / across,
            "millimetres": volume.spacing[2] if volume else None,
            "slices": list(volume.slices) if volume else [0],
            "place": place,
            "box": box,
            "type": values.dtype.name,
            "shape": values.shape,
            "hounsfield": bool(volume and volume.hounsfield),
            "window": ((low + high) / 2, high - low or 1),
            "notice": WITHHELD if is_burned_in(self.item.header) else self.notice,
        }

    def values(self, place: int) -> Array:
        """Rows × columns, with three more for colour."""
        if not 0 <= place < (count := len(self.volume.voxels) if self.volume else 1):
            raise UsageError(f"There is no slice at place {place}: there are {count}.")
        step = -(-max(self.size) // LONGEST_SIDE)
        if self.volume:
            values = np.asarray(self.volume.voxels[place, ::step, ::step])
        else:
            values = np.asarray(self._image.reduce(step))
        return np.zeros_like(values) if is_burned_in(self.item.header) else values

    def picture(self, place: int) -> Picture:
        """With square pixels, and the lesion marked if this slice cuts it."""
        return shown(self.volume, place) if self.volume else self.item.key

    def place_of(self, slice: int | None) -> int:
        if not self.volume or len(self.volume.slices) == 1:
            return 0
        if slice is None:
            return key_slice(self.volume)
        if slice not in (numbers := self.volume.slices):
            raise UsageError(
                f"There is no slice {slice}. The slices are {min(numbers)} to {max(numbers)}."
            )
        return numbers.index(slice)

    def marked(self, region: Region | None, slice: int | None) -> Item:
        """A region in the pixels of `values` at full size, or a whole slice, or all as it is.

        The same mark gives the same object, so that rounds of feedback share what it has cached.
        """
        if region is None and slice is None:
            return self.item
        if self.notice:
            raise UsageError(f"This case cannot be marked anew. {self.notice}")
        if (item := self._latest.get((region, slice))) is None:
            item = self._marked(region, slice)
            self._latest.clear()
            self._latest[region, slice] = item
        return item

    def _marked(self, region: Region | None, slice: int | None) -> Item:
        if region:
            region.check_inside("the image", *self.size)
        if not (volume := self.volume):
            stretch = np.divide(self.item.key.image.size, self.size).tolist()
            return replace(self.item.key, region=region and region.scaled(*stretch))
        if slice is None and len(volume.slices) > 1:
            raise UsageError("A box or a point in a series needs a slice.")
        place = self.place_of(slice)
        if region:
            left, top, right, bottom = region.bounds
            extent = (0.0, region.height * volume.spacing[1], region.width * volume.spacing[2])
            centre = (place, (top + bottom - 1) / 2, (left + right - 1) / 2)
            volume = replace(volume, lesion=Lesion(centre, None if region.is_point else extent))
        else:
            voxels, numbers = volume.voxels[place : place + 1], (volume.slices[place],)
            volume = replace(volume, voxels=voxels, slices=numbers, lesion=None)
        is_lone = isinstance(self.item, Scan) and self.item.displayed
        return Scan(volume, shown(volume) if is_lone else None)

    @cached_property
    def _image(self) -> Image.Image:
        """In stored pixels, which need not be square. Marks are given in those."""
        picture = self.item.key
        width, _, _, _, height, _ = map(round, picture.placed)
        is_stretched = picture.image.size != (width, height)
        return picture.image.resize((width, height)) if is_stretched else picture.image
