"""A case's full pixels as a viewer shows them, and the query that a box drawn on them makes."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from likecase.arrays import Array
from likecase.cases.case import Case, Kind
from likecase.cases.picture import Item, Picture, is_burned_in
from likecase.cases.region import Region
from likecase.cases.scan import Scan
from likecase.cases.views import PERCENTILES, key_slice, shown
from likecase.cases.volume import Lesion, Volume
from likecase.errors import UsageError
from likecase.searching.listing import Cases, NoImageError
from likecase.sources.entry import Composite, Entry
from likecase.web.listing import public_version
from likecase.web.windows import Tones, ct_window, tones_of

LONGEST_SIDE = 3072
"""Larger pictures are sent to a viewer reduced. Boxes stay in their full size."""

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
        """An entry has a region if a search has proposed one, in the source's own pixels."""
        if not (region := entry.region):
            return self.item
        image = ViewerImage(self.item)
        stored = region.x, region.y, region.width, region.height
        return image.marked(Region(*image.box_from_stored(stored, entry.slice)), entry.slice)


@dataclass(frozen=True, eq=False)
class ViewerImage:
    """A decoded case or upload, in the form in which a viewer pages through it."""

    item: Item
    notice: str | None = None
    """Why it is not the case's own pixels, and so cannot be marked."""
    version: str = ""
    _latest: dict[object, Item] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, cases: Cases, case: Case, slice: int | None = None) -> ViewerImage:
        """A stored case's image, or else the thumbnail of it or of its `slice`, with a notice."""
        version = public_version(cases.version(case))
        try:
            return cls(cases.image(case), version=version)
        except NoImageError as reason:
            small = cases.thumbnail(case, slice)
            image = (
                Image.open(io.BytesIO(small)).convert("RGB") if small else Image.new("L", (64, 64))
            )
            return cls(Picture(image), str(reason), version)

    @property
    def volume(self) -> Volume | None:
        """Its voxels. None if it is compared as a picture, as a lone slice other than CT is."""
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
            return (4 if self.item.key.values is None else 8) * math.prod(self.size)
        mask = volume.lesion.mask if volume.lesion else None
        return volume.voxels.nbytes + (0 if mask is None else mask.nbytes)

    @cached_property
    def about(self) -> dict[str, Any]:
        """Its size, slices and first window, as /api/film gives them."""
        volume, (width, height) = self.volume, self.size
        place = key_slice(volume) if volume else 0
        picture, values = self.picture(place), self.values(place)
        box = None
        if region := picture.region:
            scale = np.tile(np.divide(self.size, picture.image.size), 2)
            box = np.rint(scale * (region.x, region.y, region.width, region.height)).tolist()
        across, down = np.divide(picture.image.size, self.size).tolist()
        return {
            "width": width,
            "height": height,
            "aspect": volume.spacing[1] / volume.spacing[2] if volume else down / across,
            "millimetres": volume.spacing[2] if volume else picture.millimetres,
            "slices": list(volume.slices) if volume else [0],
            "place": place,
            "box": box,
            "type": values.dtype.name,
            "shape": values.shape,
            "hounsfield": bool(volume and volume.hounsfield),
            "window": self._first_window(place, box),
            "greys": self._tones.greys if self._tones else None,
            "modality": self.item.header.get("modality") or None,
            "version": self.version,
            "notice": WITHHELD if is_burned_in(self.item.header) else self.notice,
        }

    def values(self, place: int) -> Array:
        """One slice's values: rows × columns, and × 3 for colour."""
        if not 0 <= place < (count := len(self.volume.voxels) if self.volume else 1):
            raise UsageError(f"There is no slice at place {place}: there are {count}.")
        step = -(-max(self.size) // LONGEST_SIDE)
        if self.volume:
            values = np.asarray(self.volume.voxels[place, ::step, ::step])
        elif self._tones:
            values = self._real_values(self._tones, step)
        else:
            values = np.asarray(self._image.reduce(step))
        return np.zeros_like(values) if is_burned_in(self.item.header) else values

    def picture(self, place: int) -> Picture:
        """One slice with square pixels, and the lesion marked if this slice cuts it."""
        return shown(self.volume, place) if self.volume else self.item.key

    def box_from_stored(self, box: Sequence[int], slice: int | None) -> list[int]:
        """A box in the source's own pixels, in those of `values`."""
        frame = np.reshape(self.picture(self.place_of(slice)).placed, (2, 3))
        x, y, width, height = box
        corners = np.array([[x, x + width], [y, y + height]])
        shares = np.sort(np.linalg.solve(frame[:, :2], corners - frame[:, 2:])).clip(0, 1)
        start, stop = np.rint(shares.T * self.size).astype(int)
        return [*start.tolist(), *(stop - start).tolist()]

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

    def _first_window(self, place: int, box: Sequence[float] | None) -> tuple[float, ...]:
        """Its level and width."""
        if not (volume := self.volume):
            return self._tones.window if self._tones else (127.5, 255)
        if volume.hounsfield:
            return ct_window(np.asarray(volume.voxels[place]), volume.spacing[2], box)
        if volume.window:
            low, high = volume.window.bounds
        else:
            low, high = np.percentile(self.values(place), PERCENTILES).tolist()
        return (low + high) / 2, high - low or 1

    @cached_property
    def _tones(self) -> Tones | None:
        """For a picture that has real values."""
        if self.volume or (values := self.item.key.values) is None:
            return None
        return tones_of(values, np.asarray(self._image))

    def _real_values(self, tones: Tones, step: int) -> Array:
        """Every `step`th of a picture's real values, as int16 if they fit."""
        values = np.asarray(self.item.key.values)[::step, ::step]
        # Padding is displayed black, also where its value lies at the bright end.
        is_bright = (values - tones.window[0]) * (tones.black - tones.window[0]) < 0
        is_padding = is_bright & (np.asarray(self._image)[::step, ::step] == 0)
        padded = np.where(is_padding, np.float32(tones.black), values.astype(np.float32))
        fits = values.dtype.kind in "iu" and np.abs(padded).max() < 2**15
        return np.asarray(padded.round().astype(np.int16) if fits else padded)

    @cached_property
    def _image(self) -> Image.Image:
        """In stored pixels, which need not be square. Marks are given in those."""
        picture = self.item.key
        width, _, _, _, height, _ = map(round, picture.placed)
        is_stretched = picture.image.size != (width, height)
        return picture.image.resize((width, height)) if is_stretched else picture.image
