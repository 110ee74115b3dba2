"""Pool and resample maps of patch tokens, which are rows × columns × channels."""

from collections.abc import Sequence

import numpy as np

from likecase.arrays import FloatArray


def weighted_mean(tokens: FloatArray, sigma: FloatArray) -> FloatArray:
    """Under a centred Gaussian. `sigma` is across and down, as shares of the map."""
    rows, columns, channels = tokens.shape
    weights = np.outer(_bell(rows, sigma[1]), _bell(columns, sigma[0])).astype(np.float32).ravel()
    return np.asarray(weights @ tokens.reshape(-1, channels) / weights.sum())


def weighted_deviation(tokens: FloatArray, sigma: FloatArray) -> FloatArray:
    return np.sqrt(weighted_mean(np.square(tokens - weighted_mean(tokens, sigma)), sigma))


def spread_over_picture(tokens: FloatArray, bounds: Sequence[float], side: int) -> FloatArray:
    """The map of a crop, interpolated onto a square grid over all of the picture.

    `bounds` are the crop's left, top, right and bottom as shares. Beyond them its edges continue.
    """
    rows, columns, _ = tokens.shape
    left, top, right, bottom = bounds
    down = _interpolation(rows, side, top, bottom)
    return np.asarray(_interpolation(columns, side, left, right) @ np.tensordot(down, tokens, 1))


def _bell(count: int, sigma: float) -> FloatArray:
    """It is at least half a patch wide."""
    places = (np.arange(count) + 0.5) / count - 0.5
    return np.asarray(np.exp(-0.5 * (places / max(sigma, 0.5 / count)) ** 2))


def _interpolation(old: int, new: int, start: float, stop: float) -> FloatArray:
    """New × old linear weights, where the old cells lie from `start` to `stop`, the new 0 to 1."""
    centres = ((np.arange(new) + 0.5) / new - start) / (stop - start) * old - 0.5
    distances = abs(centres.clip(0, old - 1)[:, None] - np.arange(old))
    return np.asarray((1 - distances).clip(0), np.float32)
