"""A case that is a bag of brain regions, as measurements or as the scans to measure."""

from __future__ import annotations

import hashlib
import json
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from likecase.arrays import BoolArray, ByteArray, FloatArray, IntArray
from likecase.cases.fingerprint import FINGERPRINT
from likecase.cases.geometry import Geometry
from likecase.cases.picture import Picture
from likecase.errors import UsageError


class _Unpictured:
    """What a subject has in place of a picture's attributes."""

    @property
    def geometry(self) -> Geometry:
        return Geometry()

    @property
    def is_marked(self) -> bool:
        return False

    @abstractmethod
    def content(self) -> bytes: ...

    def pixels(self) -> bytes:
        return self.content()

    @property
    def header(self) -> dict[str, str]:
        return {}

    @property
    def key(self) -> Picture:
        raise UsageError("A subject has no picture.")

    def fingerprint(self) -> ByteArray:
        """All zeros: having no edges, it is never taken for a near copy."""
        return np.zeros(FINGERPRINT**2, np.uint8)

    def thumbnail(self) -> bytes | None:
        return None


@dataclass(frozen=True)
class Subject(_Unpictured):
    values: Mapping[str, Mapping[str, float]]
    """Region → measure → a finite value. What was not measured is absent."""

    @property
    def columns(self) -> dict[tuple[str, str], float]:
        """Each value under its region and measure."""
        return {(r, m): v for r, measures in self.values.items() for m, v in measures.items()}

    def content(self) -> bytes:
        return hashlib.sha256(self.pack().tobytes()).digest()[:16]

    def updated(self, newer: Subject) -> Subject:
        """A subject with the values of both, and the newer one's where they overlap."""
        regions = {**self.values, **newer.values}
        return Subject(
            {name: {**self.values.get(name, {}), **newer.values.get(name, {})} for name in regions}
        )

    def pack(self) -> ByteArray:
        """Its values as bytes to store, with their names, since subjects' regions may differ."""
        text = json.dumps(self.values, sort_keys=True, separators=(",", ":"))
        return np.frombuffer(text.encode(), np.uint8)

    @classmethod
    def unpack(cls, packed: ByteArray) -> Subject:
        return cls(json.loads(packed.tobytes()))


@dataclass(frozen=True, eq=False)
class Brain(_Unpictured):
    """One subject's scans and regions on one grid, in the subject's own space."""

    pet: FloatArray
    """NaN where the scan does not reach."""
    mr: FloatArray
    """T1-weighted."""
    labels: IntArray
    """Each voxel's region, from 1. Zero is none."""
    spacing: tuple[float, ...]
    """Millimetres along each axis of the arrays."""
    names: Sequence[str]
    """Label n is the region `names[n - 1]`."""

    def content(self) -> bytes:
        arrays = (self.pet, self.mr, self.labels)
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).digest()[:16]

    def thumbnail(self) -> bytes | None:
        """The PET's middle axial slice, within the regions."""
        middle = len(self.pet) // 2
        uptake = np.nan_to_num(self.pet[middle]) * enclosed(self.labels[middle] > 0)
        grey = 255 * np.clip(uptake / max(float(np.quantile(uptake, 0.995)), 1e-12), 0, 1)
        return Picture(Image.fromarray(grey.astype(np.uint8))).thumbnail()


def enclosed(mask: BoolArray) -> BoolArray:
    """The voxels with some of the mask on all six sides: a cortex and what lies within it."""
    inside = np.ones_like(mask)
    for axis in range(mask.ndim):
        inside &= np.logical_or.accumulate(mask, axis)
        inside &= np.flip(np.logical_or.accumulate(np.flip(mask, axis), axis), axis)
    return inside
