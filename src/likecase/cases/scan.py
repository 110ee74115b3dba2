"""A case that is a volume, a lesion in one, or one cross-section."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image

from likecase.arrays import ByteArray
from likecase.cases.fingerprint import FINGERPRINT
from likecase.cases.geometry import Geometry
from likecase.cases.picture import Picture, fitted
from likecase.cases.views import key_slice, plain, sampled, shown
from likecase.cases.volume import Volume

SLICE_THUMBNAIL = 160


@dataclass(frozen=True, eq=False)
class Scan:
    volume: Volume
    displayed: Picture | None = None
    """For a lone slice, what a viewer shows. It is then compared as a picture."""

    @cached_property
    def key(self) -> Picture:
        """The slice that stands for it. CT is shown by its values, whatever its window."""
        return (
            self.displayed if self.displayed and not self.volume.hounsfield else shown(self.volume)
        )

    @cached_property
    def slices(self) -> list[tuple[int, Picture]]:
        """For a whole series, the slices that are compared, and their numbers."""
        if self.volume.lesion or self.displayed:
            return []
        return [(self.volume.slices[at], plain(self.volume, at)) for at in sampled(self.volume)]

    @property
    def header(self) -> dict[str, str]:
        return self.displayed.header if self.displayed else {**self.volume.header, "sop_uid": ""}

    @property
    def geometry(self) -> Geometry:
        volume, lesion = self.volume, self.volume.lesion
        if self.displayed:
            return self.displayed.geometry._replace(centre=lesion.centre if lesion else None)
        slices, height, width = volume.voxels.shape
        if not lesion:
            return Geometry((width, height), slices)
        return Geometry(
            (width, height),
            key_slice=volume.slices[key_slice(volume)],
            size_mm=max(lesion.extent) if lesion.extent else None,
            centre=lesion.centre,
        )

    @property
    def is_marked(self) -> bool:
        return self.volume.lesion is not None

    def pixels(self) -> bytes:
        if self.displayed:
            return self.displayed.pixels()
        return Scan(replace(self.volume, lesion=None)).content()

    def content(self) -> bytes:
        if self.displayed:
            return self.displayed.content()
        lesion = self.volume.lesion
        place = lesion and np.round([*lesion.centre, *(lesion.extent or ())], 1).tolist()
        digest = hashlib.sha256(f"{self.volume.voxels.shape} {place}".encode())
        for section in self.volume.voxels:
            digest.update(np.ascontiguousarray(section).data)
        return digest.digest()[:16]

    def fingerprint(self) -> ByteArray:
        if len(self.slices) < 2:
            return (self.displayed or self.key).fingerprint()
        # Four slices side by side, since two scans can have one slice alike.
        mosaic, side = Image.new("L", (FINGERPRINT, FINGERPRINT)), FINGERPRINT // 2
        for n in range(4):
            _, picture = self.slices[len(self.slices) * (2 * n + 1) // 8]
            small = picture.image.resize((side, side), Image.Resampling.BILINEAR)
            mosaic.paste(small, (n % 2 * side, n // 2 * side))
        return np.asarray(mosaic).ravel()

    def thumbnail(self) -> bytes | None:
        """A JPEG of the key slice. A lone slice is as a viewer shows it, unless it was turned."""
        across, _, _, _, down, _ = self.key.placed
        return (
            self.displayed if self.displayed and min(across, down) > 0 else self.key
        ).thumbnail()

    def unmarked(self) -> Picture:
        """The key slice as it would be if no lesion were marked in it."""
        if self.key is self.displayed:
            return replace(self.key, region=None)
        return plain(replace(self.volume, lesion=None), key_slice(self.volume))

    def slice_thumbnails(self) -> list[tuple[int, bytes | None]]:
        return [
            (
                number,
                Picture(fitted(picture.image, SLICE_THUMBNAIL), None, picture.header).thumbnail(),
            )
            for number, picture in self.slices
        ]
