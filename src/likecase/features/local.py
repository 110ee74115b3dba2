"""Hand-made local descriptors (SIFT, HOG, GIST), and where in a case they are taken."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

from likecase.arrays import Array, ByteArray, IntArray
from likecase.cases.picture import POINT_SIDE, Picture, fitted
from likecase.cases.scan import Scan
from likecase.features.gist import gist_grid
from likecase.features.hog import hog_grid
from likecase.features.protocol import PictureFeatures
from likecase.features.sift import sift_grid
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
class Local(PictureFeatures):
    """A bag of descriptors: the PD-LST paper's 100 in a small lesion, and else a dense grid."""

    features: str = setting("sift", "the descriptor", choices=tuple(GRIDS))
    crop: int = setting(POINT_SIDE, "the side of the crop around a small lesion", POINT_SIDE, 129)
    zoom: int = setting(1, "how much that crop is enlarged, which makes the cells finer", 1, 4)

    @property
    def key(self) -> str:
        return f"{self.features}, crop {self.crop}, zoom {self.zoom}"

    def __call__(self, picture: Picture) -> ByteArray:
        image, xs, ys, chosen = self.frames(picture)
        return GRIDS[self.features](image, xs, ys)[chosen]

    def of_scan(self, scan: Scan) -> ByteArray:
        """SIFT has a form for volumes. The others describe the key slice."""
        if self.features != "sift" or len(scan.volume.voxels) < 2:
            return self(scan.key)
        from likecase.features.sift3d import sift3d

        return sift3d(scan.volume)

    def frames(self, picture: Picture) -> tuple[ByteArray, range, range, IntArray | slice]:
        """The grey image that is described, a grid on it, and which of its points are used."""
        region, zoom = picture.region, self.zoom
        extent = max(region.width, region.height) if region else max(picture.image.size)
        if extent > POINT_SIDE:
            image = np.asarray(fitted(picture.lesion(DENSE_CONTEXT), DENSE_SIDE).convert("L"))
            ys, xs = (range((side - 1) % STEP // 2, side, STEP) for side in image.shape)
            return image, xs, ys, slice(None)
        crop = picture.around(self.crop) if region else fitted(picture.image, POINT_SIDE)
        crop = fitted(crop, zoom * max(crop.size))
        xs, ys = (range(side // 2 - 5 * zoom, side // 2 + 6 * zoom, zoom) for side in crop.size)
        return np.asarray(crop.convert("L")), xs, ys, _nearest_in_square()


@dataclass(frozen=True)
class Global(Local):
    """GFM: one descriptor, at the centre of the paper's crop or of the case shrunk to it."""

    @property
    def key(self) -> str:
        return f"global {super().key}"

    def of_scan(self, scan: Scan) -> ByteArray:
        return self(scan.key)

    def __call__(self, picture: Picture) -> ByteArray:
        side = GIST_SIDE if self.features == "gist" else self.crop * self.zoom
        view = np.asarray(Image.fromarray(self.frames(picture)[0]).resize((side, side)))
        centre = range(side // 2, side // 2 + 1)
        if self.features == "gist":  # Made for whole pictures, in 4 × 4 cells.
            return gist_grid(view, centre, centre, 4, side // 4)
        return GRIDS[self.features](view, centre, centre)


@cache
def _nearest_in_square() -> IntArray:
    """The places, in an 11 × 11 grid, of the points that are nearest its centre."""
    y, x = np.mgrid[-5:6, -5:6]
    return np.sort(np.argsort((x * x + y * y).ravel(), kind="stable")[:NEAREST_PIXELS])
