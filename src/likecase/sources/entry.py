"""An image that is to be indexed or searched for, before it is read."""

from __future__ import annotations

import hashlib
import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence, Sized
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Final, NoReturn, TypeAlias

from likecase.case import Region, coordinates
from likecase.errors import NotACaseError, UnreadableError, UsageError
from likecase.sources.archives import archive_of, member_bytes, members
from likecase.sources.scans.marks import Mark, MaskKind
from likecase.sources.tables.columns import kept

if TYPE_CHECKING:
    from PIL import Image
    from pydicom import Dataset

    from likecase.arrays import Array
    from likecase.picture import Item

    Pixels: TypeAlias = Array | Dataset | Image.Image


class Composite:
    """A case that is not one plain file, and so knows how it is read and when it has changed."""

    @property
    def kind(self) -> str:
        return "picture"

    @property
    def path(self) -> str | None:
        return None

    @property
    def part(self) -> str:
        """What tells it from others at its path. A subject's is its name, and its id."""
        return ""

    @property
    def files(self) -> Sequence[str]:
        return ()

    def recipe(self) -> str | None:
        """What is stored so that it can be read again."""
        return None

    def stamp(self) -> str:
        """Quick to find, and the same while it is unchanged; or empty if there is no such thing."""
        return ""

    def check(self, entry: Entry, name: str) -> None:
        """Raise UsageError if it is known, without reading it, that the entry's mark misses it."""

    @abstractmethod
    def digest(self) -> bytes: ...

    @abstractmethod
    def read(self, entry: Entry) -> Item: ...


@dataclass(frozen=True)
class Failed(Composite):
    """What turned out to be no case, or unreadable, while sources were being listed."""

    name: str
    error: UnreadableError

    @property
    def path(self) -> str:
        return self.name

    def read(self, *_: object) -> NoReturn:
        raise self.error

    stamp = digest = read


@dataclass(frozen=True, slots=True)
class Entry:
    """An image, a path or an object in memory, with what a manifest's row would say of it."""

    image: str | os.PathLike[str] | Pixels | Composite
    _: KW_ONLY
    label: str | None = None
    patient: str | None = None
    box: Sequence[float | str] | None = None
    point: Sequence[float | str] | None = None
    """x,y in a picture or on a slice; or x,y,z in a volume's voxels."""
    millimetres: bool = False
    """Whether the point is x,y,z in the scanner's LPS space instead."""
    slice: int | None = None
    mask: str | os.PathLike[str] | None = None
    mask_value: int | None = None
    """One label value, segment or ROI number of the mask. By default each is a lesion."""
    mask_kind: MaskKind = field(default="label", repr=False)
    columns: Mapping[str, str] = field(default_factory=dict)
    region: Region | None = field(init=False)

    def __post_init__(self) -> None:
        if isinstance(self.image, str) and not self.image:
            raise UsageError("The name of the image is empty.")
        if (self.box is None) + (self.point is None) + (self.mask is None) < 2:
            raise UsageError("Give one of a box, a point and a mask.")
        region = None
        if isinstance(self.point, Sized) and (len(self.point) == 3 or self.millimetres):
            object.__setattr__(self, "point", coordinates("point", self.point, 3))
        else:
            region = Region.of(self.box, self.point)
        object.__setattr__(self, "region", region)
        if self.slice is not None and self.slice < 0:
            raise UsageError(f"The slice {self.slice} is negative. The first slice is 0.")

    @property
    def is_marked(self) -> bool:
        return self.mark is not None

    @property
    def mark(self) -> Mark | None:
        """The lesion, as the readers of volumes take it."""
        if self.region:
            return Mark("region", self.region.numbers, self.slice)
        if self.point is not None:
            kind: Final = "millimetres" if self.millimetres else "voxel"
            return Mark(kind, tuple(map(float, self.point)))
        if self.mask:
            return Mark(self.mask_kind, (self.mask_value or 0,), path=os.fspath(self.mask))
        return None

    @property
    def is_composite(self) -> bool:
        return isinstance(self.image, Composite)

    @property
    def is_no_case(self) -> bool:
        return isinstance(self.image, Failed) and isinstance(self.image.error, NotACaseError)

    @property
    def path(self) -> str | None:
        if isinstance(self.image, Composite):
            return self.image.path
        return os.fspath(self.image) if isinstance(self.image, str | os.PathLike) else None

    @property
    def part(self) -> str:
        return self.image.part if isinstance(self.image, Composite) else ""

    @property
    def kind(self) -> str:
        return self.image.kind if isinstance(self.image, Composite) else "picture"

    @property
    def files(self) -> list[str]:
        own = self.image.files if isinstance(self.image, Composite) else filter(None, [self.path])
        return [*own, *self._mask_files]

    @property
    def facts(self) -> dict[str, str]:
        """Its label, patient and columns, without those that must never be kept."""
        return kept(self.columns) | kept({"label": self.label, "patient": self.patient})

    @property
    def name(self) -> str:
        if is_url(self.path):  # Its filters may name a patient.
            return str(self.path).partition("?")[0]
        return self.path or self.part or f"the {type(self.image).__name__}"

    def stamp(self) -> str:
        own = self.image.stamp() if isinstance(self.image, Composite) else stamp_of(self.name)
        return " ".join([own, *map(stamp_of, self._mask_files)])

    def digest(self) -> bytes:
        own = self.image.digest() if isinstance(self.image, Composite) else digest_of(self.name)
        return b"".join([own, *map(digest_of, self._mask_files)])

    @property
    def _mask_files(self) -> list[str]:
        return [os.fspath(self.mask)] if self.mask else []


class Listed(list[Entry]):
    """A source whose entries are all at hand."""

    kind = "picture"
    origin: str | None = None


def is_url(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def canonical(path: str | os.PathLike[str]) -> str:
    """One absolute spelling of a path. A file that is a link keeps its own name."""
    if is_url(path):
        return str(path)
    if os.path.isdir(path):
        return os.path.realpath(path)
    folder, name = os.path.split(os.path.join(os.getcwd(), path))
    return os.path.join(os.path.realpath(folder), name)


def has_vanished(path: str) -> bool:
    """A file that we may not look at has not, and of a PACS we cannot tell."""
    try:
        if archive_of(path):
            return not members(path)
        os.lstat(path)
    except UnreadableError:
        pass
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError) and not is_url(path)
    return False


def stamp_of(path: str) -> str:
    status = os.stat(archive_of(path) or path)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def digest_of(path: str) -> bytes:
    if archive_of(path):
        return hashlib.sha256(member_bytes(path)).digest()[:16]
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()[:16]
