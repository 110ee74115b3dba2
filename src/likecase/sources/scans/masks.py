"""The lesions in a mask that is a volume file: one for each label value of each layer."""

import numpy as np

from likecase import limits
from likecase.arrays import Array, BoolArray
from likecase.errors import UnreadableError
from likecase.sources.scans.grids import Grid
from likecase.sources.scans.lesions import paint
from likecase.sources.scans.volume_files import stored_volumes


def label_values(path: str) -> list[int]:
    return sorted(_segments(stored_volumes(path)[0]))


def paint_label(mask: BoolArray, grid: Grid, path: str, number: int) -> None:
    """Add the lesion with this number to `mask`, which lies on `grid`."""
    layers, header = stored_volumes(path)
    layer, value = (0, number) if len(layers) == 1 else _segments(layers).get(number, (0, np.nan))
    if not header.placed and layers[layer].shape == grid.shape:
        mask |= layers[layer] == value  # A TIFF stack has no place in space to compare.
    else:
        paint(mask, grid, layers[layer] == value, header.grid())


def _segments(layers: list[Array]) -> dict[int, tuple[int, float]]:
    """Each lesion's layer and value, by its number.

    The number is the value. Where layers use a value again, as overlapping segments from 3D Slicer
    and one-hot masks do, the numbers instead count through the values of one layer after another.
    """
    held = [np.unique(layer[layer != 0]) for layer in layers]
    values = np.concatenate(held)
    if len(values) > limits.LESIONS or (values < 0).any() or (values % 1).any():
        raise UnreadableError(
            f"it is no mask, which has up to {limits.LESIONS:,} positive whole numbers on a "
            "background of 0; threshold it, or check that it is not the scan itself"
        )
    pairs = [(layer, float(value)) for layer, own in enumerate(held) for value in own]
    distinct = len(np.unique(values))
    if distinct == 1 and len(layers) > 1:  # One-hot, where an empty layer keeps its number.
        return {layer + 1: (layer, value) for layer, value in pairs}
    if distinct == len(values):
        return {int(value): (layer, value) for layer, value in pairs}
    return dict(enumerate(pairs, 1))
