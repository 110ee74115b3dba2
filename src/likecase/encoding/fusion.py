"""The default encoding: several networks' blocks joined in shares that the collection sets.

An image-text network knows modality and anatomy, and DINOv2 texture. So the first leads in a
collection of many kinds of image, and the second within one kind. Diffusion draws clusters
together. It is used in full among many kinds and among lesions, and less among whole pictures of
one kind, whose clusters are often cameras or scanners. No label is used.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from likecase.arrays import Array, FloatArray, Model, directions, unit, unit_blocks
from likecase.encoding.diffusion import diffusion_coordinates, distinct, with_diffusion
from likecase.encoding.pooling import with_pooled_anchors
from likecase.encoding.protocol import Encoder, Encoding
from likecase.encoding.training import Training
from likecase.encoding.whitening import as_blocks, block_variances, whitening
from likecase.settings import setting

AXES = 256
FEWEST_AXES = 2
"""With fewer, nothing can be learnt of what varies, and the blocks are compared as they are."""

RESIDUAL = 128
"""How many values stand for what a small collection's axes miss of a new case."""

FIRST_BLOCKS = 6
"""Those of the first network. Each further one adds two means of tokens and its embedding."""

GREYS = 4, slice(24)
"""The block and channels that hold three greys for each ring, from the centre outwards."""

STANDING_OUT = 0.5
"""The centres of lesions' views differ from their rims by this many deviations, or more."""

ONE_KIND, MANY_KINDS = 0.12, 0.16
"""The variance of the last network's unit embeddings, below and above which a collection is so."""

EMBEDDING_WHITENING = 1, 0
"""For a collection of one kind, and for one of many kinds."""

LEAD, LEAD_RANGE = 300, (7, 60)
"""Among many kinds the embedding weighs this over the root of the number of cases, in this range.

The other blocks must be whitened to be of use, and that takes cases to learn from.
"""

# For whole pictures or tiles, and for lesions at the centre of their views.
CENTRE_WEIGHT = 0.7, 2

# Each pair is for clusters that may be cameras or scanners, and for those that are likely answers.
DAMPING = 0.95, 0.99
DIFFUSION_KEPT = 0.6, 1

TOKEN_WEIGHTS = 1, 0.5
"""Of a further network's early and middle mean token."""

FULL_WHITENING = 300
"""With fewer cases, small variances are mostly noise, and are evened out less."""


@dataclass(frozen=True)
class Fusion(Encoding):
    whitening: float = setting(0.25, "the power by which variances are evened out", 0, 0.5)
    diffusion: float = setting(0.7, "the largest share of the score from diffusion", 0, 0.95)

    # Its axes hold little of what it has not seen, and a fit takes a few seconds.
    refit_growth: ClassVar[float] = 1.2
    topic_prior: ClassVar[float] = 1

    def fit(self, training: Training) -> Model:
        cases = _blocks(training.descriptors)
        # Among lesions, the kind of image is only their background.
        mean, variety = cases.mean(0), variety_of(cases) * training.whole_share
        centred, lesion_share = cases - mean, 1 - training.whole_share
        power = self.whitening * min(1, len(cases) / FULL_WHITENING) ** 0.5
        weights, powers = _recipe(cases, variety, lesion_share * centredness(cases), power)
        projection = whitening(centred, powers, AXES, weights)
        if projection.shape[1] < FEWEST_AXES:
            return {}
        if projection.shape[1] < AXES:
            projection = np.hstack([projection, _residual_projection(centred, weights)])
        model = {"mean": mean.ravel(), "projection": projection, "variety": np.array(variety)}
        appearance = _appearance(model, training.descriptors)
        variances, anchors = appearance.var(0), distinct(appearance)
        cluster_trust = variety + lesion_share
        model |= {
            "evening": variances.clip(variances.mean() / 10) ** (-power / 2),
            "anchors": anchors,
            "coordinates": diffusion_coordinates(anchors, _between(DAMPING, cluster_trust)),
            "diffusion_kept": np.array(_between(DIFFUSION_KEPT, cluster_trust)),
        }
        return with_pooled_anchors(model, training, partial(_appearance, model))

    def encoder(self, model: Model) -> Encoder:
        def encode(descriptors: Sequence[Array]) -> FloatArray:
            if "projection" not in model:
                return unit_blocks(as_blocks(descriptors))
            appearance = _appearance(model, descriptors)
            evened = unit(appearance * model["evening"])
            share = self.diffusion * float(model["diffusion_kept"])
            return with_diffusion(evened, appearance, model, share)

        return encode

    def points(self, model: Model, vectors: FloatArray) -> FloatArray:
        """Within one kind of image, diffusion blurs the borders that labels draw."""
        views = self.views(model, vectors)
        if "diffusion" not in views or not model["variety"]:
            return views["appearance"]
        place = views["diffusion"] * (float(model["variety"]) / 2)
        return unit(np.hstack([views["appearance"], place]))

    def views(self, model: Model, vectors: FloatArray) -> dict[str, FloatArray]:
        if "projection" not in model:
            return {"appearance": vectors}
        appearance, place = np.split(vectors, [len(model["evening"])], axis=1)
        if self.diffusion and place.shape[1]:
            return {"appearance": unit(appearance), "diffusion": unit(place)}
        return {"appearance": unit(appearance)}


def variety_of(cases: FloatArray) -> float:
    """From 0 for images of one kind to 1 for many kinds. A lone network gives 0."""
    if cases.shape[1] <= FIRST_BLOCKS or len(cases) < 2:
        return 0
    variance = cases[:, -1].var(0, ddof=1).sum()
    return float(np.interp(variance, (ONE_KIND, MANY_KINDS), (0, 1)))


def centredness(cases: FloatArray) -> float:
    """From 0 for tiles, whose centres are like their rims, to 1 for views with a subject there."""
    if cases.shape[1] < FIRST_BLOCKS:
        return 0
    greys = cases[:, *GREYS]
    contrasts = greys[:, :6].mean(1) - greys[:, -6:].mean(1)
    return float(min(1, abs(contrasts.mean()) / max(STANDING_OUT * contrasts.std(), 1e-9)))


def _recipe(
    cases: FloatArray, variety: float, centred_share: float, power: float
) -> tuple[list[float], list[float]]:
    """The weight of each block, and the power by which it is whitened."""
    size, count, _ = cases.shape
    weights, powers = [1.0] * count, [power] * count
    if count >= FIRST_BLOCKS:
        # The first block is the view's centre, whose leading axes tell lesions apart.
        weights[0], powers[0] = _between(CENTRE_WEIGHT, centred_share), 0
    for start in range(FIRST_BLOCKS, count - 2, 3):
        weights[start : start + 2] = TOKEN_WEIGHTS
    if count > FIRST_BLOCKS:
        weights[-1] = _between((1, float(np.clip(LEAD / size**0.5, *LEAD_RANGE))), variety)
        powers[-1] = power * _between(EMBEDDING_WHITENING, variety)
    return weights, powers


def _residual_projection(centred: FloatArray, weights: Sequence[float]) -> FloatArray:
    """Random directions at right angles to all the cases, which keep lengths on average.

    Without them a new case would be scaled up to length 1 from whatever little the axes hold of it.
    """
    variances = np.square(centred).sum(2).mean(0)
    scales = np.sqrt(block_variances(centred, weights) / variances.clip(1e-20))
    channel_scales = (scales[:, None] * centred.any(0)).ravel().astype(np.float32)
    span, _ = np.linalg.qr((centred.reshape(len(centred), -1) * channel_scales).T)
    random = directions(len(span), RESIDUAL) * (max(len(span), RESIDUAL) / RESIDUAL) ** 0.5
    return np.asarray(channel_scales[:, None] * (random - span @ (span.T @ random)))


def _between(ends: tuple[float, float], share: float) -> float:
    return ends[0] + share * (ends[1] - ends[0])


def _appearance(model: Model, descriptors: Sequence[Array]) -> FloatArray:
    flat = _blocks(descriptors).reshape(len(descriptors), -1)
    return unit((flat - model["mean"]) @ model["projection"])


def _blocks(descriptors: Sequence[Array]) -> FloatArray:
    """The last block is an embedding, of which only the direction means anything."""
    blocks = as_blocks(descriptors)
    blocks[:, -1] = unit(blocks[:, -1])
    return blocks
