"""Probabilistic latent semantic analysis (Hofmann 2001), fitted by EM."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy import sparse

from likecase.arrays import FloatArray
from likecase.encoding.kmeans import kmeans_plus_plus

TOLERANCE = 1e-5
MOST_ITERATIONS = 200
EARLY_STEPS = 10
"""The steps whose probabilities order the words that later sink to the floor."""

# Probabilities shrink geometrically. This keeps them and their products out of the subnormal
# range, where arithmetic is a hundred times slower.
FLOOR = np.float32(1e-15)


@dataclass(frozen=True)
class LatentTopics:
    words: FloatArray
    """P(w|z), words × topics."""
    cases: FloatArray
    """P(z|d), cases × topics."""
    log_likelihood: float


def plsa(counts: FloatArray, topics: int, seed: int = 0) -> LatentTopics:
    """Fit `topics` latent topics to word counts, cases × words.

    There are never more topics than distinct cases, which one topic each would explain in full.
    """
    steps = em_steps(counts, topics, seed)
    fit = next(steps)
    early_logs = np.zeros_like(fit.words)
    for step, better in enumerate(islice(steps, MOST_ITERATIONS), 1):
        if step <= EARLY_STEPS:
            early_logs += np.log(better.words)
        gain, fit = better.log_likelihood - fit.log_likelihood, better
        if gain <= TOLERANCE * abs(fit.log_likelihood):
            break
    # Most words sink to the floor in most topics. Left equal there, they would be linked by their
    # index, the same few to every topic. So they keep the order in which they were sinking.
    sunk = FLOOR * np.exp(early_logs / min(step, EARLY_STEPS) / 4)
    return replace(fit, words=np.where(fit.words > FLOOR, fit.words, sunk))


def em_steps(counts: FloatArray, topics: int, seed: int = 0) -> Iterator[LatentTopics]:
    """The start, and then the model after each step of EM, without end."""
    n = sparse.csr_array(counts.astype(np.float32, copy=False))
    # P(w|d) is needed only where there is a count, so all of it is never held at once.
    size = max(1, 2**20 // counts.shape[1])
    blocks = {at: np.flatnonzero(counts[at : at + size]) for at in range(0, len(counts), size)}
    words, cases = _start(counts, topics, seed)
    ratio = n.copy()
    while True:
        predicted = np.concatenate(
            [(cases[at : at + size] @ words.T).take(where) for at, where in blocks.items()]
        )
        yield LatentTopics(words, cases, float(n.data @ np.log(predicted, dtype=np.float64)))
        # With r = n(d,w)/P(w|d), the E and M steps fold into one product each.
        np.divide(n.data, predicted, out=ratio.data)
        words, cases = (
            _normalised(words * (ratio.T @ cases), axis=0),
            _normalised(cases * (ratio @ words), axis=1),
        )


def _start(counts: FloatArray, topics: int, seed: int) -> tuple[FloatArray, FloatArray]:
    """Topics seeded by cases that lie far apart. EM then ends higher than from random topics."""
    random = np.random.default_rng(seed)
    hellinger = _normalised(counts.astype(np.float32), axis=1) ** 0.5
    seeds = kmeans_plus_plus(hellinger, topics, random).T
    words = seeds + random.random(seeds.shape, np.float32) * np.float32(2 / len(seeds))
    cases = np.ones((len(counts), words.shape[1]), np.float32)
    return _normalised(np.ascontiguousarray(words), axis=0), _normalised(cases, axis=1)


def _normalised(weights: FloatArray, axis: int) -> FloatArray:
    """Scale in place to sum to 1 along the axis, with no value below the floor."""
    weights *= 1 / np.maximum(weights.sum(axis, keepdims=True), FLOOR)
    return np.maximum(weights, FLOOR, out=weights)
