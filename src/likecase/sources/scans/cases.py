"""A series or a volume file as a case."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from likecase.cases.case import Kind
from likecase.cases.place import VOLUME_PART
from likecase.cases.scan import Scan
from likecase.cases.volume import Volume
from likecase.errors import UsageError
from likecase.sources.dicom.reading import check_series_annotation, read_series
from likecase.sources.dicom.series import Series
from likecase.sources.entry import Composite, Entry, digest_of, stamp_of
from likecase.sources.scans.detached import files_of
from likecase.sources.scans.reading import check_annotation, read_volume_file


@dataclass(frozen=True)
class Stack(Composite):
    """A DICOM series, or the path of a volume file or TIFF stack."""

    source: Series | str
    index: int | None = None
    """Which volume of a 4D file."""

    @property
    def kind(self) -> Kind:
        return Kind.VOLUME

    @classmethod
    def from_recipe(cls, recipe: str) -> Stack:
        source = json.loads(recipe)
        if isinstance(source, dict):
            return cls(source["path"], source["index"])
        return cls(source if isinstance(source, str) else Series.from_json(source))

    @cached_property
    def path(self) -> str:
        return self.source if isinstance(self.source, str) else self.source.path

    @property
    def part(self) -> str:
        if self.index is not None:
            return f"{VOLUME_PART}{self.index}"
        return "" if isinstance(self.source, str) else self.source.part

    @property
    def files(self) -> list[str]:
        return files_of(self.source) if isinstance(self.source, str) else self.source.files

    @property
    def series_uid(self) -> str:
        return "" if isinstance(self.source, str) else self.source.uid

    def recipe(self) -> str:
        if self.index is not None:
            return json.dumps({"path": self.source, "index": self.index})
        return json.dumps(self.source)

    def stamp(self) -> str:
        stamps = ascii([(file, stamp_of(file)) for file in self.files])
        return hashlib.sha256(stamps.encode()).hexdigest()[:32]

    def digest(self) -> bytes:
        digests = _digests(tuple(self.files), self.stamp())
        return hashlib.sha256(digests + self.part.encode()).digest()[:16]

    def check(self, entry: Entry, name: str) -> None:
        if isinstance(self.source, str):
            check_annotation(self.source, entry.annotation, entry.slice, name)
        else:
            check_series_annotation(self.source, entry.annotation, entry.slice, name)

    def read(self, entry: Entry) -> Scan:
        source, annotation = self.source, entry.annotation
        volume = (
            read_volume_file(source, annotation, entry.slice, self.index)
            if isinstance(source, str)
            else read_series(source, annotation, entry.slice)
        )
        return Scan(
            volume
            if annotation or entry.slice is None
            else _section(volume, entry.slice, self.path)
        )


@lru_cache(maxsize=1)
def _digests(files: tuple[str, ...], stamp: str) -> bytes:
    """Kept while the stamp holds, since the volumes of a 4D file come one after another."""
    return b"".join(map(digest_of, files))


def _section(volume: Volume, number: int, name: str) -> Volume:
    """The slice that users know by this number, as a volume of its own."""
    if number not in volume.slices:
        first, last = min(volume.slices), max(volume.slices)
        raise UsageError(f"there is no slice {number} in {name}. Its slices are {first} to {last}.")
    at = volume.slices.index(number)
    return replace(volume, voxels=volume.voxels[at : at + 1].copy(), slices=(number,))
