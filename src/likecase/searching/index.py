"""Find the cases nearest to a query under one method: the interface, and exact search."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray, Model
from likecase.cases.picture import Item
from likecase.cases.scan import Scan
from likecase.errors import LikecaseError, UsageError
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.fitting import SAMPLE
from likecase.pipeline.method import Method
from likecase.ranking.neighbours import best_among
from likecase.searching.queries import Query
from likecase.store.parts import Numbers
from likecase.store.store import PATCHES, Store

UNFINISHED = "Run `likecase index` again, with the files in place, to finish."


@dataclass(frozen=True, eq=False)
class Candidates:
    """Some cases to be scored, with their embeddings."""

    numbers: IntArray
    embeddings: Embeddings
    patients: IntArray
    """A number for each case, equal where the patient is the same."""
    is_rough: bool = False
    """Whether the vectors are quantised. Such scores only propose cases; `patients` is unknown."""

    def holds(self, numbers: Numbers) -> BoolArray:
        """Which of the candidates are among these cases."""
        return np.isin(self.numbers, numbers)

    def places(self, numbers: Numbers) -> IntArray:
        """Where these cases are among the candidates, in the candidates' order."""
        return np.flatnonzero(self.holds(numbers))


class Index(ABC):
    """A method's vectors at one revision of a collection.

    Its masks, and the scores of a scan, have one place for each case number.
    """

    def __init__(self, store: Store, method: Method, model: Model, numbers: IntArray) -> None:
        self.store, self.method, self.model = store, method, model
        self.numbers = numbers
        """The cases that have a vector, ascending."""
        self._span = store.cases.span
        self.has = self.mask(numbers)
        self._scans: WeakKeyDictionary[Scan, Array] = WeakKeyDictionary()

    @abstractmethod
    def candidates(self, propose: Callable[[], Numbers]) -> Candidates:
        """Cases to score exactly: all of them if that is quick, and else those proposed."""

    @abstractmethod
    def training_sample(self, *groups: Numbers, most: int = SAMPLE) -> Candidates:
        """Cases to learn from: all of them, or a random sample and the `most` of each group."""

    @abstractmethod
    def embeddings(self, numbers: Numbers) -> Embeddings:
        """The exact vectors of these cases, in this order."""

    @abstractmethod
    def embeddings_of(self, candidates: Candidates) -> Embeddings:
        """This method's embeddings of the candidates of an index that `is_aligned_with` it."""

    @abstractmethod
    def scan(self, score: Callable[[Candidates], FloatArray]) -> FloatArray:
        """Every case's score, which may be rough. `score` may be called from several threads."""

    @abstractmethod
    def cases_in(self, parts: int) -> int:
        """How many of the nearest cases hold about so many of the nearest parts."""

    def nearest(self, query: Embeddings, among: BoolArray, count: int) -> IntArray:
        """The numbers of the `count` nearest cases within the mask, the nearest first."""
        return best_among(
            self.scan(lambda candidates: candidates.embeddings.scores_of(query)), among, count
        )

    def is_complete(self, candidates: Candidates) -> bool:
        """Whether these are all of its cases, so that proposing more would add none."""
        return len(candidates.numbers) == len(self.numbers)

    def is_aligned_with(self, other: Index) -> bool:
        """Whether both have the same cases and search them in the same way."""
        return type(self) is type(other) and np.array_equal(self.numbers, other.numbers)

    @cached_property
    def is_unmarked(self) -> BoolArray:
        """The cases in which a region can be sought."""
        return self.has & self.mask(self.store.parts.holders(PATCHES + self.method.features_key))

    def mask(self, numbers: Numbers) -> BoolArray:
        found = np.zeros(self._span, bool)
        found[np.asarray(numbers, int)] = True
        return found

    def described(self, query: Query) -> tuple[Array, Embeddings]:
        """The query's descriptors, and its embeddings."""
        key = self.method.features_key
        if query.vector is not None:
            [usual] = self.store.descriptors(key, self.numbers[:1])
            if query.vector.shape != usual.shape:
                raise UsageError(f"The query has {query.vector.size} values, not {usual.size}.")
            descriptors = query.vector
        elif query.item and (self.method.takes or not query.record):
            descriptors = self._describe(query.item)
        elif held := [number for number in query.itself if self.has[number]]:
            return self.store.descriptors(key, held[:1])[0], self.embeddings(held[:1])
        else:
            raise LikecaseError(f"The query has no {self.method.name} vector yet. {UNFINISHED}")
        return descriptors, Embeddings.of(self.method, self.model, [descriptors])

    def _describe(self, item: Item) -> Array:
        """A scan takes seconds, and is searched for again at each round of feedback."""
        if not isinstance(item, Scan):
            return self.method.describe(item)
        if item not in self._scans:
            self._scans[item] = self.method.describe(item)
        return self._scans[item]


class ExactIndex(Index):
    """Holds every vector in memory, and compares a query with all of them."""

    def __init__(self, store: Store, cases: Candidates) -> None:
        """The embeddings need not be the stored ones: an evaluation fits its own."""
        self._all, self._by_number = cases, np.argsort(cases.numbers)
        method, model = cases.embeddings.method, cases.embeddings.model
        super().__init__(store, method, model, cases.numbers[self._by_number])

    def candidates(self, propose: Callable[[], Numbers]) -> Candidates:
        return self._all

    def training_sample(self, *groups: Numbers, most: int = SAMPLE) -> Candidates:
        return self._all

    def embeddings(self, numbers: Numbers) -> Embeddings:
        return self._all.embeddings.at(self._by_number[np.searchsorted(self.numbers, numbers)])

    def embeddings_of(self, candidates: Candidates) -> Embeddings:
        return self._all.embeddings

    def scan(self, score: Callable[[Candidates], FloatArray]) -> FloatArray:
        scores = np.full(len(self.has), -np.inf)
        scores[self._all.numbers] = score(self._all)
        return scores

    def cases_in(self, parts: int) -> int:
        return len(self.numbers)
