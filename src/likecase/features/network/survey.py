"""A fine grid of patch tokens over a whole picture, in which a lesion can be sought."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from likecase.arrays import Array, FloatArray, unit
from likecase.features.network.framing import inside_borders
from likecase.features.network.network import Network

GRID = 18
"""Patches along a side, for DINOv2. Other networks keep the grid that they are run at."""

SCALE = 200
"""What unit tokens are multiplied by, to be kept at one byte a value."""


class Survey(NamedTuple):
    tokens: Array
    """Rows × columns × channels, over what lies within the picture's black borders."""
    bounds: FloatArray
    """The left, top, width and height of that part, as shares of the picture."""
    embedding: FloatArray
    """The network's own vector for it, at length 1."""

    @classmethod
    def of(cls, network: Network, image: Image.Image) -> "Survey":
        checkpoint = network.checkpoints[0]
        is_dinov2 = checkpoint.architecture == "dinov2"
        side = GRID * checkpoint.patch_size if is_dinov2 else network.side(checkpoint)
        left, top, right, bottom = inside_borders(image)
        output = network.look(checkpoint, image.crop((left, top, right, bottom)), side)
        tokens = np.rint(SCALE * unit(output.middle)).clip(-127, 127).astype(np.int8)
        bounds = np.divide((left, top, right - left, bottom - top), image.size * 2)
        return cls(tokens, bounds, unit(output.embedding))

    def on_grid(self, box: FloatArray) -> FloatArray:
        """A box in shares of the picture, as shares of the tokens' grid."""
        corner, size = self.bounds[:2], self.bounds[2:]
        return np.concatenate([(box[:2] - corner) / size, box[2:] / size])

    def in_picture(self, box: FloatArray) -> FloatArray:
        """The reverse of `on_grid`."""
        corner, size = self.bounds[:2], self.bounds[2:]
        return np.concatenate([corner + box[:2] * size, box[2:] * size])
