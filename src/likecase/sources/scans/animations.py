"""An animated GIF or WebP as a volume of its frames, as a cine is."""

import numpy as np
from PIL import ImageSequence

from likecase.arrays import Array
from likecase.sources.pictures import open_picture
from likecase.sources.scans.header import VolumeHeader
from likecase.sources.windowing import plain


def is_animated(path: str) -> bool:
    with open_picture(path) as image:
        return bool(getattr(image, "is_animated", False))


class Animation:
    def __init__(self, path: str) -> None:
        self._path = path
        with open_picture(path) as image:
            size = image.width, image.height, getattr(image, "n_frames", 1)
        self.header = VolumeHeader(size, 1, 1, np.eye(3), np.zeros(3), placed=False)

    def voxels(self) -> Array:
        with open_picture(self._path) as image:
            frames = [np.array(plain(one).convert("L")) for one in ImageSequence.Iterator(image)]
        return np.stack(frames)[None]
