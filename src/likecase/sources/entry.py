"""An image that is to be indexed or searched for, before it is read."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from likecase.case import Region
from likecase.errors import UsageError
from likecase.sources.columns import kept

if TYPE_CHECKING:
    from PIL import Image
    from pydicom import Dataset

    from likecase.arrays import Array

    Pixels: TypeAlias = Array | Dataset | Image.Image


@dataclass(frozen=True, slots=True)
class Entry:
    """An image, a path or an object in memory, with what a manifest's row would say of it."""

    image: str | os.PathLike[str] | Pixels
    label: str | None = field(default=None, kw_only=True)
    patient: str | None = field(default=None, kw_only=True)
    box: Sequence[float | str] | None = field(default=None, kw_only=True)
    point: Sequence[float | str] | None = field(default=None, kw_only=True)
    slice: int | None = field(default=None, kw_only=True)
    columns: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    region: Region | None = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "region", Region.of(self.box, self.point))
        if self.slice is not None and self.slice < 0:
            raise UsageError(f"The slice {self.slice} is negative. The first slice is 0.")

    @property
    def path(self) -> str | None:
        return os.fspath(self.image) if isinstance(self.image, str | os.PathLike) else None

    @property
    def facts(self) -> dict[str, str]:
        """Its label, patient and columns, without those that must never be kept."""
        return kept(self.columns) | kept({"label": self.label, "patient": self.patient})

    @property
    def name(self) -> str:
        return self.path or f"the {type(self.image).__name__}"


def canonical(path: str | os.PathLike[str]) -> str:
    """One absolute spelling of a path. A file that is a link keeps its own name."""
    folder, name = os.path.split(os.path.join(os.getcwd(), path))
    return os.path.join(os.path.realpath(folder), name)
