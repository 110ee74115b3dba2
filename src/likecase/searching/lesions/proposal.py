"""A region that likecase has chosen in an unmarked query."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from likecase.arrays import FloatArray
from likecase.cases.region import Region


class Proposal(NamedTuple):
    region: Region
    """In the pixels in which a user would mark it."""
    slice: int | None
    """The slice that was chosen, if the query is a series."""
    chance: float
    """That it is centred in a lesion."""
    hit_rate: float
    """How often the boxes that are chosen in this collection are."""
    is_familiar: bool
    """Whether the query's whole picture is like those of the cases."""
    picture: bytes | None
    """A thumbnail of that picture, with the region outlined."""


def region_of(box: FloatArray, frame: FloatArray) -> Region:
    """A box in shares of a picture, in the pixels that the picture's 2×3 `frame` leads to."""
    start, stop = box[:2].clip(0, 1), (box[:2] + box[2:]).clip(0, 1)
    corners = frame @ np.array([[*start, 1], [*stop, 1]]).T
    low, high = np.rint(np.sort(corners).T.clip(0)).astype(int)
    return Region(*low.tolist(), *np.maximum(high - low, 1).tolist())
