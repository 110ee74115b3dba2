"""A collection's indexes, columns and what is learnt from them, kept while it is unchanged."""

from collections.abc import Sequence
from functools import cached_property, lru_cache, partial

import numpy as np

from likecase.arrays import Array, BoolArray, IntArray
from likecase.errors import LikecaseError, UsageError
from likecase.pipeline.catalogue import Catalogue
from likecase.pipeline.method import Method
from likecase.progress import counted, notify
from likecase.ranking.learned import LabelRanker
from likecase.ranking.routing import Router
from likecase.searching.conditions import Where, parse_where
from likecase.searching.filters import column_values, matching
from likecase.searching.index import UNFINISHED, Candidates, Index
from likecase.searching.stored_vectors import StoredVectors
from likecase.searching.topic_learning import Examples
from likecase.searching.topical import Topical
from likecase.sources.tables.columns import column_name
from likecase.store.columns import Column
from likecase.store.store import Store
from likecase.store.topics import StoredTopic

ANATOMY = ("anatomy", "organ", "body_part", "bodypartexamined", "region")


class Snapshot:
    """One revision of a collection."""

    def __init__(self, store: Store, catalogue: Catalogue, earlier: "Snapshot | None") -> None:
        self.store, self._catalogue = store, catalogue
        self.revision = store.revision()
        self._indexes: dict[str, Index] = {}
        has_same_vectors = earlier and earlier.revision[:2] == self.revision[:2]
        self._stored: dict[str, StoredVectors] = (
            dict(earlier._stored) if earlier and has_same_vectors else {}
        )
        self.methods = lru_cache(8)(self._methods)
        self.index = lru_cache(None)(self._searchable)
        self.column = lru_cache(8)(self._column)
        self.learned = lru_cache(2)(self._learn_labels)
        self.topical = lru_cache(8)(self._learn_topic)
        self.router = lru_cache(2)(self._learn_routes)
        self._matching = lru_cache(64)(partial(matching, store))

    @cached_property
    def topics(self) -> dict[str, StoredTopic]:
        return self.store.topics.all()

    @cached_property
    def numbers(self) -> IntArray:
        return self.store.cases.numbers()

    @cached_property
    def size(self) -> int:
        return len(self.store.cases)

    @cached_property
    def is_behind(self) -> bool:
        """Whether a run of indexing has left cases without their vectors, or is yet to end."""
        return any(
            (count := len(self._vectors(method).numbers)) < self.size
            and count < len(self.store.described(method.features_key))
            for method in self._catalogue.held()
        )

    @cached_property
    def has_one_patient(self) -> bool:
        if found := self.store.patients.are_one():
            notify(
                "Every case has the same patient id, as badly anonymised exports do, so the hits "
                "ignore patients. If these are several patients, name them in a manifest."
            )
        return found

    def matching(self, where: Where) -> BoolArray:
        return self._matching(parse_where(where))

    def topic(self, name: str) -> StoredTopic:
        if name not in self.topics:
            raise UsageError(
                f"There is no topic {name!r}. The topics are: {', '.join(self.topics) or 'none'}."
            )
        if not len(self.topics[name].members):
            raise LikecaseError(f"The examples of {name} have all been removed. Train it again.")
        return self.topics[name]

    def holding(self, methods: Sequence[Method], number: int) -> Index:
        """The index of the first of the methods that has this case."""
        features = self.store.features_of(number)
        return self.index(next((m for m in methods if m.features_key in features), methods[0]).name)

    def levels(self, columns: Sequence[str]) -> tuple[str, ...]:
        """The columns to route by: modality and then anatomy, or else the topics, or the labels."""
        names = self._column_names
        usual = [
            name
            for name in ("modality", next((n for n in ANATOMY if n in names), ""))
            if name in names
        ]
        return tuple(
            map(column_name, columns or usual or ["topic" if len(self.topics) > 1 else "label"])
        )

    @cached_property
    def _column_names(self) -> list[str]:
        return self.store.cases.column_names()

    def _methods(self, name: str | None) -> list[Method]:
        """The one named, which must be held, or all that are."""
        methods, held = self._catalogue.chosen([name] if name else []), self.store.methods.held()
        if (first := methods[0].name) not in held:
            raise UsageError(
                f"The collection holds {', '.join(held)}, not {first}. "
                f"Add it with: likecase index -c {self.store.database.folder} --method {first}"
            )
        return methods

    def _vectors(self, method: Method) -> StoredVectors:
        return self._stored.setdefault(method.name, StoredVectors(self.store, method))

    def _index(self, method: Method) -> Index:
        if method.name not in self._indexes:
            self._indexes[method.name] = self._vectors(method).index()
        return self._indexes[method.name]

    def _searchable(self, name: str) -> Index:
        index = self._index(self._catalogue.named(name))
        if not self.size:
            raise LikecaseError(f"{self.store.database.folder} holds no case.")
        if not len(index.numbers):
            raise LikecaseError(f"No case has a {name} vector yet. {UNFINISHED}")
        if left_out := self.size - len(index.numbers):
            notify(f"{name} leaves out {counted(left_out, 'case')} that it has no vector for.")
        return index

    def _column(self, name: str) -> Column:
        if name != "topic" or not self.topics:
            return column_values(self.store, name)
        codes = np.zeros(self.store.cases.span, int)
        for code, topic in enumerate(self.topics.values(), 1):
            codes[topic.members] = code
        return Column(["", *self.topics], codes)

    def _taught(self, index: Index, columns: Sequence[str]) -> tuple[Candidates, list[Array]]:
        """The cases that a classifier learns from, and their values in the columns."""
        found = [self.column(name) for name in columns]
        known = index.training_sample(*(np.flatnonzero(column.codes) for column in found))
        return known, [column.at(known.numbers) for column in found]

    def _learn_labels(self, index: Index) -> tuple[Candidates, LabelRanker]:
        known, [labels] = self._taught(index, ["label"])
        return known, LabelRanker(
            known.space.points, labels, known.patients, index.method.ranking.label_metric
        )

    def _learn_routes(self, index: Index, columns: tuple[str, ...]) -> tuple[Candidates, Router]:
        known, levels = self._taught(index, columns)
        return known, Router(known.space.points, levels, known.patients)

    def _learn_topic(
        self,
        index: Index,
        name: str,
        method: str | None,
        liked: tuple[int, ...],
        unliked: tuple[int, ...],
    ) -> Topical:
        stored = self.topic(name)
        # Features that some cases lack cannot rank them, and twins would count twice.
        indexes: dict[object, Index] = {}
        for held in self.methods(method or stored.method):
            other = self._index(held)
            if other.is_aligned_with(index):
                indexes.setdefault((held.features_key, held.encoding), other)
        examples = Examples(
            np.setdiff1d([*stored.members, *liked], unliked).astype(int),
            np.array([*stored.negatives, *unliked], int),
            [topic.members for other, topic in self.topics.items() if other != name],
        )
        return Topical(index, list(indexes.values()) or [index], examples)
