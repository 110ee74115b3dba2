"""Relevance feedback by Gaussian process regression over weighted views of the cases."""

from collections.abc import Callable, Mapping

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.parallel import in_slices
from likecase.ranking.kernel import Kernel
from likecase.ranking.neighbours import best_among

Views = Mapping[str, FloatArray]
"""A name → cases × dimensions. Every view has the same cases in the same order."""

Weights = Mapping[str, float]

NOISE = 0.5
"""The variance of a judgement about the true relevance."""

UNLIKED = -0.15
"""Below the 0 of a case like nothing judged, so that unlikes alone still give an order."""

EXPECTED = 0.3
"""The relevance expected of the best plain hits before any judgement."""

MOST_DOUBTFUL = 400
"""Suggestions are picked among so many cases whose relevance is nearest to a half."""

BLOCK = 1024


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
        total = np.zeros(len(points[self._parts[0][0]]))
        coefficients = coefficients.astype(np.float32)

        def add(block: slice) -> None:
            for name, share, kernel in self._parts:
                total[block] += share * (kernel(points[name][block]) @ coefficients)

        in_slices(add, len(total), BLOCK, per_thread=8)
        return total


def rows(views: Views, places: IntArray) -> Views:
    """The cases at these places, in every view."""
    return {name: view[places] for name, view in views.items()}


class Relevance:
    """How relevant any case is after some judgements. The plain scores are the prior mean."""

    def __init__(
        self,
        plain: FloatArray | None,
        views: Views,
        liked: IntArray,
        unliked: IntArray,
        weights: Weights | None = None,
        query: Views | None = None,
    ) -> None:
        """Learn from cases in random order, among which are the `liked` and `unliked` places.

        The `query` counts as one more like, so that no single judgement can outweigh it. With
        nothing to go by but the judgements, `plain` is None.
        """
        self._views, self._weights, self._expected = views, weights, _expectation(plain)
        judged = np.concatenate([liked, unliked]).astype(int)
        examples = rows(views, judged)
        surprise = np.repeat([1, UNLIKED], [len(liked), len(unliked)])
        if plain is not None:
            surprise = surprise - self._expected(plain[judged])
        if query:
            examples = {name: np.vstack([view, query[name]]) for name, view in examples.items()}
            surprise = np.append(surprise, 1 - EXPECTED)
        self._likeness = Likeness(views, examples, weights)
        self._noisy = self._likeness(examples) + NOISE * np.eye(len(surprise))
        self._coefficients = np.linalg.solve(self._noisy, surprise)

    def __call__(self, plain: FloatArray | None, views: Views) -> FloatArray:
        """The relevance of any cases, from their plain scores and their views."""
        learnt = self._likeness.summed(views, self._coefficients)
        return learnt if plain is None else learnt + self._expected(plain)

    def informative(
        self, plain: FloatArray | None, views: Views, free: BoolArray, count: int
    ) -> IntArray:
        """The `free` cases whose judgement would most reduce the variance of the doubtful ones."""
        relevance = self(plain, views)
        doubtful = best_among(-np.abs(relevance - 0.5), free, max(MOST_DOUBTFUL, count))
        chance = relevance[doubtful].clip(0.01, 0.99)
        weight, points = (chance * (1 - chance)) ** 2, rows(views, doubtful)
        across = self._likeness(points)
        covariance = Likeness(self._views, points, self._weights)(points)
        covariance = covariance - across @ np.linalg.solve(self._noisy, across.T)
        chosen: list[int] = []
        for _ in range(min(count, len(doubtful))):
            variance = covariance.diagonal() + NOISE
            gain = weight @ covariance**2 / variance
            gain[chosen] = -1
            chosen.append(pick := int(gain.argmax()))
            # The variance that is left does not depend on the answer, so a page can be planned.
            covariance -= np.outer(covariance[pick], covariance[pick] / variance[pick])
        return doubtful[chosen]


def _expectation(plain: FloatArray | None) -> Callable[[FloatArray], FloatArray]:
    """What turns plain scores into the relevance expected before any judgement.

    The scale is set by the third best score, since a query's copy stands far above the rest.
    """
    held = np.zeros(0) if plain is None else plain[np.isfinite(plain)].astype(np.float64)
    if not len(held) or held.min() == held.max():
        return np.zeros_like
    usual, top = held.mean(), np.partition(held, -min(3, len(held)))[-min(3, len(held))]
    span, floor = max(top - usual, held.std()), held.min()
    return lambda scores: np.asarray(EXPECTED * (np.fmax(scores, floor) - usual) / span)
