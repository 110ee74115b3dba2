"""A method's vectors at one revision of a collection: all in memory, or sketches of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from weakref import WeakKeyDictionary

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray
from likecase.cases.picture import Item
from likecase.cases.scan import Scan
from likecase.errors import LikecaseError, UsageError
from likecase.parallel import threaded
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.fitting import SAMPLE
from likecase.pipeline.method import Method
from likecase.pipeline.quantising import load_sketches
from likecase.ranking.neighbours import best_among, cosine
from likecase.ranking.sketches import Sketches, is_large
from likecase.searching.queries import Query
from likecase.store.cases import codes
from likecase.store.parts import Numbers
from likecase.store.store import PATCHES, Store

UNFINISHED = "Run `likecase index` again, with the files in place, to finish."
PAGE_VALUES, KEPT_PAGES = 2**21, 32
"""So many pages stay in memory as they were decoded, with what was computed from them."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """Some cases to be scored."""

    numbers: IntArray
    space: Embeddings
    patients: IntArray
    is_rough: bool = False
    """Whether it is a page of sketches, which only proposes cases, and knows no patients."""

    def holds(self, numbers: Numbers) -> BoolArray:
        return np.isin(self.numbers, numbers)

    def places(self, numbers: Numbers) -> IntArray:
        return np.flatnonzero(self.holds(numbers))


class Index:
    """Its masks, and the scores of a scan, go by the cases' numbers."""

    def __init__(self, store: Store, method: Method, earlier: Index | None) -> None:
        """`earlier` is its index from a revision with the same vectors."""
        self.store, self.method = store, method
        self._vectors: _Vectors = earlier._vectors if earlier else _Vectors(store, method)
        self.numbers, self.model = self._vectors.numbers, self._vectors.model
        self._span = store.cases.span
        self.has = self.mask(self.numbers)
        self._scans: WeakKeyDictionary[Scan, Array] = WeakKeyDictionary()

    @cached_property
    def whole(self) -> Candidates | None:
        """All the cases, unless they are so many that they are searched by their sketches."""
        if self._vectors.sketches:
            return None
        numbers, patients = self.store.cases.ordered(self.numbers)
        self._vectors.space = self._vectors.space or self._exact(numbers)
        return Candidates(numbers, self._vectors.space, patients)

    @cached_property
    def is_unmarked(self) -> BoolArray:
        """The cases in which a region can be sought."""
        return self.has & self.mask(self.store.parts.holders(PATCHES + self.method.features_key))

    def cases_in(self, rows: int) -> int:
        """How many of the nearest cases hold about so many of the nearest rows."""
        assert self._vectors.sketches
        return max(rows // 8, rows * len(self.numbers) // len(self._vectors.sketches.owners))

    def pool(self, numbers: Numbers) -> Candidates:
        numbers, patients = self.store.cases.ordered(numbers)
        return Candidates(numbers, self._exact(numbers), patients)

    def mask(self, numbers: Numbers) -> BoolArray:
        found = np.zeros(self._span, bool)
        found[np.asarray(numbers, int)] = True
        return found

    def training_sample(self, *groups: Numbers, most: int = SAMPLE) -> Candidates:
        """What stands for all cases in learning: a random sample, and the `most` of each group."""
        cases, (sample, pages) = self.store.cases, self._sample
        owns = (np.compress(self.has[np.asarray(group, int)], group) for group in groups)
        firsts = np.concatenate([cases.with_patients(own, most)[0] for own in owns])
        others = cases.with_patients(np.setdiff1d(firsts, sample[0]))
        numbers, patients = np.hstack([sample, others])
        return Candidates(
            numbers, Embeddings.joined([*pages, *self._flat(others[0])]), codes(patients.tolist())
        )

    def space(self, pool: Candidates) -> Embeddings:
        """A pool of another method, that has the same cases and is sketched if this one is."""
        if self.whole or pool.space.model is self.model:
            return (self.whole or pool).space
        return (self._vectors.rough if pool.is_rough else self._exact)(pool.numbers)

    def nearest(self, query: Embeddings, among: BoolArray, count: int) -> IntArray:
        if (sketches := self._vectors.sketches) and query.is_flat:
            by_angle = self.method.ranking is cosine
            return sketches.nearest(query.rows[0], among, count, by_angle=by_angle)
        return best_among(self.scan(lambda pool: pool.space.scores_of(query)), among, count)

    def scan(self, score: Callable[[Candidates], FloatArray]) -> FloatArray:
        """Every case's score, a page at a time. It is rough if the vectors are sketched."""
        found = np.full(len(self.has), -np.inf)

        def fill(page: Callable[[], Candidates]) -> None:
            pool = page()
            found[pool.numbers] = score(pool)

        if whole := self.whole:
            fill(lambda: whole)
        else:
            list(threaded(fill, self._vectors.pages))
        return found

    def described(self, query: Query) -> tuple[Array, Embeddings]:
        """The query's descriptors, and the query as a space of one case."""
        key = self.method.features_key
        if query.vector is not None:
            [usual] = self.store.descriptors(key, self.numbers[:1])
            if query.vector.shape != usual.shape:
                raise UsageError(f"The query has {query.vector.size} values, not {usual.size}.")
            descriptors = query.vector
        elif query.item and (self.method.takes or not query.record):
            descriptors = self._describe(query.item)
        elif self.has[query.itself].any():
            return self.store.descriptors(key, query.itself)[0], self._exact(query.itself)
        else:
            raise LikecaseError(f"The query has no {self.method.name} vector yet. {UNFINISHED}")
        return descriptors, Embeddings.of(self.method, self.model, [descriptors])

    @cached_property
    def _sample(self) -> tuple[IntArray, list[Embeddings]]:
        """The start of every roster that has it."""
        sample = self.store.cases.with_patients(self.numbers, SAMPLE)
        return sample, self._flat(sample[0])

    def _flat(self, numbers: IntArray) -> list[Embeddings]:
        return [self._exact(numbers[at : at + 256]).flat for at in range(0, len(numbers), 256)]

    def _exact(self, numbers: Numbers) -> Embeddings:
        return Embeddings(
            self.method, self.model, *self.store.methods.vectors(self.method.name, numbers)
        )

    def _describe(self, item: Item) -> Array:
        """A scan takes seconds, and is searched for again at each round of feedback."""
        if not isinstance(item, Scan):
            return self.method.describe(item)
        if item not in self._scans:
            self._scans[item] = self.method.describe(item)
        return self._scans[item]


class _Vectors:
    """What outlasts a change of labels."""

    def __init__(self, store: Store, method: Method) -> None:
        self._store, self._method = store, method
        self.numbers, self.model = (
            store.methods.encoded(method.name),
            store.methods.model(method.name),
        )
        self.space: Embeddings | None = None

    @cached_property
    def sketches(self) -> Sketches | None:
        name = self._method.name
        if self._method.is_sketched and is_large(*self._store.methods.extent(name)):
            return load_sketches(self._store, name)
        return None

    @cached_property
    def pages(self) -> list[Callable[[], Candidates]]:
        assert self.sketches
        count = min(-(-self.sketches.values.size // PAGE_VALUES), len(self.numbers))
        pages = [partial(self._page, numbers) for numbers in np.array_split(self.numbers, count)]
        return [*map(cache, pages[:KEPT_PAGES]), *pages[KEPT_PAGES:]]

    def rough(self, numbers: IntArray) -> Embeddings:
        assert self.sketches
        return Embeddings(self._method, self.model, *self.sketches.rough(numbers))

    def _page(self, numbers: IntArray) -> Candidates:
        return Candidates(numbers, self.rough(numbers), numbers, is_rough=True)
