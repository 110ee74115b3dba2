"""Pixel padding: the filler outside the scanned area, which is no part of the grey scale.

See PS3.3 C.7.5.1.1.2.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from pydicom import Dataset

from likecase.arrays import Array, BoolArray

FAR = 0.25
"""Padding this far past the darkest real value, as a share of their range, flattens the rest."""


class Padding(NamedTuple):
    """The stored values from one end to the other, inclusive and in either order."""

    first: float
    last: float

    @classmethod
    def of(cls, dataset: Dataset) -> Padding | None:
        for prefix in ("", "Float", "DoubleFloat"):
            value = dataset.get(f"{prefix}PixelPaddingValue")
            if isinstance(value, int | float):
                limit = dataset.get(f"{prefix}PixelPaddingRangeLimit")
                return cls(value, limit if isinstance(limit, int | float) else value)
        return None

    def covers(self, stored: Array) -> BoolArray:
        # The cast mends a signed value that is written as an unsigned one.
        low, high = np.sort(np.array(self).astype(stored.dtype))
        return np.asarray((stored >= low) & (stored <= high))


def real_range(values: Array, padded: BoolArray) -> tuple[float, float] | None:
    """The least and greatest value that is not padding. None if all are, or none is."""
    if padded.all() or not padded.any():
        return None
    real = ~padded & np.isfinite(values)
    start = values.flat[real.argmax()]
    return values.min(where=real, initial=start).item(), values.max(
        where=real, initial=start
    ).item()


def darken_padding(voxels: Array, padded: BoolArray, *, inverse: bool, hounsfield: bool) -> None:
    """Set padding to the darkest real value, where it would be bright or flatten the rest.

    CT is shown by fixed values, so its padding may lie any distance below them.
    """
    if not (ends := real_range(voxels, padded)):
        return
    low, high = ends
    below, above = low - voxels.min().item(), voxels.max().item() - high
    brighter, darker = (below, above) if inverse else (above, below)
    if brighter > 0 or (darker > FAR * (high - low) and not hounsfield):
        voxels[padded] = high if inverse else low
