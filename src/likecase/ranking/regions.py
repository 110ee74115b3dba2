"""Find where a query's region recurs, among maps of patch tokens: pictures × rows × columns × size.

A box is left, top, width and height, as shares of its picture.
"""

import numpy as np

from likecase.arrays import FloatArray, unit

WHITENING = 0.5
STEPS = 3
"""At how many places within each patch a window is tried."""


class Whitening:
    """Gives unit tokens, in which what all of some pictures share counts for less."""

    def __init__(self, maps: FloatArray) -> None:
        tokens = maps.reshape(-1, maps.shape[-1])
        self._mean = tokens.mean(0)
        centred = tokens - self._mean
        variances, axes = np.linalg.eigh(centred.T @ centred / len(tokens))
        self._axes = axes * (variances.clip(0) + 1e-3 * variances.mean() + 1e-20) ** -WHITENING

    def __call__(self, maps: FloatArray) -> FloatArray:
        tokens = (maps - self._mean).reshape(-1, len(self._mean))
        return unit(tokens @ self._axes).reshape(maps.shape)

    def rough_cosines(self, maps: FloatArray, wanted: FloatArray) -> FloatArray:
        """Near `self(maps) @ wanted`, and far quicker: all tokens count as equally long."""
        direction = self._axes @ wanted / np.float32(len(self._mean) ** 0.5)
        products = maps.reshape(-1, len(direction)) @ direction - self._mean @ direction
        return np.asarray(products.reshape(maps.shape[:-1]))


def template(tokens: FloatArray, box: FloatArray, surround: float = 0) -> FloatArray:
    """The mean token in a box, less a share of the mean around it, which would match anatomy."""
    grid, centre = len(tokens), box[:2] + box[2:] / 2

    def weights(size: FloatArray) -> FloatArray:
        across, down = (_overlaps(grid, centre[n : n + 1], size[n])[0] for n in (0, 1))
        return np.outer(down, across)

    inside = weights(box[2:])
    around = (weights(box[2:] + 3 / grid) > 0) & (inside == 0)
    own, others = (unit(np.tensordot(part, tokens, 2)) for part in (inside**2, around))
    return unit(own - surround * others).astype(np.float32)


def best_boxes(cosines: FloatArray, size: FloatArray) -> tuple[FloatArray, FloatArray]:
    """In each map of cosines, their mean in the best window of this size, and that window."""
    grid = cosines.shape[1]
    places = (np.arange(STEPS * (grid - 1) + 1) / STEPS + 0.5) / grid
    # A window that hung over the edge would be scored by fewer patches.
    xs, ys = (places.clip(side / 2, 1 - side / 2) for side in size.clip(0, 1))
    across, down = (
        _overlaps(grid, at, max(side, 1 / grid)) for at, side in zip((xs, ys), size, strict=True)
    )
    means = (down @ cosines @ across.T).reshape(len(cosines), -1)
    rows, columns = np.divmod(means.argmax(1), len(places))
    corners = np.stack([xs[columns], ys[rows]], 1) - size / 2
    return means.max(1), np.hstack([corners, np.broadcast_to(size, corners.shape)])


def _overlaps(grid: int, centres: FloatArray, side: float) -> FloatArray:
    """Windows × patches along one axis: the share of each window that lies in each patch."""
    edges, middles = np.arange(grid + 1) / grid, centres[:, None]
    lengths = np.minimum(edges[1:], middles + side / 2) - np.maximum(edges[:-1], middles - side / 2)
    lengths = lengths.clip(0).astype(np.float32)
    return np.asarray(lengths / lengths.sum(1, keepdims=True))
