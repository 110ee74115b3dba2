"""Each method's index, and what is learnt over several, kept while the collection is unchanged."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from likecase.catalogue import Catalogue
from likecase.errors import LikecaseError, UsageError
from likecase.examples import Examples, LearntTopic
from likecase.method import Method
from likecase.ranking.routing import Router
from likecase.searching.filters import column_values
from likecase.searching.index import Index
from likecase.sources.tables.columns import column_name
from likecase.space import Space
from likecase.store.cases import Roster
from likecase.store.store import Store
from likecase.store.topics import StoredTopic

ANATOMY = ("anatomy", "organ", "body_part", "bodypartexamined", "region")


class Snapshot:
    """One revision of a collection."""

    def __init__(self, store: Store, catalogue: Catalogue, earlier: "Snapshot | None") -> None:
        self.store, self._catalogue = store, catalogue
        self.revision = store.revision()
        self.topics = store.topics.all()
        self._indexes: dict[str, Index] = {}
        has_same_vectors = earlier and earlier.revision[:2] == self.revision[:2]
        self._earlier: dict[str, Index] = (
            earlier._earlier | earlier._indexes if earlier and has_same_vectors else {}
        )
        self.learnt = lru_cache(8)(self._learn)
        self.router = lru_cache(2)(self._route)

    @cached_property
    def cases(self) -> Roster:
        return self.store.cases.roster()

    def methods(self, name: str | None) -> list[Method]:
        """The one named, which must be held, or all that are."""
        methods, held = self._catalogue.chosen([name] if name else []), self.store.methods()
        if (first := methods[0].name) not in held:
            raise UsageError(
                f"The collection holds {', '.join(held)}, not {first}. "
                f"Add it with: likecase index -c {self.store.database.folder} --method {first}"
            )
        return methods

    def index(self, method: str) -> Index:
        if method not in self._indexes:
            self._indexes[method] = Index(
                self.store, self._catalogue.named(method), self.cases, self._earlier.get(method)
            )
        return self._indexes[method]

    def topic(self, name: str) -> StoredTopic:
        if name not in self.topics:
            raise UsageError(
                f"There is no topic {name!r}. The topics are: {', '.join(self.topics) or 'none'}."
            )
        if not self.topics[name].members:
            raise LikecaseError(f"The examples of {name} have all been removed. Train it again.")
        return self.topics[name]

    def holding(self, methods: Sequence[Method], number: int) -> Index:
        """The index of the first of the methods that has this case."""
        features = self.store.features_of(number)
        return self.index(next((m for m in methods if m.features_key in features), methods[0]).name)

    def levels(self, columns: Sequence[str]) -> tuple[str, ...]:
        """The columns to route by: modality and then anatomy, or else the topics, or the labels."""
        names = self.store.cases.column_names()
        usual = [
            name
            for name in ("modality", next((n for n in ANATOMY if n in names), ""))
            if name in names
        ]
        return tuple(
            map(column_name, columns or usual or ["topic" if len(self.topics) > 1 else "label"])
        )

    def _learn(
        self,
        index: Index,
        name: str,
        method: str | None,
        liked: tuple[int, ...],
        unliked: tuple[int, ...],
    ) -> LearntTopic:
        stored = self.topic(name)
        members = index.places([n for n in (*stored.members, *liked) if n not in unliked])
        rivals = [
            index.places(topic.members) for other, topic in self.topics.items() if other != name
        ]
        examples = Examples(members, index.places([*stored.strangers, *unliked]), rivals)
        spaces: dict[object, Space] = {}
        for held in self.methods(method or stored.method):
            # Features that some cases lack cannot rank them, and twins would count twice.
            if (
                held.name == index.method.name
                or self.store.encoded(held.name, index.cases.numbers).all()
            ):
                other = self.index(held.name)
                if len(other.cases) == len(index.cases):
                    spaces.setdefault((held.features_key, held.encoding), other.space)
        return LearntTopic(list(spaces.values()) or [index.space], examples, index.cases.patients)

    def _route(self, index: Index, columns: tuple[str, ...]) -> Router:
        levels = []
        for column in columns:
            if column == "topic" and self.topics:
                values = {n: name for name, topic in self.topics.items() for n in topic.members}
            else:
                values = column_values(self.store, column)
            levels.append(np.array([values.get(n) for n in index.cases.numbers.tolist()], object))
        return Router(index.space.points, levels, index.cases.patients)
