"""Nearest neighbours by exact comparison with every case."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray, unit
from likecase.ranking.protocol import Distance, Metric, Ranking, Reranker, Scorer, TopicClassifier


@dataclass(frozen=True, kw_only=True)
class Euclidean(Ranking):
    """Scores 1 / (1 + distance)."""

    distance: ClassVar[Distance] = Distance.EUCLIDEAN

    reranker: Reranker | None = None
    label_metric: Metric | None = None
    topic_classifier: TopicClassifier | None = None

    def __call__(self, vectors: FloatArray) -> Scorer:
        squares = np.einsum("ij,ij->i", vectors, vectors)
        return lambda queries: closeness(np.square(queries).sum(1), queries @ vectors.T, squares)


@dataclass(frozen=True)
class Cosine(Ranking):
    """Scores the cosine of the angle between two vectors."""

    distance: ClassVar[Distance] = Distance.COSINE

    def __call__(self, vectors: FloatArray) -> Scorer:
        lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-20)
        return lambda queries: np.minimum(unit(queries) @ vectors.T / lengths, 1)


euclidean, cosine = Euclidean(), Cosine()


def closeness(query_squares: FloatArray, products: FloatArray, squares: FloatArray) -> FloatArray:
    """1 / (1 + distance), from squared lengths and the products of queries × cases."""
    scores = products  # In place: for a sweep, these passes are most of the work.
    scores *= -2
    scores += squares
    scores += query_squares[:, None]
    np.sqrt(np.maximum(scores, 0, out=scores), out=scores)
    scores += 1
    return np.reciprocal(scores, out=scores)


def best(scores: FloatArray, count: int) -> IntArray:
    """The places of the `count` highest scores, best first, ties in order of place."""
    places = np.arange(len(scores))
    if count < len(scores):
        places = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    # Two quick sorts, the second by rank and place, take a fifth of the time of one stable sort.
    places = places[np.argsort(-scores[places])]
    ranks = np.cumsum(scores[places] != scores[np.roll(places, 1)])
    return np.asarray(np.sort(ranks * len(scores) + places)[:count] % max(len(scores), 1))


def best_among(scores: FloatArray, among: BoolArray, count: int) -> IntArray:
    """The places of the `count` highest scores within the mask, best first."""
    places = np.flatnonzero(among)
    return places[best(scores[places], count)]


def at_most(most: int, places: Iterable[int], patients: IntArray) -> IntArray:
    """The places in their order, less those past each patient's first `most`."""
    seen: Counter[int] = Counter()
    kept = []
    for place in places:
        patient = patients[place]
        seen[patient] += 1
        if seen[patient] <= most:
            kept.append(place)
    return np.array(kept, int)
