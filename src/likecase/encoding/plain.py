"""Encodings of descriptors that are one vector already."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from likecase.arrays import Array, FloatArray, Model, unit
from likecase.encoding.protocol import Encoder, Encoding
from likecase.encoding.training import Training
from likecase.errors import UsageError


@dataclass(frozen=True)
class AsIs(Encoding):
    """The descriptors are the vector."""

    def fit(self, training: Training) -> Model:
        return {}

    def encoder(self, model: Model) -> Encoder:
        return flattened


@dataclass(frozen=True)
class Standardised(Encoding):
    """Every value as a z-score."""

    def fit(self, training: Training) -> Model:
        values = flattened(training.descriptors)
        spread = values.std(0)
        return {"mean": values.mean(0), "spread": np.where(spread > 1e-6, spread, 1)}

    def encoder(self, model: Model) -> Encoder:
        return lambda cases: (flattened(cases) - model["mean"]) / model["spread"]


@dataclass(frozen=True)
class GiftValues(AsIs):
    """GIFT's descriptors as they are, with a Euclidean form to learn labels from."""

    split: Callable[[Array], list[Array]]
    """Splits vectors into GIFT's four groups of features."""

    def points(self, model: Model, vectors: FloatArray) -> FloatArray:
        """The groups that are amounts, equally weighted. A block's colour is only a name."""
        _, colour_shares, bands, band_shares = self.split(vectors)
        # Each filter's 16 × 16 blocks are averaged down to 4 × 4.
        coarse_bands = bands.reshape(len(bands), -1, 4, 4, 4, 4).mean((3, 5))
        groups = colour_shares, coarse_bands.reshape(len(bands), -1), band_shares
        return np.hstack([unit(np.sqrt(group)) for group in groups])


def flattened(cases: Sequence[Array]) -> FloatArray:
    """Each case's descriptors as one row."""
    if len({case.size for case in cases}) > 1:
        raise UsageError("A method's features differ in shape, so they need an encoding.")
    return np.array([case.ravel() for case in cases], np.float32)
