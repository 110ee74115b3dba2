"""A DICOM series or a volume file as a case."""

from __future__ import annotations

import hashlib
import json
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from likecase.cases.annotation import Annotation
from likecase.cases.case import Kind
from likecase.cases.place import VOLUME_PART
from likecase.cases.scan import Scan
from likecase.cases.volume import Volume
from likecase.errors import UsageError
from likecase.sources.dicom.reading import check_series_annotation, read_series
from likecase.sources.dicom.series import Series
from likecase.sources.entry import Composite, Entry, digest_of, stamp_of
from likecase.sources.formats import is_volume
from likecase.sources.scans.detached import files_of
from likecase.sources.scans.reading import check_annotation, read_volume_file


class Stack(Composite):
    """Slices in local files that are read as one volume."""

    @property
    def kind(self) -> Kind:
        return Kind.VOLUME

    @staticmethod
    def from_recipe(recipe: str) -> Stack:
        match json.loads(recipe):
            case str(path):
                return FileStack(path)
            case {"path": path, "index": index}:
                return FileStack(path, index)
            case series:
                return SeriesStack(Series.from_json(series))

    def stamp(self) -> str:
        stamps = ascii([(file, stamp_of(file)) for file in self.files])
        return hashlib.sha256(stamps.encode()).hexdigest()[:32]

    def digest(self) -> bytes:
        digests = _digests(tuple(self.files), self.stamp())
        return hashlib.sha256(digests + self.part.encode()).digest()[:16]

    def read(self, entry: Entry) -> Scan:
        volume = self.volume(entry.annotation, entry.slice)
        if entry.annotation or entry.slice is None:
            return Scan(volume)
        return Scan(_one_slice(volume, entry.slice, str(self.path)))

    @abstractmethod
    def volume(self, annotation: Annotation | None, slice: int | None) -> Volume:
        """All its voxels, with the lesion that the annotation marks on that slice."""


@dataclass(frozen=True)
class SeriesStack(Stack):
    """One volume of a DICOM series."""

    series: Series

    @cached_property
    def path(self) -> str:
        return self.series.path

    @property
    def part(self) -> str:
        return self.series.part

    @property
    def files(self) -> list[str]:
        return self.series.files

    def recipe(self) -> str:
        return json.dumps(self.series)

    def check(self, entry: Entry, name: str) -> None:
        check_series_annotation(self.series, entry.annotation, entry.slice, name)

    def volume(self, annotation: Annotation | None, slice: int | None) -> Volume:
        return read_series(self.series, annotation, slice)

    def as_acquired(self) -> Volume:
        """In the slices that the scanner made, on which boxes are drawn."""
        return read_series(self.series, as_acquired=True)


@dataclass(frozen=True)
class FileStack(Stack):
    """A volume file, a TIFF stack or an animation."""

    file: str
    index: int | None = None
    """Which volume, if the file is 4D."""

    @property
    def path(self) -> str:
        return self.file

    @property
    def part(self) -> str:
        return "" if self.index is None else f"{VOLUME_PART}{self.index}"

    @property
    def files(self) -> list[str]:
        return files_of(self.file)

    def digest(self) -> bytes:
        """A stack of pictures has the same digest as its pages, which is that of their file."""
        is_picture_stack = self.index is None and not is_volume(self.file)
        return digest_of(self.file) if is_picture_stack else super().digest()

    def recipe(self) -> str:
        is_whole = self.index is None
        return json.dumps(self.file if is_whole else {"path": self.file, "index": self.index})

    def check(self, entry: Entry, name: str) -> None:
        check_annotation(self.file, entry.annotation, entry.slice, name)

    def volume(self, annotation: Annotation | None, slice: int | None) -> Volume:
        return read_volume_file(self.file, annotation, slice, self.index)


@lru_cache(maxsize=1)
def _digests(files: tuple[str, ...], stamp: str) -> bytes:
    """Kept while the stamp holds, since the volumes of a 4D file come one after another."""
    return b"".join(map(digest_of, files))


def _one_slice(volume: Volume, number: int, name: str) -> Volume:
    """The slice that users know by this number, as a volume of its own."""
    if number not in volume.slices:
        first, last = min(volume.slices), max(volume.slices)
        raise UsageError(f"there is no slice {number} in {name}. Its slices are {first} to {last}.")
    at = volume.slices.index(number)
    return replace(volume, voxels=volume.voxels[at : at + 1].copy(), slices=(number,))
