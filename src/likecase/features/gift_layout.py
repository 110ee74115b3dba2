"""Where GIFT's four groups of features lie in a case's vector."""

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


def groups(vectors: Array) -> list[Array]:
    """Split the last axis into these, a byte each:

    - the modal colour of each block, from the smallest blocks to the largest, row by row;
    - the share of the pixels in each colour, in 255ths;
    - for each Gabor filter, the band of its energy in each of the smallest blocks;
    - for each filter, the share of the blocks in each band, in 255ths.
    """
    # The length tells both settings, since a direction adds more than all the greys do.
    length = vectors.shape[-1]
    directions, greys = divmod(length - COLOUR_BLOCKS - CHROMATIC, SCALES * (GRID**2 + BANDS))
    if directions < 1 or not 1 <= greys <= MOST_GREYS:
        raise LikecaseError(f"An inverted file ranks GIFT's features, not {length} other values.")
    sizes = COLOUR_BLOCKS, CHROMATIC + greys, SCALES * directions * GRID**2
    return np.split(vectors, np.cumsum(sizes), axis=-1)
