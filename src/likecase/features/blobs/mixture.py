"""A Gaussian mixture by EM, with the number of components chosen by description length.

A Gaussian's log density is linear in a point's moments (1, zᵢ and zᵢzⱼ), and its parameters follow
from their weighted sums. So each step of EM is one matrix product with the table of moments.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from likecase.arrays import FloatArray, IntArray

COMPONENTS = range(2, 6)
RIDGE = 1e-4
TOLERANCE = 1e-4
"""EM crosses plateaus on which a pixel gains under 1e-3 a step, and then climbs again."""
ITERATIONS = 100

NEGLIGIBLE = -40
"""The floor of a log posterior. Subnormal numbers would slow every multiplication."""


class Clustering(NamedTuple):
    labels: IntArray
    components: int
    log_likelihood: float
    """The mean log-likelihood of a point."""


def cluster(points: FloatArray) -> Clustering:
    """Label standardised points, channels × points, by the mixture that describes them best."""
    count = points.shape[1]
    # A flat background's tiny variance is lost in single precision unless it lies near zero.
    points = points - np.median(points[:, ::16], axis=1, keepdims=True)
    moments = _moments(points)
    fits = [_em(moments, starting_means(points, k)) for k in COMPONENTS]
    lengths = [_description_length(fitted, likelihood, count) for fitted, likelihood in fits]
    coefficients, likelihood = fits[np.argmin(lengths)]
    return Clustering((coefficients @ moments).argmax(0), len(coefficients), likelihood)


def _description_length(coefficients: FloatArray, mean_likelihood: float, points: int) -> float:
    # Each component has a weight, a mean and a covariance: as many parameters as moments.
    free_parameters = coefficients.size - 1
    return float(free_parameters / 2 * np.log(points) - points * mean_likelihood)


def starting_means(points: FloatArray, components: int) -> FloatArray:
    """The means of equal runs of points, which in an image are strips."""
    return np.array([run.mean(1) for run in np.array_split(points, components, axis=1)], float)


def _moments(points: FloatArray) -> FloatArray:
    """The products of each pair among 1, z₁, z₂ and so on: products × points."""
    extended = np.concatenate([np.ones_like(points[:1]), points], dtype=np.float32)
    pairs = np.transpose(_pairs(len(extended)))
    moments = np.empty((len(pairs), points.shape[1]), np.float32)
    for row, (i, j) in zip(moments, pairs, strict=True):
        np.multiply(extended[i], extended[j], out=row)
    return moments


def _em(moments: FloatArray, means: FloatArray) -> tuple[FloatArray, float]:
    """The fitted components' coefficients, and the mean log-likelihood under them."""
    components, channels = means.shape
    identity = np.tile(np.eye(channels), (components, 1, 1))
    coefficients = _coefficients(np.full(components, 1 / components), means, identity)
    posteriors, likelihood = _expect(coefficients, moments)
    for _ in range(ITERATIONS):
        coefficients = _coefficients(*_maximise(posteriors, moments, channels))
        posteriors, improved = _expect(coefficients, moments)
        gain, likelihood = improved - likelihood, improved
        if gain < TOLERANCE:
            break
    return coefficients, likelihood


def _expect(coefficients: FloatArray, moments: FloatArray) -> tuple[FloatArray, float]:
    """The E step: posteriors as components × points, and the mean log-likelihood."""
    posteriors = coefficients @ moments
    peak = posteriors.max(0)
    posteriors -= peak
    np.exp(np.maximum(posteriors, NEGLIGIBLE, out=posteriors), out=posteriors)
    total = posteriors.sum(0)
    posteriors /= total
    return posteriors, float(np.mean(peak + np.log(total)))


def _maximise(
    posteriors: FloatArray, moments: FloatArray, channels: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The M step: each component's weight, mean and covariance."""
    sums = (moments @ posteriors.T).T.astype(float)
    i, j = _pairs(channels + 1)
    expected = np.empty((len(sums), channels + 1, channels + 1))
    expected[:, i, j] = expected[:, j, i] = sums / sums[:, :1]
    means = expected[:, 0, 1:]
    covariances = (
        expected[:, 1:, 1:] - means[:, :, None] * means[:, None] + RIDGE * np.eye(channels)
    )
    return sums[:, 0] / moments.shape[1], means, covariances


def _coefficients(weights: FloatArray, means: FloatArray, covariances: FloatArray) -> FloatArray:
    """What to multiply a point's moments by for each component's weighted log density."""
    variances, axes = np.linalg.eigh(covariances)
    # Single-precision sums can leave a flat area's variance below the ridge, or below zero.
    variances = np.maximum(variances, RIDGE)
    whitening = np.concatenate([-means[:, None] @ axes, axes], 1) / np.sqrt(variances)[:, None]
    form = whitening @ whitening.mT
    i, j = _pairs(form.shape[1])
    coefficients = form[:, i, j] * np.where(i == j, -0.5, -1)
    coefficients[:, 0] += np.log(weights) - np.log(2 * np.pi * variances).sum(1) / 2
    return np.asarray(coefficients, np.float32, order="C")


@cache
def _pairs(size: int) -> tuple[IntArray, IntArray]:
    return np.triu_indices(size)
