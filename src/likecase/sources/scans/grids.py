"""Where a source's voxels lie in the patient, in LPS millimetres."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np

from likecase.arrays import Array
from likecase.sources.dicom.series import Series

CLEARLY_THICKER = 1.3
X, Y, Z = range(3)


class SourceImages(NamedTuple):
    """The DICOM images that a scan was read from, as a SEG or an RTSTRUCT refers to them."""

    patient: str
    series: str
    frames: tuple[tuple[str, int], ...]
    """For each slice, a hash of its file's SOPInstanceUID and its frame number there."""
    is_multi_frame: bool


@dataclass(frozen=True, eq=False)
class Grid:
    """Parallel slices, which need be neither evenly spaced nor squarely above each other."""

    origins: Array
    """The centre of each slice's first pixel."""
    steps: Array
    """The vectors to the next slice (at right angles, and on average), row and column."""
    shape: tuple[int, int, int]
    numbers: tuple[int, ...]
    """The number by which users know each slice."""
    placed: bool = True
    """False if the source does not say where the patient lies."""
    space: str = ""
    """A hash of the frame of reference, if there is one."""
    as_stored: bool = False
    """Whether the slices are viewed as they are stored, and not turned by the patient's axes."""
    images: SourceImages | None = None

    @classmethod
    def of(cls, series: Series) -> Grid:
        frames, count = series.frames, len(series.frames)
        across, down = np.reshape(series.orientation or (1.0, 0, 0, 0, 1, 0), (2, 3))
        axes = np.array([np.cross(across, down), down, across])
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
        steps = axes * np.array(series.spacing)[:, None]
        origins = np.array([frame.position or n * steps[0] for n, frame in enumerate(frames)])
        if not series.orientation:
            origins[:, :2] = 0
        if count > 1:
            steps[0] = axes[0] * ((origins[-1] - origins[0]) @ axes[0]) / (count - 1)
        numbers = (f.number for f in frames) if len(series.files) == 1 else range(count)
        placed = bool(series.orientation and frames[0].position)
        shape = (count, *series.shape)
        return cls(origins, steps, shape, tuple(numbers), placed, series.space, series.as_stored)

    @cached_property
    def spacing(self) -> Array:
        return np.asarray(np.linalg.norm(self.steps, axis=1))

    @cached_property
    def offsets(self) -> Array:
        """Each slice's origin from the first one's, in `steps`: (n, 0, 0) on a regular grid."""
        return np.asarray((self.origins - self.origins[0]) @ np.linalg.inv(self.steps))

    def points(self, indices: Array) -> Array:
        """Whole slice, row and column numbers → millimetres, a row for each."""
        return np.asarray(self.origins[indices[:, 0]] + indices[:, 1:] @ self.steps[1:])

    def indices(self, points: Array) -> Array:
        """Millimetres → fractional slice, row and column, a row for each."""
        found: Array = (points - self.origins[0]) @ np.linalg.inv(self.steps)
        depths = self.offsets[:, 0]
        beyond = found[:, 0] - np.clip(found[:, 0], depths[0], depths[-1])
        between = np.interp(found[:, 0], depths, np.arange(len(depths)))
        found[:, 0] = between + beyond
        found[:, 1:] -= self.offsets[np.rint(between).astype(int), 1:]
        return found

    def holds(self, indices: Array) -> bool:
        """Whether all these fractional indices lie within the grid."""
        return bool(((indices >= -0.5) & (indices <= np.array(self.shape) - 0.5)).all())

    def slice_axis(self) -> int:
        """The axis across the plane of acquisition: clearly the thickest, or else the axial."""
        if not self.placed or self.as_stored:
            return 0
        if 1 in self.shape:
            return self.shape.index(1)
        _, middle, thickest = np.sort(self.spacing)
        if thickest > CLEARLY_THICKER * middle:
            return int(self.spacing.argmax())
        return self._anatomical().index(Z)

    def view(self, slice_axis: int) -> tuple[list[int], list[bool]]:
        """The axes to take as slices, rows and columns, and which of those to reverse."""
        if not self.placed or self.as_stored:
            return [0, 1, 2], [False] * 3
        along = self._anatomical()
        wanted = {Z: (Z, Y, X), Y: (Y, Z, X), X: (X, Z, Y)}[along[slice_axis]]
        order = [along.index(direction) for direction in wanted]
        reverse = [bool(self.steps[axis, along[axis]] < 0) for axis in order]
        reverse[1] ^= wanted[1] == Z  # Rows run down from the head.
        return order, reverse

    def _anatomical(self) -> tuple[int, ...]:
        """The patient's axis that each of the grid's is closest to."""
        cosines = np.abs(self.steps / self.spacing[:, None])
        return max(permutations(range(3)), key=lambda along: cosines[range(3), along].sum())
