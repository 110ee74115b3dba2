"""A case's pixels as a viewer shows them, and the small copies that a collection keeps."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from PIL import Image, ImageDraw

from likecase.arrays import Array, ByteArray, FloatArray
from likecase.cases.fingerprint import FINGERPRINT
from likecase.cases.geometry import Geometry
from likecase.cases.region import Region

THUMBNAIL = 192
OUTLINE = (255, 200, 40)

POINT_SIDE = 33
"""The crop that stands for a lesion marked by its centre alone, as in the PD-LST paper."""


class Item(Protocol):
    """A case as it is read: a Picture, a scan or a subject. Features are computed from it."""

    @property
    def header(self) -> dict[str, str]: ...

    @property
    def key(self) -> Picture:
        """The picture that stands for it."""

    @property
    def geometry(self) -> Geometry: ...

    @property
    def is_marked(self) -> bool: ...

    def content(self) -> bytes:
        """A hash of its pixels and its lesion."""

    def pixels(self) -> bytes:
        """A hash of its pixels alone."""

    def fingerprint(self) -> ByteArray: ...

    def thumbnail(self) -> bytes | None: ...


@dataclass(frozen=True, slots=True)
class Picture:
    image: Image.Image
    """Upright, in mode L or RGB."""
    region: Region | None = None
    header: dict[str, str] = field(default_factory=dict, repr=False)
    """All that leaves a DICOM header. Its identifiers are hashed before they are stored."""
    frame: tuple[float, ...] | None = None
    """If it was cropped or turned: a 2×3 matrix from shares of it to pixels as users mark them."""
    values: Array | None = field(default=None, repr=False, compare=False)
    """Where the source has more than eight bits: its real values, for a viewer to window."""
    millimetres: float | None = None
    """The width of a stored pixel, if the source states it."""

    @property
    def key(self) -> Picture:
        return self

    @property
    def box(self) -> FloatArray:
        """The lesion's left, top, width and height, as shares of the picture."""
        assert self.region is not None
        sides = np.array(self.region.numbers[2:] or (POINT_SIDE // 2,) * 2)
        corner = np.array(self.region.numbers[:2]) - sides / 2 * self.region.is_point
        return np.asarray(np.concatenate([corner, sides]) / np.tile(self.image.size, 2))

    @property
    def placed(self) -> tuple[float, ...]:
        """Its `frame`, or if it has none the matrix that only scales shares to pixels."""
        return self.frame or (self.image.width, 0, 0, 0, self.image.height, 0)

    def around(self, side: int) -> Image.Image:
        """The square of this side centred on the lesion, with the picture's edges continued."""
        x, y = (self.region or Region(0, 0, *self.image.size)).centre
        left, top = x - side // 2, y - side // 2
        inside = self._clipped(left, top, side)
        padding = [
            (inside[1] - top, top + side - inside[3]),
            (inside[0] - left, left + side - inside[2]),
            (0, 0),
        ]
        crop = np.asarray(self.image.crop(inside))
        return Image.fromarray(np.pad(crop, padding[: crop.ndim], mode="edge"))

    def lesion(self, scale: float = 1) -> Image.Image:
        """The lesion in a square `scale` times its size, or the whole picture if none is marked."""
        return self.image.crop(self._window(scale)) if self.region else self.image

    def content(self) -> bytes:
        """A digest of pixels and lesion, equal for exact copies in any lossless format."""
        digest = hashlib.sha256(f"{self.image.size} {self.region}".encode())
        digest.update(self.image.tobytes())
        return digest.digest()[:16]

    @property
    def is_marked(self) -> bool:
        return self.region is not None

    def pixels(self) -> bytes:
        return Picture(self.image).content()

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.image.size)

    def fingerprint(self) -> ByteArray:
        """A tiny grey copy, by which near copies are known."""
        small = self.lesion(2).resize(
            (FINGERPRINT, FINGERPRINT), Image.Resampling.BILINEAR, reducing_gap=3
        )
        return np.asarray(small.convert("L")).ravel()

    def thumbnail(self) -> bytes | None:
        """A JPEG with the lesion outlined; None where the pixels may show who the patient is."""
        if is_burned_in(self.header):
            return None
        shown = self.lesion(3)
        scale = THUMBNAIL / max(shown.size)
        if scale < 1 or self.region:
            shown = fitted(shown, THUMBNAIL)
        if self.region:
            left, top, _, _ = self._window(3)
            outline = (np.array(self.region.bounds) - (left, top, left, top)) * scale
            if self.region.is_point:
                outline += np.array([-1, -1, 1, 1]) * scale * (POINT_SIDE // 2)
            shown = shown.convert("RGB")
            ImageDraw.Draw(shown).rectangle(outline.tolist(), outline=OUTLINE)
        file = io.BytesIO()
        # A tiny picture is shown enlarged, and its compression artefacts with it.
        shown.save(file, "JPEG", quality=85 if max(shown.size) > 96 else 98, comment=b"")
        return file.getvalue()

    def _window(self, scale: float) -> tuple[int, int, int, int]:
        assert self.region is not None
        x, y = self.region.centre
        side = round(scale * (max(self.region.width, self.region.height) or POINT_SIDE))
        return self._clipped(x - side // 2, y - side // 2, side)

    def _clipped(self, left: int, top: int, side: int) -> tuple[int, int, int, int]:
        width, height = self.image.size
        return max(left, 0), max(top, 0), min(left + side, width), min(top + side, height)


def outlined(thumbnail: bytes | None, box: Sequence[float] | None) -> bytes | None:
    """A thumbnail with a box drawn in, which is given as shares of its sides."""
    if not (thumbnail and box):
        return thumbnail
    shown = fitted(Image.open(io.BytesIO(thumbnail)), THUMBNAIL).convert("RGB")
    left, top, width, height = np.multiply(box, np.tile(shown.size, 2)).tolist()
    ImageDraw.Draw(shown).rectangle((left, top, left + width, top + height), outline=OUTLINE)
    shown.save(file := io.BytesIO(), "JPEG", quality=95, subsampling=0)
    return file.getvalue()


def is_burned_in(header: Mapping[str, str]) -> bool:
    """Whether the pixels may show who the patient is, and so must never be shown."""
    return header.get("burned_in", "").upper() == "YES"


def fitted(image: Image.Image, side: int) -> Image.Image:
    """Resize so that the longer side is `side`."""
    scale = side / max(image.size)
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    if scale >= 1:
        return image.resize(size, Image.Resampling.BICUBIC)
    return image.resize(size, Image.Resampling.BILINEAR, reducing_gap=2)
