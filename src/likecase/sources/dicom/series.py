"""What a glance at a DICOM file tells, and the cases that glances add up to.

These are tuples of plain values: `json.dumps` writes them, and `from_json` takes what
`json.loads` gives back.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

Numbers = tuple[float, ...]
Layout = tuple[str, int, str, int, float, float]
"""A plain slice's file stamp, and its pixels' offset, dtype, bits stored, slope and intercept."""


class Plane(NamedTuple):
    """One frame's place in space and time. What a header does not say is empty."""

    position: Numbers
    orientation: Numbers
    spacing: Numbers
    """Between slices, rows and columns."""
    echo: float
    time: Numbers
    """A temporal index or 0, and then whatever else may order the images of one position."""


class HeaderSummary(NamedTuple):
    instance: str
    series: str
    study: str
    space: str
    """The frame of reference."""
    shape: tuple[int, int]
    planes: tuple[Plane, ...]
    layout: Layout | None = None

    @classmethod
    def from_json(cls, value: list[Any]) -> HeaderSummary:
        flat = cls(*_frozen(value))
        return flat._replace(planes=tuple(Plane(*_frozen(plane)) for plane in flat.planes))


class Frame(NamedTuple):
    path: str
    number: int
    """In its file."""
    position: Numbers
    layout: Layout | None = None


class Still(NamedTuple):
    path: str
    frame: int | None = None
    """None unless the file has several."""


class Series(NamedTuple):
    uid: str
    part: str
    """Tells it from other series, whatever their files are called."""
    space: str
    shape: tuple[int, int]
    orientation: Numbers
    spacing: Numbers
    frames: tuple[Frame, ...]
    """In order along the slice normal; a cine's in order of time, and without positions."""

    @classmethod
    def from_json(cls, value: list[Any]) -> Series:
        *fields, frames = value
        return cls._make((*_frozen(fields), tuple(Frame(*_frozen(frame)) for frame in frames)))

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(frame.path for frame in self.frames))

    @property
    def path(self) -> str:
        """Its one file, or the folder that holds them all."""
        return os.path.commonpath(self.files)


class Cases(NamedTuple):
    stills: list[Still]
    series: list[Series]
    skipped: Counter[str]


def _frozen(values: Iterable[Any]) -> list[Any]:
    return [tuple(value) if isinstance(value, list) else value for value in values]
