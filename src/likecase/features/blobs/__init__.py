"""Blobworld's regions as the QTDIF paper describes an image by them (Xiong et al., section 3)."""

from dataclasses import dataclass

import numpy as np

from likecase.arrays import FloatArray
from likecase.cases.picture import Picture
from likecase.features.blobs.mixture import TOLERANCE
from likecase.features.blobs.segmentation import REGIONS, Segmentation, segment
from likecase.features.protocol import PictureFeatures
from likecase.settings import setting

__all__ = ["Blobs", "Segmentation", "segment"]


@dataclass(frozen=True)
class Blobs(PictureFeatures):
    """Colour, texture and ellipse of the ten largest regions: 10 × 11 values, padded with zeros."""

    modulated: int = setting(1, "1 to multiply polarity and anisotropy by contrast", 0, 1)

    @property
    def key(self) -> str:
        return f"blobs modulated={self.modulated} tolerance={TOLERANCE}"

    def __call__(self, picture: Picture) -> FloatArray:
        found = segment(picture, modulated=bool(self.modulated))
        side = max(found.labels.shape)
        values = np.zeros((REGIONS, 11), np.float32)
        for row, ellipse in enumerate(found.ellipses):
            values[row] = *found.appearance[row], *np.divide(ellipse[:4], side), ellipse.angle
        return values.ravel()
