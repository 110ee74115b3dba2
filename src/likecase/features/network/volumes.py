"""What a network is shown of a lesion in a volume."""

import numpy as np
from PIL import Image

from likecase.cases.views import resampled, steps, to_greys
from likecase.cases.volume import Volume
from likecase.features.network.framing import View
from likecase.features.outlines import outline

SIDE = 168
MARGIN = 32
"""Millimetres added to a lesion's size. Being fixed, they keep that size visible."""

DIMMED = 0.25
"""The brightness left to what lies outside a lesion's outline."""


def lesion_planes(volume: Volume) -> list[View]:
    """Three orthogonal views, or a lone slice's one."""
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
    greys = (to_greys(np.array(values), volume) * light).round()
    return [
        View(Image.fromarray(grey.astype(np.uint8)), extent / side / 2)
        for grey, extent in zip(greys, extents, strict=True)
    ]
