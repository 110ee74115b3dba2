"""An image that is to be indexed or searched for, before it is read."""

from __future__ import annotations

import hashlib
import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn, TypeAlias

from likecase.cases.annotation import Annotation
from likecase.cases.case import Kind
from likecase.cases.place import Place
from likecase.cases.region import Region
from likecase.errors import NotACaseError, UnreadableError, UsageError
from likecase.sources.archives import archive_of, member_bytes, members
from likecase.sources.tables.columns import storable_cells

if TYPE_CHECKING:
    from PIL import Image
    from pydicom import Dataset

    from likecase.arrays import Array
    from likecase.cases.picture import Item

    Pixels: TypeAlias = Array | Dataset | Image.Image


class Composite:
    """A case that is not one plain file, and so knows how it is read and when it has changed."""

    @property
    def kind(self) -> Kind:
        return Kind.PICTURE

    @property
    def path(self) -> str | None:
        return None

    @property
    def part(self) -> str:
        """A key that tells it from other series at its path. For a subject, its name."""
        return ""

    @property
    def files(self) -> Sequence[str]:
        return ()

    def recipe(self) -> str | None:
        """Text to store, from which it can be read again. None if its path is enough."""
        return None

    def stamp(self) -> str:
        """Text that is quick to get and changes when it does, such as its files' times."""
        return ""

    def check(self, entry: Entry, name: str) -> None:
        """Raise UsageError if it is known, without reading it, that the entry's mark misses it."""

    @abstractmethod
    def digest(self) -> bytes:
        """A hash of its bytes."""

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


@dataclass(frozen=True, slots=True, init=False)
class Entry:
    """An image, a path or an object in memory, with what a manifest's row would say of it.

    A lesion is marked by an `annotation`, or by the arguments that `Annotation.of` takes: a `box`,
    a `point` (x,y, or x,y,z in voxels or with `millimetres` in LPS), or a `mask`.
    """

    image: str | os.PathLike[str] | Pixels | Composite
    label: str | None
    """Several labels are joined by bars, as in "Effusion|Mass"."""
    patient: str | None
    annotation: Annotation | None
    slice: int | None
    """The slice, frame or page that a box or a point x,y lies on, or that is the whole case."""
    columns: Mapping[str, str]

    def __init__(
        self,
        image: str | os.PathLike[str] | Pixels | Composite,
        *,
        label: str | None = None,
        patient: str | None = None,
        annotation: Annotation | None = None,
        box: Sequence[float | str] | None = None,
        point: Sequence[float | str] | None = None,
        millimetres: bool = False,
        mask: str | os.PathLike[str] | None = None,
        mask_value: int | None = None,
        slice: int | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> None:
        if isinstance(image, str) and not image:
            raise UsageError("The name of the image is empty.")
        if slice is not None and slice < 0:
            raise UsageError(f"The slice {slice} is negative. The first slice is 0.")
        marked = Annotation.of(
            box=box, point=point, millimetres=millimetres, mask=mask, mask_value=mask_value
        )
        object.__setattr__(self, "image", image)
        object.__setattr__(self, "label", label)
        object.__setattr__(self, "patient", patient)
        object.__setattr__(self, "annotation", marked or annotation)
        object.__setattr__(self, "slice", slice)
        object.__setattr__(self, "columns", columns or {})

    @property
    def region(self) -> Region | None:
        return self.annotation.region if self.annotation else None

    @property
    def mask(self) -> str | None:
        return self.annotation.mask if self.annotation else None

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
    def kind(self) -> Kind:
        return self.image.kind if isinstance(self.image, Composite) else Kind.PICTURE

    @property
    def place(self) -> Place:
        return Place(self.path, self.part, self.slice, self.annotation)

    def recipe(self) -> str | None:
        return self.image.recipe() if isinstance(self.image, Composite) else None

    @property
    def files(self) -> list[str]:
        own = self.image.files if isinstance(self.image, Composite) else filter(None, [self.path])
        return [*own, *self._mask_files]

    @property
    def facts(self) -> dict[str, str]:
        """Its label, patient and columns, without those that must never be kept."""
        roles = {"label": self.label, "patient": self.patient}
        return storable_cells(self.columns) | storable_cells(roles)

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
        return [self.mask] if self.mask else []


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
    """Whether a file is known to be missing. False if we may not look, or if it is on a PACS."""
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
    """A file's size and times, or those of the zip file that holds it."""
    status = os.stat(archive_of(path) or path)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def digest_of(path: str) -> bytes:
    """A hash of a file's bytes."""
    if archive_of(path):
        return hashlib.sha256(member_bytes(path)).digest()[:16]
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()[:16]
