"""The colour and Gabor features of the GNU Image Finding Tool, on which medGIFT is built."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from likecase.arrays import Array, ByteArray, FloatArray, IntArray
from likecase.cases.picture import Picture
from likecase.features.gift_layout import (
    BANDS,
    CHROMATIC,
    GRID,
    HUES,
    MOST_GREYS,
    SATURATIONS,
    VALUES,
)
from likecase.features.protocol import PictureFeatures
from likecase.settings import setting

BLOCK = 16
SIDE = GRID * BLOCK
CONTEXT = 1.5

GABORS = ((0.375, 4), (0.1875, 8), (0.09375, 17))
"""Each scale's frequency in cycles a pixel, and its kernel's radius."""


@dataclass(frozen=True)
class Gift(PictureFeatures):
    """One array of bytes a picture, as `gift_layout.groups` describes it."""

    greys: int = setting(4, "grey levels among the colours", 1, MOST_GREYS)
    directions: int = setting(4, "directions of the Gabor filters", 1, 16)

    @property
    def key(self) -> str:
        return f"gift greys={self.greys} directions={self.directions}"

    def __call__(self, picture: Picture) -> ByteArray:
        image = picture.lesion(CONTEXT).resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        channels = np.array([np.asarray(channel) for channel in image.split()])
        blocks = _colours(channels, self.greys).reshape(GRID, BLOCK, GRID, BLOCK).swapaxes(1, 2)
        counts = _counts(blocks.reshape(GRID**2, -1), CHROMATIC + self.greys)
        bands = _bands(channels.max(0), self.directions)
        groups = _modes(counts), _shares(counts.sum(0)), bands, _shares(_counts(bands, BANDS))
        return np.concatenate(groups, axis=None).astype(np.uint8)


def _colours(channels: ByteArray, greys: int) -> IntArray:
    """Each pixel's place in the palette of 18 hues × 3 saturations × 3 values, then the greys."""
    value = channels.max(0)
    grey = CHROMATIC + _level(value, greys)
    spread = value - channels.min(0)
    if not spread.any():
        return grey
    red, green, blue = channels.astype(np.float32)
    # In sixths of the circle, times the spread: whole numbers, so that halves round reliably.
    hue = np.select(
        [red == value, green == value],
        [green - blue + 6 * (green < blue).astype(np.float32) * spread, blue - red + 2.0 * spread],
        red - green + 4.0 * spread,
    )
    hue = np.rint(42.5 * hue / np.maximum(spread, 1))
    saturation = np.rint(255.0 * spread / np.maximum(value, 1))
    shade = _level(saturation, SATURATIONS) + SATURATIONS * _level(value, VALUES)
    return np.where(spread == 0, grey, _level(hue, HUES) + HUES * shade)


def _level(byte: Array, levels: int) -> IntArray:
    """Values from 0 to 255 as one of so many equal levels."""
    table = (0.99999999 * levels * np.arange(256) / 255).astype(np.uint8)
    return table.take(byte.astype(np.intp))


def _counts(rows: IntArray, kinds: int) -> IntArray:
    """A histogram of each row."""
    places = rows + kinds * np.arange(len(rows))[:, None]
    return np.bincount(places.ravel(), minlength=kinds * len(rows)).reshape(-1, kinds)


def _modes(counts: IntArray) -> IntArray:
    """The commonest colour of the smallest blocks, and of blocks 2, 4 and 8 times their side."""
    modes = [counts.argmax(1)]
    for across in (GRID // 2, GRID // 4, GRID // 8):
        counts = counts.reshape(across, 2, across, 2, -1).sum((1, 3))
        modes.append(counts.argmax(-1).ravel())
    return np.concatenate(modes)


def _shares(counts: IntArray) -> FloatArray:
    """Histograms as shares of their totals, in 255ths."""
    shares: FloatArray = np.rint(255 * counts / counts.sum(-1, keepdims=True))
    return shares


def _bands(value: ByteArray, directions: int) -> IntArray:
    """How many of the thresholds 2 to 10 each filter's RMS response reaches: filters × blocks."""
    energies = []
    for frequency, radius in GABORS:
        padded = np.pad(value.astype(np.float32), radius)
        strips = sliding_window_view(padded, BLOCK + 2 * radius, axis=0)[::BLOCK].mT
        for direction in range(directions):
            down, across = _gabor(frequency, radius, np.pi * direction / directions)
            # column × (cosine, sine) × row, so that a strip of columns is one matrix.
            half = np.empty((len(padded), 2, GRID, BLOCK), np.float32)
            np.matmul(strips.mT, down[:, None].mT, out=half.transpose(1, 2, 0, 3))
            columns = sliding_window_view(half.reshape(-1, SIDE), across.shape[1], axis=0)
            response = across @ columns[:: 2 * BLOCK].mT
            energy = np.einsum("ijk,ijk->ik", response, response)
            energies.append(energy.reshape(GRID, GRID, BLOCK).sum(2).T.ravel())
    return np.clip(np.sqrt(energies) / BLOCK - 1, 0, BANDS - 1).astype(int)


@cache
def _gabor(frequency: float, radius: int, angle: float) -> tuple[FloatArray, FloatArray]:
    """A filter's two passes over one block and its margins, as matrices.

    The kernel is the sum of two separable ones, since cos(x + y) = cos x cos y − sin x sin y.
    """
    sigma = 3 * np.sqrt(2 * np.log(2)) / (2 * np.pi * frequency)
    offsets = np.arange(-radius, BLOCK + radius) - np.arange(BLOCK)[:, None]
    envelope = np.exp(-0.5 * (offsets / sigma) ** 2) / (np.sqrt(2 * np.pi) * sigma)
    envelope[np.abs(offsets) > radius] = 0
    x, y = (2 * np.pi * frequency * part * offsets for part in (np.cos(angle), np.sin(angle)))
    down = np.stack([envelope * np.cos(y), envelope * np.sin(y)])
    across = np.stack([envelope * np.cos(x), -envelope * np.sin(x)], axis=-1).reshape(BLOCK, -1)
    return down.astype(np.float32), across.astype(np.float32)
