"""A network's patch tokens of a case, kept so that a region can be sought in it later."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from likecase.arrays import Array, FloatArray


class Patches(NamedTuple):
    """One grid of tokens for each part of a case: its picture, or each slice of a series."""

    values: Array
    """Parts × rows × columns × channels, at one byte a value."""
    about: FloatArray
    """For each part, the step between those values and then the six numbers of its frame."""

    @classmethod
    def of(cls, maps: FloatArray, frames: Sequence[Sequence[float]]) -> Patches:
        """Quantise the token maps. `frames` has each part's `Picture.placed`."""
        steps = np.maximum(abs(maps).max((1, 2, 3), keepdims=True) / 127, 1e-30)
        about = np.column_stack([steps.ravel(), frames]).astype(np.float32)
        return cls(np.rint(maps / steps).astype(np.int8), about)

    def maps(self, chosen: slice) -> FloatArray:
        """The chosen parts' tokens as floats again."""
        return np.asarray(self.values[chosen] * self.about[chosen, 0, None, None, None])

    def frame(self, row: int) -> FloatArray:
        """The 2×3 matrix from shares of a part's picture to pixels as users mark them."""
        return self.about[row, 1:].reshape(2, 3)
