"""Some cases as one method sees them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray, Model, unit
from likecase.pipeline.method import Method
from likecase.ranking.feedback import Relevance, Views
from likecase.ranking.late_interaction import LateInteraction
from likecase.ranking.neighbours import Scorer


@dataclass(frozen=True, eq=False)
class Embeddings:
    method: Method
    model: Model
    rows: FloatArray
    sizes: IntArray
    """How many rows each case has: one, or for a series one a slice."""

    @classmethod
    def of(cls, method: Method, model: Model, descriptors: Sequence[Array]) -> Embeddings:
        parts = list(map(method.rows, descriptors))
        flat, encode = [row for part in parts for row in part], method.encoding.encoder(model)
        pages = [encode(flat[at : at + 1024]) for at in range(0, len(flat), 1024)]
        return cls(
            method, model, np.concatenate(pages, dtype=np.float32), np.array(list(map(len, parts)))
        )

    @classmethod
    def joined(cls, spaces: Sequence[Embeddings]) -> Embeddings:
        rows, sizes = (
            np.concatenate(parts)
            for parts in zip(*((s.rows, s.sizes) for s in spaces), strict=True)
        )
        return cls(spaces[0].method, spaces[0].model, rows, sizes)

    def rows_of(self, case: int) -> FloatArray:
        return self.rows[self._offsets[case] : self._offsets[case + 1]]

    def only(self, case: int) -> Embeddings:
        return Embeddings(self.method, self.model, self.rows_of(case), self.sizes[case : case + 1])

    @cached_property
    def vectors(self) -> FloatArray:
        """One a case. Labels and examples are learnt on the mean of a series' rows."""
        return self.rows if self.is_flat else unit(np.add.reduceat(self.rows, self._offsets[:-1]))

    @cached_property
    def points(self) -> FloatArray:
        return self.method.points(self.model, self.vectors)

    @cached_property
    def views(self) -> Views:
        return self.method.views(self.model, self.vectors)

    @property
    def flat(self) -> Embeddings:
        return Embeddings(self.method, self.model, self.vectors, np.ones_like(self.sizes))

    @property
    def is_flat(self) -> bool:
        return len(self.rows) == len(self.sizes)

    def scores(self, queries: Embeddings) -> FloatArray:
        """Queries × cases."""
        if self.is_flat and queries.is_flat:
            return self.scorer(queries.rows)
        return np.array([self._late(queries.rows_of(n)) for n in range(len(queries.sizes))])

    def scores_of(self, query: Embeddings) -> FloatArray:
        return np.asarray(self.scores(query)[0])

    def best_row(self, query: Embeddings, case: int) -> int:
        return self._late.best_row(query.rows, case)

    def feedback(
        self, query: Embeddings | None, plain: FloatArray | None, liked: IntArray, unliked: IntArray
    ) -> Callable[[Embeddings, FloatArray | None], FloatArray]:
        """What scores any cases after the judgements of these, given their plain scores."""
        if not (own := getattr(self.scorer, "feedback", None)):
            relevance = Relevance(plain, self.views, liked, unliked)
            return lambda others, plain: np.tanh(relevance(plain, others.views))
        # A ranking with its own feedback, as GIFT's, always has all cases at hand.
        positives = [*(query.vectors if query else ()), *self.vectors[liked]]
        weights = np.repeat([1.0, -1.0], [len(positives), len(unliked)])
        scores = own(np.array([*positives, *self.vectors[unliked]]), weights)
        return lambda *_: np.asarray(scores / max(1, scores.max()))

    @cached_property
    def scorer(self) -> Scorer:
        return self.method.ranking(self.vectors)

    @cached_property
    def _offsets(self) -> IntArray:
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @cached_property
    def _late(self) -> LateInteraction:
        return LateInteraction(self.rows, self._offsets)
