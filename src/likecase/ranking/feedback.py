"""Relevance feedback by Gaussian process regression over weighted views of the cases."""

from collections.abc import Mapping

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.parallel import threaded
from likecase.ranking.kernel import Kernel
from likecase.ranking.neighbours import best

Views = Mapping[str, FloatArray]
"""A name → cases × dimensions. Every view has the same cases in the same order."""

Weights = Mapping[str, float]

NOISE = 0.5
UNLIKED = -0.15
"""Below the 0 of a case like nothing judged, so that unlikes alone still give an order."""

QUERY = 0.1
"""The relevance expected of the best plain hits. It is small, since a like says far more."""

POOL = 400
BLOCK = 1024
SHARE = 8 * BLOCK
"""Of the points, for one core at a time."""


class Likeness:
    """The weighted mean of each view's kernel, from some examples to any points."""

    def __init__(self, views: Views, examples: Views, weights: Weights | None = None) -> None:
        weights = weights or dict.fromkeys(views, 1.0)
        self._parts = [
            (name, weight / sum(weights.values()), Kernel(views[name], examples[name]))
            for name, weight in weights.items()
            if weight
        ]

    def __call__(self, points: Views) -> FloatArray:
        """Points × examples."""
        return np.asarray(sum(share * kernel(points[name]) for name, share, kernel in self._parts))

    def summed(self, points: Views, coefficients: FloatArray) -> FloatArray:
        """Each point's weighted sum over the examples, in blocks that stay in the cache."""
        total, coefficients = (
            np.zeros(len(points[self._parts[0][0]])),
            coefficients.astype(np.float32),
        )

        def add(start: int) -> None:
            for at in range(start, min(start + SHARE, len(total)), BLOCK):
                for name, share, kernel in self._parts:
                    total[at : at + BLOCK] += share * (
                        kernel(points[name][at : at + BLOCK]) @ coefficients
                    )

        starts = range(0, len(total), SHARE)
        list(threaded(add, starts) if len(starts) > 1 else map(add, starts))
        return total


def rows(views: Views, places: IntArray) -> Views:
    return {name: view[places] for name, view in views.items()}


def refined(
    plain: FloatArray | None,
    views: Views,
    liked: IntArray,
    unliked: IntArray,
    *,
    weights: Weights | None = None,
) -> FloatArray:
    """Every case's score after the judgements. `plain` is None for a search without a query."""
    if plain is not None and not len(liked) + len(unliked):
        return plain
    return np.tanh(_relevance(plain, views, liked, unliked, weights))


def informative(
    plain: FloatArray | None,
    views: Views,
    liked: IntArray,
    unliked: IntArray,
    count: int,
    *,
    barred: BoolArray | None = None,
    weights: Weights | None = None,
) -> IntArray:
    """The unjudged cases whose judgement would most reduce the variance of the doubtful ones."""
    relevance = _relevance(plain, views, liked, unliked, weights)
    judged = np.concatenate([liked, unliked]).astype(int)
    free = np.ones(len(relevance), bool) if barred is None else ~barred
    free[judged] = False
    pool = np.flatnonzero(free)
    pool = pool[best(-np.abs(relevance[pool] - 0.5), max(POOL, count))]
    chance = relevance[pool].clip(0.01, 0.99)
    doubt = (chance * (1 - chance)) ** 2
    points = rows(views, np.concatenate([judged, pool]))
    gram, known = Likeness(views, points, weights)(points), len(judged)
    across, noisy = gram[:known, known:], gram[:known, :known] + NOISE * np.eye(known)
    covariance = gram[known:, known:] - across.T @ np.linalg.solve(noisy, across)
    chosen: list[int] = []
    for _ in range(min(count, len(pool))):
        variance = covariance.diagonal() + NOISE
        gain = doubt @ covariance**2 / variance
        gain[chosen] = -1
        chosen.append(pick := int(gain.argmax()))
        # The variance that is left does not depend on the answer, so a whole page can be planned.
        covariance -= np.outer(covariance[pick], covariance[pick] / variance[pick])
    return pool[chosen]


def _relevance(
    plain: FloatArray | None,
    views: Views,
    liked: IntArray,
    unliked: IntArray,
    weights: Weights | None,
) -> FloatArray:
    """The posterior mean, with the plain scores as the prior one."""
    prior = np.zeros(len(next(iter(views.values())))) if plain is None else _expected(plain)
    judged = np.concatenate([liked, unliked]).astype(int)
    examples = rows(views, judged)
    likeness = Likeness(views, examples, weights)
    surprise = np.repeat([1, UNLIKED], [len(liked), len(unliked)]) - prior[judged]
    coefficients = np.linalg.solve(likeness(examples) + NOISE * np.eye(len(judged)), surprise)
    return prior + likeness.summed(views, coefficients)


def _expected(plain: FloatArray) -> FloatArray:
    """Methods score on different scales, and a query's own copy stands far above the rest."""
    held = plain[np.isfinite(plain)].astype(np.float64)
    if not len(held) or held.min() == held.max():
        return np.zeros(len(plain))
    usual, top = held.mean(), np.partition(held, -min(3, len(held)))[-min(3, len(held))]
    span = max(top - usual, held.std())
    return np.asarray(QUERY * (np.fmax(plain, held.min()) - usual) / span)
