"""GIST (Oliva and Torralba 2001): the energy of Gabor filters, averaged over cells."""

from functools import lru_cache

import numpy as np

from likecase.arrays import Array, ByteArray, FloatArray, unit
from likecase.features.cells import in_boxes

SCALES = 4
ORIENTATIONS = 8
MARGIN = 16


def gist_grid(image: Array, xs: range, ys: range, cells: int = 2, cell: int = 12) -> ByteArray:
    """At each point, 32 filters in each of `cells` × `cells`, at length 1 and scaled to 512."""
    padded = np.pad(image.astype(np.float32) - np.float32(image.mean()), MARGIN, mode="symmetric")
    responses = np.fft.ifft2(np.fft.fft2(padded) * _filters(*padded.shape))
    energy = np.abs(responses[:, MARGIN:-MARGIN, MARGIN:-MARGIN]).transpose(1, 0, 2)
    energy[energy < 1e-3] = 0  # Rounding error on a flat area, which normalising would blow up.
    return np.minimum(512 * unit(in_boxes(energy, xs, ys, cells, cell)), 255).astype(np.uint8)


@lru_cache(8)
def _filters(height: int, width: int) -> FloatArray:
    """Gaussians in frequency and direction, from 0.3 cycles a pixel down by steps of 1.85."""
    across, down = np.meshgrid(np.fft.fftfreq(width), np.fft.fftfreq(height))
    frequency, direction = np.hypot(across, down), np.arctan2(down, across)
    peaks = 0.3 / 1.85 ** np.arange(SCALES)
    turns = np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS
    radial = np.exp(-3.5 * (frequency / peaks[:, None, None] - 1) ** 2) * (frequency > 0)
    astray = (direction - turns[:, None, None] + np.pi) % (2 * np.pi) - np.pi
    angular = np.exp(-2 * np.pi * astray**2)
    bank = (radial[:, None] * angular).reshape(-1, height, width)
    return np.where(bank > 1e-10, bank, 0).astype(np.float32)
