"""Brightness by distance from the centre. A network ignores it, but it tells lesions apart."""

import numpy as np
from PIL import Image

from likecase.arrays import FloatArray

RINGS = 8
QUANTILES = (0.1, 0.5, 0.9)


def ring_greys(view: Image.Image) -> FloatArray:
    """The dark, middle and bright grey of each ring about the centre, from 0 to 1."""
    side = 4 * RINGS
    small = view.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3).convert("L")
    places = np.arange(side) - (side - 1) / 2
    rings = (np.hypot(places[:, None], places) // 2).astype(int).ravel()
    greys = np.asarray(small).ravel()
    sizes = np.bincount(rings)[:RINGS, None]
    ranks = sizes.cumsum(0) - sizes + (sizes * QUANTILES).astype(int)
    return np.asarray(greys[np.lexsort((greys, rings))][ranks].ravel() / 255)
