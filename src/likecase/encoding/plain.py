"""Encodings of descriptors that are one vector already."""

from dataclasses import dataclass

import numpy as np

from likecase.arrays import FloatArray, Model, unit
from likecase.encoding.training import AsIs, Encoder, Training
from likecase.features.gift_layout import groups


@dataclass(frozen=True)
class Standardised:
    """Every value as a z-score."""

    def fit(self, training: Training) -> Model:
        values = AsIs().encoder({})(training.descriptors)
        spread = values.std(0)
        return {"mean": values.mean(0), "spread": np.where(spread > 1e-6, spread, 1)}

    def encoder(self, model: Model) -> Encoder:
        return lambda cases: (AsIs().encoder({})(cases) - model["mean"]) / model["spread"]


@dataclass(frozen=True)
class GiftValues(AsIs):
    def points(self, model: Model, vectors: FloatArray) -> FloatArray:
        """The groups that are amounts, equally weighted. A block's colour is only a name."""
        _, colours, bands, band_shares = groups(vectors)
        coarse = bands.reshape(len(bands), -1, 4, 4, 4, 4).mean((3, 5)).reshape(len(bands), -1)
        return np.hstack([unit(np.sqrt(group)) for group in (colours, coarse, band_shares)])
