"""Histograms of oriented gradients (Dalal and Triggs 2005), one block around each point."""

import numpy as np

from likecase.arrays import Array, ByteArray, unit
from likecase.features.cells import in_boxes

ORIENTATIONS = 9
CELLS = 3
CELL = 6


def hog_grid(image: Array, xs: range, ys: range) -> ByteArray:
    """3 × 3 cells of 6 px with 9 unsigned directions, normalised by L2-Hys and scaled to 255."""
    grey = image.astype(np.float32)
    dx, dy = np.zeros((2, *grey.shape), np.float32)
    dx[:, 1:-1], dy[1:-1] = grey[:, 2:] - grey[:, :-2], grey[2:] - grey[:-2]
    bins = (np.rad2deg(np.arctan2(dy, dx, dtype=float)) % 180 // (180 / ORIENTATIONS)).astype(int)
    planes = (bins[:, None] == np.arange(ORIENTATIONS)[:, None]) * np.hypot(dx, dy)[:, None]
    blocks = unit(in_boxes(planes, xs, ys, CELLS, CELL))
    return np.rint(255 * unit(np.minimum(blocks, 0.2))).astype(np.uint8)
