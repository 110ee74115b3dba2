"""How a network was trained to see a picture: its size, its resampling and its scale of values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from likecase.arrays import FloatArray

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
USUAL_SIDE = 224


@dataclass(frozen=True, eq=False)
class Preprocessing:
    side: int
    resample: Image.Resampling
    mean: FloatArray
    deviation: FloatArray

    @classmethod
    def of(cls, config: Mapping[str, Any], preprocessor: Mapping[str, Any]) -> Preprocessing:
        """From the files of transformers, timm or OpenCLIP."""
        stated = {
            **config.get("pretrained_cfg", {}),
            **config.get("preprocess_cfg", {}),
            **preprocessor,
        }
        mean = stated.get("image_mean") or stated.get("mean") or IMAGENET[0]
        deviation = stated.get("image_std") or stated.get("std") or IMAGENET[1]
        resample = Image.Resampling(stated.get("resample", Image.Resampling.BICUBIC))
        return cls(_side(config, stated), resample, _channels(mean), _channels(deviation))

    @property
    def scaling(self) -> str:
        """The mean and deviation as text, for a digest."""
        return repr([self.mean.tolist(), self.deviation.tolist()])

    def __call__(self, view: Image.Image, size: tuple[int, int]) -> FloatArray:
        """Channels × rows × columns. The whole view is resized: a crop could cut off a finding."""
        resized = view.resize(size, self.resample, reducing_gap=3)
        channels = np.atleast_3d(np.asarray(resized, np.float32)).transpose(2, 0, 1)
        return (channels - self.mean) / self.deviation


def _side(config: Mapping[str, Any], stated: Mapping[str, Any]) -> int:
    if str(config.get("model_type")).startswith("dinov2"):
        # It takes any size, and its `image_size` tells only how many positions it has learnt.
        size = stated.get("crop_size") if stated.get("do_center_crop", True) else None
        size = size or stated.get("size")
    else:
        vision = config.get("model_cfg", {}).get("vision_cfg") or config.get("vision_config")
        size = (vision or config).get("image_size") or stated.get("input_size")
    sides = list(size.values()) if isinstance(size, dict) else size or USUAL_SIDE
    return int(np.ravel(sides)[-1])


def _channels(values: object) -> FloatArray:
    return 255 * np.resize(np.array(values, np.float32), 3).reshape(3, 1, 1)
