"""Fit a transformer's learnt position embeddings to another grid of patches."""

import numpy as np
from PIL import Image

from likecase.arrays import FloatArray
from likecase.features.network.output import Grid


def resized_positions(table: FloatArray, grid: Grid, *, antialias: bool = False) -> FloatArray:
    """A square of positions × channels → 1 × patches × channels, by PyTorch's bicubic rule."""
    side = round(len(table) ** 0.5)
    interpolation = _antialiased_cubic if antialias else _cubic
    down, across = interpolation(side, grid.rows), interpolation(side, grid.columns)
    resized = across @ np.tensordot(down, table.reshape(side, side, -1), 1)
    return np.asarray(resized.reshape(1, grid.rows * grid.columns, -1))


def _cubic(old: int, new: int) -> FloatArray:
    """New × old weights of Keys' kernel with a = −0.75."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    d = np.abs(centres[:, None] - taps)
    weights = np.where(d <= 1, (1.25 * d - 2.25) * d * d + 1, -0.75 * (((d - 5) * d + 8) * d - 4))
    matrix = np.zeros((new, old), np.float32)
    np.add.at(matrix, (np.arange(new)[:, None], taps.clip(0, old - 1)), weights)
    return matrix


def _antialiased_cubic(old: int, new: int) -> FloatArray:
    """New × old weights of Pillow's filter, which PyTorch follows when it antialiases."""
    identity = Image.fromarray(np.eye(old, dtype=np.float32))
    return np.asarray(identity.resize((old, new), Image.Resampling.BICUBIC))
