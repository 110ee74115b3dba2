"""A scan's voxels in one standard arrangement, and the lesion that may be marked in them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from likecase.arrays import Array, BoolArray, ByteArray


@dataclass(frozen=True, eq=False)
class Lesion:
    centre: tuple[float, float, float]
    """In voxels: slice, row, column."""
    extent: tuple[float, float, float] | None = None
    """In millimetres along the same axes. None for a point; 0 across slices for a box on one."""
    mask: BoolArray | None = None
    """Of the volume's shape, where the lesion was outlined."""


@dataclass(frozen=True, eq=False)
class Window:
    """The greys in which a source asks for its values to be shown."""

    low: float
    high: float
    greys: ByteArray
    """For evenly spaced values from `low` to `high`."""

    @property
    def bounds(self) -> tuple[float, float]:
        """The values between which the greys change."""
        changes = np.flatnonzero(np.diff(self.greys))
        first, last = np.linspace(self.low, self.high, len(self.greys))[changes[[0, -1]] + (0, 1)]
        return float(first), float(last)

    def apply(self, values: Array) -> ByteArray:
        last = len(self.greys) - 1
        places = np.subtract(values, self.low, dtype=np.float32) * (last / (self.high - self.low))
        return np.asarray(self.greys[np.rint(places).clip(0, last).astype(np.int32)])


@dataclass(frozen=True, eq=False)
class Volume:
    voxels: Array
    """Slices × rows × columns, rescaled to real values, as int16 or float32.

    However a file stores them, slices lie in the plane of acquisition, or are axial where no axis
    is clearly the thickest, and each is turned as radiologists view it.
    """
    spacing: tuple[float, float, float]
    """Millimetres along those axes."""
    hounsfield: bool
    slices: tuple[int, ...]
    """The number by which users know each slice."""
    lesion: Lesion | None = None
    header: dict[str, str] = field(default_factory=dict, repr=False)
    """The DICOM tags that are kept, as in a Picture."""
    axis: int = 0
    """The source's axis that `slices` counts along: 0 its slices (z), 1 its rows, 2 its columns."""
    frames: Mapping[int, tuple[float, ...]] = field(default_factory=dict, repr=False)
    """By slice number, as a Picture's `frame`."""
    window: Window | None = None
    """Stated by X-ray images, such as tomosynthesis, whose values have no units to go by."""
