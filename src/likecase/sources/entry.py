"""An image that is to be indexed or searched for, before it is read."""

from __future__ import annotations

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, TypeAlias

from likecase.case import Region
from likecase.errors import UsageError
from likecase.sources.tables.columns import kept

if TYPE_CHECKING:
    from PIL import Image
    from pydicom import Dataset

    from likecase.arrays import Array
    from likecase.picture import Item

    Pixels: TypeAlias = Array | Dataset | Image.Image


class Composite(ABC):
    """A case that is not one file, and so knows itself how it is read and when it has changed."""

    kind: ClassVar[str]
    part: str
    """What tells it from the others of its source. A subject's is its name, and its id."""

    def stamp(self) -> str:
        """Quick to find, and the same while it is unchanged; or empty if there is no such thing."""
        return ""

    @abstractmethod
    def digest(self) -> bytes: ...

    @abstractmethod
    def read(self) -> Item: ...


@dataclass(frozen=True, slots=True)
class Entry:
    """An image, a path or an object in memory, with what a manifest's row would say of it."""

    image: str | os.PathLike[str] | Pixels | Composite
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
        return self.path or self.part or f"the {type(self.image).__name__}"

    @property
    def part(self) -> str:
        return self.image.part if isinstance(self.image, Composite) else ""

    @property
    def kind(self) -> str:
        return self.image.kind if isinstance(self.image, Composite) else "picture"


def canonical(path: str | os.PathLike[str]) -> str:
    """One absolute spelling of a path. A file that is a link keeps its own name."""
    folder, name = os.path.split(os.path.join(os.getcwd(), path))
    return os.path.join(os.path.realpath(folder), name)


def stamp_of(path: str) -> str:
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def digest_of(path: str) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()[:16]
