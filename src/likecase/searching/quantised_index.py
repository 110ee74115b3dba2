"""Search a large collection by quantised vectors, and read the exact ones of the best alone."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray, Model
from likecase.parallel import threaded
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.fitting import SAMPLE
from likecase.pipeline.method import Method
from likecase.ranking.protocol import Distance
from likecase.ranking.sketches import Sketches
from likecase.searching.index import Candidates, Index
from likecase.store.cases import codes
from likecase.store.parts import Numbers
from likecase.store.store import Store

PAGE_VALUES = 2**21
KEPT_PAGES = 32
"""So many pages stay in memory as they were decoded, with what was computed from them."""

READ_AT_ONCE = 256
"""How many cases' exact vectors are in memory while their parts are averaged."""

MOST_PARTS_A_CASE = 8
"""However many parts a case has, about so many at most are among the nearest of all."""


class QuantisedVectors:
    """A method's sketches, in pages that are decoded to rough vectors on demand."""

    def __init__(self, method: Method, model: Model, numbers: IntArray, sketches: Sketches) -> None:
        self.method, self.model, self.numbers, self.sketches = method, model, numbers, sketches
        count = min(-(-sketches.values.size // PAGE_VALUES), len(numbers))
        self.pages = np.array_split(numbers, count)
        self._kept: dict[int, Candidates] = {}

    def rough(self, numbers: IntArray) -> Embeddings:
        return Embeddings(self.method, self.model, *self.sketches.rough(numbers))

    def page(self, place: int) -> Candidates:
        if place in self._kept:
            return self._kept[place]
        numbers = self.pages[place]
        page = Candidates(numbers, self.rough(numbers), numbers, is_rough=True)
        if place < KEPT_PAGES:
            self._kept[place] = page
        return page


class QuantisedIndex(Index):
    """Holds about a byte for each value of each vector."""

    def __init__(self, store: Store, vectors: QuantisedVectors) -> None:
        super().__init__(store, vectors.method, vectors.model, vectors.numbers)
        self._vectors = vectors

    def candidates(self, propose: Callable[[], Numbers]) -> Candidates:
        # With one case more, they are not empty even if nothing is proposed.
        wanted = np.concatenate([self.numbers[:1], np.asarray(propose(), int)])
        numbers, patients = self.store.cases.ordered(wanted)
        return Candidates(numbers, self.embeddings(numbers), patients)

    def training_sample(self, *groups: Numbers, most: int = SAMPLE) -> Candidates:
        cases, (sample, sample_pages) = self.store.cases, self._random_sample
        wanted = []
        for group in groups:
            members = np.asarray(group, int)
            wanted.append(cases.with_patients(members[self.has[members]], most)[0])
        others = cases.with_patients(np.setdiff1d(np.concatenate(wanted), sample[0]))
        numbers, patients = np.hstack([sample, others])
        embeddings = Embeddings.joined([*sample_pages, *self._averaged(others[0])])
        return Candidates(numbers, embeddings, codes(patients.tolist()))

    def embeddings(self, numbers: Numbers) -> Embeddings:
        rows, sizes = self.store.methods.vectors(self.method.name, numbers)
        return Embeddings(self.method, self.model, rows, sizes)

    def embeddings_of(self, candidates: Candidates) -> Embeddings:
        if candidates.embeddings.model is self.model:
            return candidates.embeddings
        return (
            self._vectors.rough(candidates.numbers)
            if candidates.is_rough
            else self.embeddings(candidates.numbers)
        )

    def scan(self, score: Callable[[Candidates], FloatArray]) -> FloatArray:
        scores = np.full(len(self.has), -np.inf)

        def score_page(place: int) -> None:
            page = self._vectors.page(place)
            scores[page.numbers] = score(page)

        list(threaded(score_page, range(len(self._vectors.pages))))
        return scores

    def cases_in(self, parts: int) -> int:
        all_parts = len(self._vectors.sketches.owners)
        return max(parts // MOST_PARTS_A_CASE, parts * len(self.numbers) // all_parts)

    def nearest(self, query: Embeddings, among: BoolArray, count: int) -> IntArray:
        if not query.is_flat:
            return super().nearest(query, among, count)
        by_angle = self.method.ranking.distance is Distance.COSINE
        return self._vectors.sketches.nearest(query.rows[0], among, count, by_angle=by_angle)

    @cached_property
    def _random_sample(self) -> tuple[IntArray, list[Embeddings]]:
        """The numbers and patients of the first cases in the store's order, and their vectors."""
        sample = self.store.cases.with_patients(self.numbers, SAMPLE)
        return sample, self._averaged(sample[0])

    def _averaged(self, numbers: IntArray) -> list[Embeddings]:
        """These cases as one vector each, in pages."""
        starts = range(0, len(numbers), READ_AT_ONCE)
        return [self.embeddings(numbers[at : at + READ_AT_ONCE]).flat for at in starts]
