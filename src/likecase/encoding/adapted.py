"""The encoding of `fast`: a case's whitened appearance, and its place among the other cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from likecase.arrays import Array, FloatArray, Model, unit
from likecase.encoding.diffusion import diffusion_coordinates, distinct, with_diffusion
from likecase.encoding.pooling import with_pooled_anchors
from likecase.encoding.protocol import Encoder, Encoding
from likecase.encoding.training import Training
from likecase.encoding.whitening import as_blocks, whitening
from likecase.settings import setting

APPEARANCE, DIFFUSION = 256, 0.7

FULL_TRUST, UNFITTED = 300, 0.8
"""What is fitted on fewer patients misses much of a query, so up to this share stays unfitted."""

WHOLE = 5
"""How many blocks the last one, which sums up the whole view, counts for in the unfitted share."""

FEWEST = 3
"""With fewer distinct cases, nothing can be learnt of what varies."""


@dataclass(frozen=True)
class Adapted(Encoding):
    whitening: float = setting(0.25, "the power by which variances are evened out", 0, 0.5)
    diffusion: float = setting(
        DIFFUSION, "the share of the score that comes from diffusion", 0, 0.95
    )

    # Its axes hold little of what it has not seen, and a fit takes a second or two.
    refit_growth: ClassVar[float] = 1.2
    topic_prior: ClassVar[float] = 1

    def fit(self, training: Training) -> Model:
        cases = as_blocks(training.descriptors)
        mean = cases.mean(0)
        # The first of several blocks is the lesion's centre, whose leading axes are what matters.
        powers = (0.0,) * (cases.shape[1] > 1) + (self.whitening,) * max(1, cases.shape[1] - 1)
        projection = whitening(cases - mean, powers, APPEARANCE)
        if projection.shape[1] < FEWEST - 1:
            return {}
        appearance = unit((cases - mean).reshape(len(cases), -1) @ projection)
        anchors, variances = distinct(appearance), appearance.var(0)
        trust = min(1, max(len(anchors), len(np.unique(training.patients))) / FULL_TRUST)
        # Appearance can be left to the details only as far as diffusion gives the broad likeness.
        evening = trust * min(1, self.diffusion / DIFFUSION)
        model = {
            "mean": mean.ravel(),
            "projection": projection,
            "spread": variances.clip(variances.mean() / 10) ** (evening / 2),
            "unfitted": np.array(UNFITTED * (1 - trust)),
            "anchors": anchors,
            "coordinates": diffusion_coordinates(anchors),
        }
        return with_pooled_anchors(model, training, partial(_appearance, model))

    def encoder(self, model: Model) -> Encoder:
        def encode(descriptors: Sequence[Array]) -> FloatArray:
            blocks, unfitted = as_blocks(descriptors), float(model.get("unfitted", 1))
            raw = [unfitted**0.5 * _unfitted(blocks)] if unfitted else []
            if "projection" not in model:
                return np.asarray(raw[0])
            appearance = _appearance(model, descriptors)
            # Diffusion already says what the leading axes do, so the details count as much as they.
            details = unit(appearance / model["spread"])
            fitted = with_diffusion(details, appearance, model, self.diffusion)
            return np.hstack([(1 - unfitted) ** 0.5 * fitted, *raw])

        return encode

    def points(self, model: Model, vectors: FloatArray) -> FloatArray:
        """Labels are learnt from appearance alone: diffusion blurs the borders that they draw."""
        if "projection" not in model:
            return vectors
        # Learning is best with the axes only a little more even than they were.
        return unit(vectors[:, : len(model["spread"])] * model["spread"] ** 0.75)

    def views(self, model: Model, vectors: FloatArray) -> dict[str, FloatArray]:
        views = {"appearance": self.points(model, vectors)}
        if self.diffusion and "projection" in model and model["coordinates"].shape[1]:
            start = len(model["spread"])
            views["diffusion"] = unit(vectors[:, start : start + model["coordinates"].shape[1]])
        return views


def _appearance(model: Model, descriptors: Sequence[Array]) -> FloatArray:
    flat = as_blocks(descriptors).reshape(len(descriptors), -1)
    return unit((flat - model["mean"]) @ model["projection"])


def _unfitted(blocks: FloatArray) -> FloatArray:
    blocks = unit(blocks)
    blocks[:, -1] *= WHOLE**0.5
    return unit(blocks.reshape(len(blocks), -1))
