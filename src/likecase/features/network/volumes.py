"""A volume's descriptors, in the form that a picture's have, so that both share one space."""

import numpy as np
from PIL import Image

from likecase.arrays import FloatArray
from likecase.features.network.stages import PooledTokens, _mean, _spread
from likecase.features.outlines import outline
from likecase.parallel import threaded
from likecase.views import plain, resampled, sampled, steps, toned
from likecase.volume import Volume

SIDE = 168
MARGIN = 32
"""Millimetres added to a lesion's size. Being fixed, they keep that size visible."""

DIMMED = 0.25
"""The brightness left to what lies outside a lesion's outline."""


def series_tokens(stage: PooledTokens, volume: Volume) -> FloatArray:
    """A picture's descriptors for each `sampled` slice: slices × 5 × channels."""
    return np.array(list(threaded(lambda place: stage(plain(volume, place)), sampled(volume))))


def lesion_tokens(stage: PooledTokens, volume: Volume) -> FloatArray:
    """The mean of the descriptors of the planes through the lesion: 5 × channels."""
    planes = [_pooled(stage, view, focus) for view, focus in lesion_planes(volume)]
    return np.asarray(np.mean(planes, 0, np.float32), np.float16)


def lesion_planes(volume: Volume) -> list[tuple[Image.Image, FloatArray]]:
    """Three orthogonal views, or a lone slice's one, each with its focus as in `in_context`."""
    shape = outline(volume)
    normals = range(3 if len(volume.voxels) > 1 else 1)
    extents = [np.delete(shape.extent, normal)[::-1] for normal in normals]
    size = float(np.max(extents))
    side = size + max(MARGIN, size / 2)
    grids = [
        [np.zeros(1) if axis == normal else steps(side, SIDE) for axis in range(3)]
        for normal in normals
    ]
    values = [resampled(volume.voxels, shape.centre, volume.spacing, g).squeeze() for g in grids]
    light = DIMMED + (1 - DIMMED) * np.array([shape.cover(grid).squeeze() for grid in grids])
    greys = (toned(np.array(values), volume) * light).round()
    return [
        (Image.fromarray(grey.astype(np.uint8)), extent / side / 2)
        for grey, extent in zip(greys, extents, strict=True)
    ]


def _pooled(stage: PooledTokens, view: Image.Image, focus: FloatArray) -> FloatArray:
    """What the stage makes of a picture, once it has chosen the view and the focus."""
    (early, middle, _), whole = stage.look(view, stage.grid, (0.5, 0.75, 1))
    blocks = [
        _mean(early, focus / 4),
        _spread(early, focus),
        _spread(middle, focus),
        _mean(middle, focus),
        whole,
    ]
    pooled = np.zeros((len(blocks), max(map(len, blocks))), np.float16)
    for row, block in zip(pooled, blocks, strict=True):
        row[: len(block)] = block.clip(-60_000, 60_000)
    return pooled
