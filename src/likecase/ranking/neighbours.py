"""Nearest neighbours by exact comparison with every case."""

from collections.abc import Callable

import numpy as np

from likecase.arrays import FloatArray, IntArray, unit

Scorer = Callable[[FloatArray], FloatArray]
"""Queries' vectors → scores, queries × cases. Higher is more similar, and 1 is the most."""

Ranking = Callable[[FloatArray], Scorer]
"""The cases' vectors → their scorer."""


def euclidean(vectors: FloatArray) -> Scorer:
    """Scores 1 / (1 + distance)."""
    squares = np.einsum("ij,ij->i", vectors, vectors)

    def score(queries: FloatArray) -> FloatArray:
        distances = squares - 2 * queries @ vectors.T + np.square(queries).sum(1, keepdims=True)
        scores: FloatArray = 1 / (1 + np.sqrt(np.maximum(distances, 0)))
        return scores

    return score


def cosine(vectors: FloatArray) -> Scorer:
    lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-20)
    return lambda queries: np.minimum(unit(queries) @ vectors.T / lengths, 1)


def best(scores: FloatArray, count: int) -> IntArray:
    """The places of the `count` highest scores, best first, ties in order of place."""
    places = np.arange(len(scores))
    if count < len(scores):
        places = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return places[np.argsort(-scores[places], kind="stable")[:count]]
