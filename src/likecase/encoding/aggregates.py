"""VLAD and Fisher vectors, reduced by PCA as in Jégou et al. 2012."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from likecase.arrays import Array, FloatArray, Model, unit
from likecase.encoding.kmeans import kmeans, nearest
from likecase.encoding.protocol import Encoder, Encoding
from likecase.encoding.training import Training
from likecase.encoding.whitening import principal_axes
from likecase.parallel import batched
from likecase.settings import setting

PCA_CASES = 1500
MIXTURE_POINTS = 30_000
MIXTURE_STEPS = 25
FISHER_DIMENSIONS = 64
BLOCK = 4096
"""Descriptors handled at once, so that their products stay in the cache."""


@dataclass(frozen=True)
class Aggregate(Encoding):
    """Sums up how a case's descriptors differ from a codebook, and reduces that by PCA."""

    clusters: int = setting(32, "the number of centres", 1, 256)
    components: float = setting(0.5, "the share of principal components kept", 0.001, 1)
    seed: int = setting(0, "the start of all random choices", 0, 2**32 - 1)

    @abstractmethod
    def codebook(self, descriptors: Array) -> Model:
        """Fit the centres or Gaussians."""

    @abstractmethod
    def aggregated(self, model: Model, cases: Sequence[Array]) -> FloatArray:
        """Each case's vector, before PCA."""

    def fit(self, training: Training) -> Model:
        model = self.codebook(np.concatenate(training.descriptors))
        vectors = self.aggregated(model, training.descriptors[:PCA_CASES])
        mean = vectors.mean(0)
        most = min(len(vectors) - 1, vectors.shape[1])
        axes = principal_axes(vectors - mean, max(2, round(self.components * most)))[1]
        if axes.shape[1] > 1:
            model |= {"aggregate_mean": mean, "aggregate_axes": axes}
        return model

    def encoder(self, model: Model) -> Encoder:
        def encode(cases: Sequence[Array]) -> FloatArray:
            vectors = self.aggregated(model, cases)
            if "aggregate_axes" not in model:
                return vectors
            return unit((vectors - model["aggregate_mean"]) @ model["aggregate_axes"])

        return encode


@dataclass(frozen=True)
class Vlad(Aggregate):
    def codebook(self, descriptors: Array) -> Model:
        return {"centres": kmeans(descriptors, self.clusters, self.seed)}

    def aggregated(self, model: Model, cases: Sequence[Array]) -> FloatArray:
        return vlad(cases, model["centres"])


@dataclass(frozen=True)
class Fisher(Aggregate):
    def codebook(self, descriptors: Array) -> Model:
        sample = np.random.default_rng(self.seed).permutation(len(descriptors))[:MIXTURE_POINTS]
        points = descriptors[sample].astype(np.float32)
        origin = points.mean(0)
        axes = principal_axes(points - origin, FISHER_DIMENSIONS)[1]
        axes = axes if axes.size else np.eye(len(origin), 1, dtype=np.float32)
        gaussians = mixture((points - origin) @ axes, self.clusters, self.seed)
        return {"origin": origin, "axes": axes, **gaussians}

    def aggregated(self, model: Model, cases: Sequence[Array]) -> FloatArray:
        return fisher([(case - model["origin"]) @ model["axes"] for case in cases], model)


def vlad(cases: Sequence[Array], centres: FloatArray) -> FloatArray:
    """For each centre, the sum of its descriptors' residuals; then a signed root, and length 1."""
    one_hot = np.eye(len(centres), dtype=np.float32)
    vectors = np.empty((len(cases), centres.size), np.float32)
    for rows, points in _blocks(cases):
        words = one_hot[nearest(np.concatenate(points), centres).reshape(points.shape[:2])]
        residuals = words.mT @ points - words.sum(1)[..., None] * centres
        vectors[rows] = _power_normalised(residuals)
    return vectors


def fisher(cases: Sequence[Array], gaussians: Model) -> FloatArray:
    """The gradients for all means, then for all deviations; then a signed root, and length 1."""
    means, variances = gaussians["means"], gaussians["variances"]
    priors = gaussians["priors"][:, None]
    vectors = np.empty((len(cases), 2 * means.size), np.float32)
    for rows, points in _blocks(cases):
        weight, first, second = _moments(points, gaussians)
        shift = first - weight * means
        spread = (second - means * (first + shift)) / variances - weight
        gradients = shift / np.sqrt(variances * priors), spread / np.sqrt(2 * priors)
        vectors[rows] = _power_normalised(np.concatenate(gradients, 1))
    return vectors


def mixture(points: FloatArray, count: int, seed: int) -> Model:
    """Gaussians with diagonal covariances, by EM from k-means."""
    means = kmeans(points, count, seed)
    floor = np.float32(1e-3 * points.var(0).mean() + 1e-12)
    variances = np.square(points - means[nearest(points, means)]).mean(0) + floor
    gaussians = {
        "priors": np.full(len(means), 1 / len(means), np.float32),
        "means": means,
        "variances": np.tile(variances, (len(means), 1)),
    }
    for _ in range(MIXTURE_STEPS):
        weight, first, second = (part[0] for part in _moments(points[None], gaussians))
        weight = np.maximum(weight, 1e-3)
        means = first / weight
        variances = np.maximum(second / weight - means**2, floor)
        gaussians = {"priors": weight[:, 0] / weight.sum(), "means": means, "variances": variances}
    return gaussians


def _moments(points: FloatArray, gaussians: Model) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Σγ, Σγx and Σγx² for cases × descriptors × values, each as cases × Gaussians × values."""
    means, variances = gaussians["means"], gaussians["variances"]
    powers = np.concatenate([points, points * points], 2)
    offsets = np.log(gaussians["priors"]) - (means**2 / variances + np.log(variances)).sum(1) / 2
    posteriors = np.hstack([means / variances, -0.5 / variances]) @ powers.mT
    posteriors += offsets[:, None]
    posteriors -= posteriors.max(1, keepdims=True)
    np.exp(np.maximum(posteriors, -40, out=posteriors), out=posteriors)
    posteriors /= posteriors.sum(1, keepdims=True)
    first, second = np.split(posteriors @ powers, 2, axis=2)
    return posteriors.sum(2, keepdims=True), first, second


def _blocks(cases: Sequence[Array]) -> Iterator[tuple[list[int], FloatArray]]:
    """Cases with equally many descriptors, stacked, and their places."""
    by_size: dict[int, list[int]] = {}
    for place, case in enumerate(cases):
        by_size.setdefault(len(case), []).append(place)
    for size, places in by_size.items():
        step = max(1, BLOCK // size)
        for rows in batched(places, step):
            yield rows, np.array([cases[row] for row in rows], np.float32)


def _power_normalised(parts: FloatArray) -> FloatArray:
    """Each case's values as one unit vector, after a signed square root."""
    flat = parts.reshape(len(parts), -1)
    return unit(np.copysign(np.sqrt(np.abs(flat)), flat))
