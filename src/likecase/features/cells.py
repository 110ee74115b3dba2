"""Blur planes, and sum them over the cells around every point of a grid, as matrix products."""

import numpy as np

from likecase.arrays import FloatArray


def blur_matrix(side: int, sigma: float, radius: int) -> FloatArray:
    """A Gaussian blur along one side, with the edges continued."""
    offsets, rows = np.arange(-radius, radius + 1), np.arange(side)[:, None]
    kernel = np.exp(-0.5 * (offsets / sigma) ** 2)
    matrix = np.zeros((side, side))
    np.add.at(matrix, (rows, np.clip(rows + offsets, 0, side - 1)), kernel / kernel.sum())
    return matrix


def pooled(planes: FloatArray, rows: FloatArray, columns: FloatArray) -> FloatArray:
    """Weighted sums of the planes over the cells around each grid point.

    Planes are y × channel × x, and the weights `rows` and `columns` are centres × cells × pixels.
    Gives one descriptor a point, in raster order, whose entries run cell row, cell column, channel.
    """
    height, channels, width = planes.shape
    by_row = rows.reshape(-1, height) @ planes.reshape(height, -1)
    cells = by_row.reshape(-1, width) @ columns.reshape(-1, width).T
    entries = cells.reshape(*rows.shape[:2], channels, *columns.shape[:2]).transpose(0, 3, 1, 4, 2)
    return entries.reshape(len(rows) * len(columns), -1)


def in_boxes(planes: FloatArray, xs: range, ys: range, count: int, width: int) -> FloatArray:
    """Sum the planes over `count` × `count` square cells of this width around each grid point."""
    rows = _cell_members(len(planes), ys, count, width)
    columns = _cell_members(planes.shape[2], xs, count, width)
    return pooled(planes, rows, columns)


def _cell_members(side: int, centres: range, count: int, width: int) -> FloatArray:
    """Along one axis, centres × cells × pixels: 1 where the pixel lies in the cell."""
    from_centre = np.arange(side) - np.array(centres)[:, None, None]
    cell = (from_centre + count * width // 2) // width
    return np.asarray(cell == np.arange(count)[:, None], np.float32)
