"""Where GIFT's four groups of features lie in a case's vector."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from likecase.arrays import Array
from likecase.errors import LikecaseError

HUES, SATURATIONS, VALUES = 18, 3, 3
CHROMATIC = HUES * SATURATIONS * VALUES
GRID = 16
"""The smallest blocks along a side of the image."""
COLOUR_BLOCKS = 16**2 + 8**2 + 4**2 + 2**2
SCALES = 3
BANDS = 10
MOST_GREYS = 64


@dataclass(frozen=True)
class Layout:
    """In order, a byte each:

    - the modal colour of each block, from the smallest blocks to the largest, row by row;
    - the share of the pixels in each colour, in 255ths;
    - for each Gabor filter, the band of its energy in each of the smallest blocks;
    - for each filter, the share of the blocks in each band, in 255ths.
    """

    greys: int
    directions: int

    @classmethod
    def of(cls, length: int) -> Layout:
        """The only layout of this length, since a direction adds more than all the greys do."""
        directions, greys = divmod(length - COLOUR_BLOCKS - CHROMATIC, SCALES * (GRID**2 + BANDS))
        if directions < 1 or not 1 <= greys <= MOST_GREYS:
            raise LikecaseError(
                f"An inverted file ranks GIFT's features, not {length} other values."
            )
        return cls(greys, directions)

    @property
    def colours(self) -> int:
        return CHROMATIC + self.greys

    def split(self, vectors: Array) -> list[Array]:
        """The four groups, along the last axis."""
        sizes = COLOUR_BLOCKS, self.colours, SCALES * self.directions * GRID**2
        return np.split(vectors, np.cumsum(sizes), axis=-1)
