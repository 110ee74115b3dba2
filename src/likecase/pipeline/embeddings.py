"""The vectors of some cases under one method, and their scores for a query."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray, Model, runs, unit
from likecase.parallel import batched
from likecase.pipeline.method import Method
from likecase.ranking.feedback import Relevance, Views
from likecase.ranking.late_interaction import LateInteraction
from likecase.ranking.protocol import FeedbackScorer, Scorer

ENCODED_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Embeddings:
    """Cases or queries, each as one row for every part of it (see `Features.parts`)."""

    method: Method
    model: Model
    rows: FloatArray
    """The vectors of all parts, case after case."""
    sizes: IntArray
    """How many parts each case has: one, or for a series one a slice."""

    @classmethod
    def of(cls, method: Method, model: Model, descriptors: Sequence[Array]) -> Embeddings:
        """Encode cases from their descriptors."""
        by_case = [method.features.parts(case) for case in descriptors]
        parts = (part for case in by_case for part in case)
        encode = method.encoding.encoder(model)
        rows = [encode(batch) for batch in batched(parts, ENCODED_AT_ONCE)]
        sizes = np.array([len(case) for case in by_case])
        return cls(method, model, np.concatenate(rows, dtype=np.float32), sizes)

    @classmethod
    def joined(cls, groups: Sequence[Embeddings]) -> Embeddings:
        """The cases of all the groups, which share one method and model, in order."""
        rows = np.concatenate([group.rows for group in groups])
        sizes = np.concatenate([group.sizes for group in groups])
        return replace(groups[0], rows=rows, sizes=sizes)

    def rows_of(self, case: int) -> FloatArray:
        return self.rows[self._offsets[case] : self._offsets[case + 1]]

    def only(self, case: int) -> Embeddings:
        return replace(self, rows=self.rows_of(case), sizes=self.sizes[case : case + 1])

    def at(self, cases: IntArray) -> Embeddings:
        """The cases at these places, in this order."""
        sizes = self.sizes[cases]
        return replace(self, rows=self.rows[runs(self._offsets[cases], sizes)], sizes=sizes)

    @cached_property
    def vectors(self) -> FloatArray:
        """One vector a case. For a case of several parts, the direction of their mean."""
        return self.rows if self.is_flat else unit(np.add.reduceat(self.rows, self._offsets[:-1]))

    @cached_property
    def points(self) -> FloatArray:
        """The cases in the space in which labels are learnt."""
        return self.method.encoding.points(self.model, self.vectors)

    @cached_property
    def views(self) -> Views:
        """The aspects of the cases that a topic or feedback may weigh separately."""
        return self.method.views(self.model, self.vectors)

    @property
    def flat(self) -> Embeddings:
        """The same cases, each as one part."""
        return replace(self, rows=self.vectors, sizes=np.ones_like(self.sizes))

    @property
    def is_flat(self) -> bool:
        """Whether every case has one part."""
        return len(self.rows) == len(self.sizes)

    def scores(self, queries: Embeddings) -> FloatArray:
        """Queries × cases. If any has several parts, they are compared part by part."""
        if self.is_flat and queries.is_flat:
            return self.scorer(queries.rows)
        return np.array([self._by_parts(queries.rows_of(n)) for n in range(len(queries.sizes))])

    def scores_of(self, query: Embeddings) -> FloatArray:
        """Each case's score for one query."""
        return np.asarray(self.scores(query)[0])

    def best_row(self, query: Embeddings, case: int) -> int:
        """Which of a case's parts is most like the query."""
        return self._by_parts.best_row(query.rows, case)

    @property
    def has_own_feedback(self) -> bool:
        """Whether the ranking has its own relevance feedback, as GIFT's has."""
        return isinstance(self.scorer, FeedbackScorer)

    def feedback(
        self, query: Embeddings | None, plain: FloatArray | None, liked: IntArray, unliked: IntArray
    ) -> Callable[[Embeddings, FloatArray | None], FloatArray]:
        """Learn from judgements of these cases, whose plain scores are given.

        The result scores any cases, from their embeddings and their plain scores.
        """
        if not isinstance(self.scorer, FeedbackScorer):
            relevance = Relevance(
                plain, self.views, liked, unliked, query=query.views if query else None
            )
            return lambda others, plain: np.tanh(relevance(plain, others.views))
        # Such a ranking is never quantised, so the first of these cases are all that are scored.
        positives = [*(query.vectors if query else ()), *self.vectors[liked]]
        weights = np.repeat([1.0, -1.0], [len(positives), len(unliked)])
        scores = self.scorer.feedback(np.array([*positives, *self.vectors[unliked]]), weights)
        return lambda others, _: np.asarray(scores[: len(others.sizes)] / max(1, scores.max()))

    @cached_property
    def scorer(self) -> Scorer:
        return self.method.ranking(self.vectors)

    @cached_property
    def _offsets(self) -> IntArray:
        """Where each case's rows start, and where the last one's end."""
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @cached_property
    def _by_parts(self) -> LateInteraction:
        return LateInteraction(self.rows, self._offsets)
