"""A case that is a bag of brain regions, as measurements or as the scans to measure."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from likecase.arrays import BoolArray, ByteArray, FloatArray, IntArray


@dataclass(frozen=True)
class Subject:
    values: Mapping[str, Mapping[str, float]]
    """Region → measure → a finite value. What was not measured is absent."""

    def pack(self) -> ByteArray:
        """As descriptors to store. They carry their names, since subjects' regions may differ."""
        text = json.dumps(self.values, sort_keys=True, separators=(",", ":"))
        return np.frombuffer(text.encode(), np.uint8)

    @classmethod
    def unpack(cls, packed: ByteArray) -> Subject:
        return cls(json.loads(packed.tobytes()))


@dataclass(frozen=True, eq=False)
class Brain:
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


def enclosed(mask: BoolArray) -> BoolArray:
    """The voxels with some of the mask on all six sides: a cortex and what lies within it."""
    inside = np.ones_like(mask)
    for axis in range(mask.ndim):
        inside &= np.logical_or.accumulate(mask, axis)
        inside &= np.flip(np.logical_or.accumulate(np.flip(mask, axis), axis), axis)
    return inside
