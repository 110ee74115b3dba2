"""What marks a lesion: a box, a point or a mask, as a user gave it.

An annotation is passed, stored and exported in this one form. Reading the image turns it into a
`Region` of a picture's pixels or a `Lesion` in a volume's voxels.
"""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from enum import StrEnum

from likecase.cases.region import Region, coordinates
from likecase.errors import UsageError

POINT_REACH = 16
"""How far from a point, in pixels, voxels or millimetres, its lesion is taken to extend."""


class Shape(StrEnum):
    BOX = "box"
    POINT = "point"
    """x,y in a picture or on a slice."""
    VOXEL = "voxel"
    """x,y,z in a volume's voxels."""
    MILLIMETRES = "millimetres"
    """x,y,z in the scanner's LPS space."""
    MASK = "mask"


COLUMNS = {
    Shape.BOX: ("x", "y", "width", "height"),
    Shape.VOXEL: ("x", "y", "z"),
    Shape.MILLIMETRES: ("x_mm", "y_mm", "z_mm"),
    Shape.POINT: ("x", "y"),
    Shape.MASK: ("mask", "mask_value"),
}
"""The columns of a manifest that hold each shape."""


@dataclass(frozen=True, slots=True)
class Annotation:
    shape: Shape
    numbers: tuple[float, ...] = ()
    """The coordinates of a box or a point, in the order of its `COLUMNS`."""
    mask: str | None = None
    """The path of a mask picture, mask volume, SEG or RTSTRUCT."""
    mask_value: int | None = None
    """One label value, segment or ROI number of the mask. None stands for each of them."""

    @classmethod
    def of(
        cls,
        *,
        box: Sequence[float | str] | None = None,
        point: Sequence[float | str] | None = None,
        millimetres: bool = False,
        mask: str | os.PathLike[str] | None = None,
        mask_value: int | None = None,
    ) -> Annotation | None:
        """Check a user's arguments. None if they mark nothing."""
        if sum(given is not None for given in (box, point, mask)) > 1:
            raise UsageError("Give one of a box, a point and a mask.")
        if mask:
            return cls(Shape.MASK, mask=os.fspath(mask), mask_value=mask_value)
        if isinstance(point, Sized) and (len(point) == 3 or millimetres):
            shape = Shape.MILLIMETRES if millimetres else Shape.VOXEL
            # To the digits that are stored, so that it equals itself when it is read back.
            return cls(shape, tuple(float(f"{n:.10g}") for n in coordinates("point", point, 3)))
        region = Region.of(box, point)
        return cls.of_region(region) if region else None

    @classmethod
    def of_region(cls, region: Region) -> Annotation:
        return cls(Shape.POINT if region.is_point else Shape.BOX, region.numbers)

    @classmethod
    def from_cells(cls, cells: Mapping[str, str]) -> Annotation | None:
        """Read a manifest's cells, in which numbers are spelled plainly. None if none marks."""
        if mask := cells.get("mask"):
            value = cells.get("mask_value")
            return cls.of(mask=mask, mask_value=int(value) if value else None)

        def numbers(shape: Shape) -> list[str]:
            return [cells.get(name, "") for name in COLUMNS[shape]]

        if any(numbers(Shape.BOX)[2:]):
            return cls.of(box=numbers(Shape.BOX))
        if any(numbers(Shape.MILLIMETRES)):
            return cls.of(point=numbers(Shape.MILLIMETRES), millimetres=True)
        point = numbers(Shape.VOXEL if cells.get("z") else Shape.POINT)
        return cls.of(point=point) if any(point) else None

    def to_cells(self) -> dict[str, str]:
        """The cells of a manifest from which `from_cells` makes it again."""
        if self.mask:
            value = {} if self.mask_value is None else {"mask_value": str(self.mask_value)}
            return {"mask": self.mask, **value}
        texts = (f"{number:.10g}" for number in self.numbers)
        return dict(zip(COLUMNS[self.shape], texts, strict=True))

    @property
    def region(self) -> Region | None:
        """Its pixels, if it is a box or a point x,y."""
        is_flat = self.shape in (Shape.BOX, Shape.POINT)
        return Region(*map(int, self.numbers)) if is_flat else None

    def overlap(self, other: Annotation) -> float:
        """The intersection over union of two annotations on one image, from 0 to 1.

        Masks are compared by their values, since a mask that is redrawn keeps them.
        """
        if self.mask or other.mask:
            return float(bool(self.mask and other.mask) and self.mask_value == other.mask_value)
        if self.shape != other.shape and not (self.region and other.region):
            return 0.0
        ours, theirs = self._spans(), other._spans()
        shared = math.prod(
            max(0.0, min(a[1], b[1]) - max(a[0], b[0])) for a, b in zip(ours, theirs, strict=True)
        )
        sizes = [math.prod(stop - start for start, stop in spans) for spans in (ours, theirs)]
        return shared / (sum(sizes) - shared)

    def _spans(self) -> list[tuple[float, float]]:
        """Where it starts and stops along each axis."""
        if self.shape is Shape.BOX:
            x, y, width, height = self.numbers
            return [(x, x + width), (y, y + height)]
        return [(centre - POINT_REACH, centre + POINT_REACH) for centre in self.numbers]

    def __str__(self) -> str:
        if self.mask:
            return f"mask {self.mask_value or ''}".strip()
        return ",".join(self.to_cells().values()) + "mm" * (self.shape is Shape.MILLIMETRES)
