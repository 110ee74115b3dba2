"""Nearest neighbours by exact comparison with every case."""

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray, unit

Scorer = Callable[[FloatArray], FloatArray]
"""Queries' vectors → scores, queries × cases. Higher is more similar, and 1 is the most."""

Ranking = Callable[[FloatArray], Scorer]
"""The cases' vectors → their scorer."""


def euclidean(vectors: FloatArray) -> Scorer:
    """Scores 1 / (1 + distance)."""
    squares = np.einsum("ij,ij->i", vectors, vectors)
    return lambda queries: closeness(np.square(queries).sum(1), queries @ vectors.T, squares)


def closeness(query_squares: FloatArray, products: FloatArray, squares: FloatArray) -> FloatArray:
    """1 / (1 + distance), from squared lengths and the products of queries × cases."""
    scores = products  # In place: for a sweep, these passes are most of the work.
    scores *= -2
    scores += squares
    scores += query_squares[:, None]
    np.sqrt(np.maximum(scores, 0, out=scores), out=scores)
    scores += 1
    return np.reciprocal(scores, out=scores)


def cosine(vectors: FloatArray) -> Scorer:
    lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-20)
    return lambda queries: np.minimum(unit(queries) @ vectors.T / lengths, 1)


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
    places = np.flatnonzero(among)
    return places[best(scores[places], count)]


def at_most(most: int, places: Iterable[int], patients: IntArray) -> IntArray:
    """The places in their order, less those past each patient's first `most`."""
    seen: Counter[int] = Counter()
    kept = []
    for place in places:
        seen[patient := patients[place]] += 1
        if seen[patient] <= most:
            kept.append(place)
    return np.array(kept, int)
