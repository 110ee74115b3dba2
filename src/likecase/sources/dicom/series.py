"""Summaries of DICOM headers, and the stills and series that they add up to.

These are tuples of plain values: `json.dumps` writes them, and `from_json` takes what
`json.loads` gives back. Collections store a `Series` that way, so a new field needs a default.
"""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

Numbers = tuple[float, ...]
Layout = tuple[str, int, str, int, float, float]
"""A plain slice's file stamp, and its pixels' offset, dtype, bits stored, slope and intercept."""


class Plane(NamedTuple):
    """One frame's place, and the acquisition it belongs to. What is not stated is empty or 0."""

    position: Numbers
    orientation: Numbers
    spacing: Numbers
    """Millimetres between slices, rows and columns."""
    echo: float
    time: Numbers
    """Temporal position, trigger time, acquisition number, acquisition time, instance number."""
    component: int = 0
    """A checksum of the stack and the complex component, such as magnitude or phase."""
    contrast: Numbers = ()
    """Checksums of the diffusion and of the other settings, then the non-spatial dimensions."""
    delay: float = 0
    """The inversion time, the phase of the heartbeat, or a PET frame's reference time."""
    dimensions: Numbers = ()
    """An enhanced frame's DimensionIndexValues, which give the order of presentation."""


class HeaderSummary(NamedTuple):
    """All that is needed of a file to group it with others. It names no patient."""

    instance: str
    series: str
    study: str
    space: str
    """A hash of the frame of reference."""
    shape: tuple[int, int]
    planes: tuple[Plane, ...]
    layout: Layout | None = None
    concatenation: str = ""
    """The UID shared by the files over which one multi-frame image is spread."""
    as_stored: bool = False
    """Whether it is viewed the way up that it is stored, as a mammogram is."""

    @classmethod
    def from_json(cls, value: list[Any]) -> HeaderSummary:
        fields = _with_tuples(value)
        fields[_PLANES] = tuple(Plane(*_with_tuples(plane)) for plane in fields[_PLANES])
        return cls(*fields)


class Frame(NamedTuple):
    """One slice of a series."""

    path: str
    number: int
    """From 0, among its file's frames or a mosaic's tiles."""
    position: Numbers
    layout: Layout | None = None
    instance: str = ""
    """A hash of its file's SOPInstanceUID."""


class Still(NamedTuple):
    """An image that is a case on its own."""

    path: str
    frame: int | None = None
    """None unless the file has several."""


class Series(NamedTuple):
    """The frames of one volume or cine. A DICOM series may hold several."""

    uid: str
    part: str
    """Tells it from other series, whatever their files are called."""
    space: str
    shape: tuple[int, int]
    orientation: Numbers
    spacing: Numbers
    frames: tuple[Frame, ...]
    """In order along the slice normal; a cine's in order of time, and without positions."""
    as_stored: bool = False

    @classmethod
    def from_json(cls, value: list[Any]) -> Series:
        fields = _with_tuples(value)
        fields[_FRAMES] = tuple(Frame(*_with_tuples(frame)) for frame in fields[_FRAMES])
        return cls(*fields)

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
    """How many images are in no case, by reason."""


_PLANES, _FRAMES = HeaderSummary._fields.index("planes"), Series._fields.index("frames")


def hashed_uid(uid: str) -> str:
    """A stand-in for a UID that a cluster's workers may be sent. Empty if the UID is."""
    return uid and hashlib.sha256(uid.encode()).hexdigest()[:16]


def _with_tuples(values: Iterable[Any]) -> list[Any]:
    return [tuple(value) if type(value) is list else value for value in values]
