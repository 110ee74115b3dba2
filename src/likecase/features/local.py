"""Where in a case descriptors are taken."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

from likecase.arrays import Array, ByteArray, IntArray
from likecase.features.gist import gist_grid
from likecase.features.hog import hog_grid
from likecase.features.sift import sift_grid
from likecase.picture import POINT_SIDE, Picture, fitted
from likecase.scan import Scan
from likecase.settings import setting

Grid = Callable[[Array, range, range], ByteArray]
"""A grey image, xs and ys → one descriptor for each y and x, in raster order."""

GRIDS: dict[str, Grid] = {"sift": sift_grid, "hog": hog_grid, "gist": gist_grid}

NEAREST_PIXELS = 100
STEP = 12
DENSE_SIDE = 16 * STEP
DENSE_CONTEXT = 1.5
GIST_SIDE = 128


@dataclass(frozen=True)
class Local:
    """The paper's 100 descriptors for a lesion within its 33×33 crop, else a dense grid."""

    features: str = setting("sift", "the descriptor", choices=tuple(GRIDS))

    @property
    def key(self) -> str:
        return self.features

    def __call__(self, picture: Picture) -> ByteArray:
        image, xs, ys, chosen = frames(picture)
        return GRIDS[self.features](image, xs, ys)[chosen]

    def of_scan(self, scan: Scan) -> ByteArray:
        """SIFT has a form for volumes. The others describe the key slice."""
        if self.key != "sift" or len(scan.volume.voxels) < 2:
            return self(scan.key)
        from likecase.features.sift3d import sift3d

        return sift3d(scan.volume)


@dataclass(frozen=True)
class Global(Local):
    """GFM: one descriptor, at the centre of the paper's crop or of the case shrunk to it."""

    @property
    def key(self) -> str:
        return f"global {self.features}"

    def __call__(self, picture: Picture) -> ByteArray:
        side = GIST_SIDE if self.features == "gist" else POINT_SIDE
        view = Image.fromarray(frames(picture)[0]).resize((side, side), Image.Resampling.BICUBIC)
        centre = range(side // 2, side // 2 + 1)
        if self.features == "gist":  # Made for whole pictures, in 4 × 4 cells.
            return gist_grid(np.asarray(view), centre, centre, 4, side // 4)
        return GRIDS[self.features](np.asarray(view), centre, centre)


def frames(picture: Picture) -> tuple[ByteArray, range, range, IntArray | slice]:
    """The grey image that is described, a grid on it, and which of the grid's points are used."""
    region = picture.region
    extent = max(region.width, region.height) if region else max(picture.image.size)
    if extent > POINT_SIDE:
        image = np.asarray(fitted(picture.lesion(DENSE_CONTEXT), DENSE_SIDE).convert("L"))
        ys, xs = (range((side - 1) % STEP // 2, side, STEP) for side in image.shape)
        return image, xs, ys, slice(None)
    crop = picture.around(POINT_SIDE) if region else fitted(picture.image, POINT_SIDE)
    xs, ys = (range(side // 2 - 5, side // 2 + 6) for side in crop.size)
    return np.asarray(crop.convert("L")), xs, ys, _nearest_in_square()


@cache
def _nearest_in_square() -> IntArray:
    y, x = np.mgrid[-5:6, -5:6]
    return np.sort(np.argsort((x * x + y * y).ravel(), kind="stable")[:NEAREST_PIXELS])
