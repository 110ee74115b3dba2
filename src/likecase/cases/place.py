"""Where a case was seen. A case is its content, so it can move, and can be in several places."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from likecase.cases.annotation import Annotation
from likecase.cases.facts import Facts

NEAR_SLICES = 2
"""A box that has moved by no more slices than this may still mark the same lesion."""
SLIGHT = 0.01
"""The overlap of a whole image with a lesion in it."""
VOLUME_PART = "volume "
"""With its index, the part of one volume of a 4D file."""


class Place(NamedTuple):
    path: str | None
    """A file, a series' folder or an address on a PACS. None for a subject or an array."""
    part: str = ""
    """What tells a series from others at its path, or a subject's name."""
    slice: int | None = None
    annotation: Annotation | None = None

    @property
    def is_in_4d_file(self) -> bool:
        return bool(self.path) and self.part.startswith(VOLUME_PART)

    @property
    def scan(self) -> str | None:
        """What the lesions of one image share, and the volumes of one 4D file."""
        return self.path and self.path + ("" if self.is_in_4d_file else self.part)

    def overlap(self, other: Place) -> float:
        """How far two places in one image are the same thing, from 0 to 1."""
        apart = 0 if self.slice is None or other.slice is None else abs(self.slice - other.slice)
        if self.annotation and other.annotation:
            shared = self.annotation.overlap(other.annotation)
            return shared / (1 + apart) if apart <= NEAR_SLICES else 0.0
        if apart:
            return 0.0
        return 1.0 if (self.slice, self.annotation) == (other.slice, other.annotation) else SLIGHT


@dataclass(frozen=True, slots=True)
class Listing:
    """A case as one source last listed it."""

    source: str | None
    """The manifest, folder, zip file or PACS. None for a file or an array that was given alone."""
    place: Place
    stamp: str = ""
    """The files' sizes and times, by which unchanged files are known without reading them."""
    digest: bytes = b""
    """A hash of the image's bytes, followed by one of its mask's."""
    facts: Facts = field(default_factory=Facts)
    """What the source said, so that a rerun applies only what has changed since."""

    @property
    def image_digest(self) -> bytes:
        return self.digest[:16]
