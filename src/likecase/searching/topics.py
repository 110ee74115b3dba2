"""A collection's topics: saved queries that are learnt from examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likecase.errors import LikecaseError, UsageError
from likecase.ranking.topics import MOST_EXAMPLES, grouped
from likecase.searching.filters import column_values, one_or_many
from likecase.searching.naming import Named, find_case
from likecase.searching.rules import AUTO
from likecase.searching.searcher import Searcher
from likecase.store.store import Store


@dataclass(frozen=True)
class Topic:
    name: str
    like: int
    unlike: int
    method: str | None
    """The one that it is held to, if any."""
    features: dict[str, float]
    """What it has chosen among the collection's features, and their weights."""


class Topics:
    def __init__(self, store: Store, searcher: Searcher) -> None:
        self._store, self._searcher = store, searcher

    def train(
        self,
        name: str,
        like: Sequence[Named],
        unlike: Sequence[Named] = (),
        *,
        method: str | None = None,
    ) -> Topic:
        """Save a topic, in place of any of that name."""
        with self._store.database.transaction(write=True):
            members, negatives = (
                {find_case(self._store, case).number for case in one_or_many(cases)}
                for cases in (like, unlike)
            )
            if not members or members & negatives:
                raise UsageError(
                    "A topic needs a case to --like, and none can be both liked and unliked."
                )
            self._store.history.step().note_topic(_checked(name))
            self._store.topics.save(_checked(name), self._held(method), members, negatives)
        return self[name.strip()]

    def train_each(self, column: str = "label", *, method: str | None = None) -> list[Topic]:
        """Save one topic for each value of a column, against the cases with other values."""
        with self._store.database.transaction(write=True):
            values = column_values(self._store, column)
            if not 1 <= len(names := sorted(values.values[1:])) <= 1000:
                raise LikecaseError(
                    f"The column {column} has {len(names):,} values; topics need 1 to 1,000."
                )
            numbers, _ = self._store.cases.ordered(np.flatnonzero(values.codes))
            codes, held = values.codes[numbers], self._held(method)
            step = self._store.history.step()
            for code, name in enumerate(values.values[1:], 1):
                step.note_topic(_checked(name))
                negatives = numbers[codes != code][:MOST_EXAMPLES]
                self._store.topics.save(
                    _checked(name), held, numbers[codes == code], negatives, column
                )
        return [self[name] for name in names]

    def remove(self, name: str) -> None:
        with self._store.database.transaction(write=True):
            if name not in self._store.topics.methods():
                raise LikecaseError(f"There is no topic {name!r}.")
            self._store.history.step().note_topic(name)
            self._store.topics.delete(name)

    def all(self) -> list[Topic]:
        return [self[name] for name in self._store.topics.methods()]

    def __getitem__(self, name: str) -> Topic:
        with self._searcher.current() as snapshot:
            stored = snapshot.topics.get(name) or snapshot.topic(name)
            weights = {}
            if len(stored.members):
                index = snapshot.holding(snapshot.methods(stored.method), int(stored.members[0]))
                learnt = snapshot.topical(index, name, None, (), ()).learnt
                weights = {view: round(weight, 3) for view, weight in learnt.weights.items()}
            return Topic(name, len(stored.members), len(stored.negatives), stored.method, weights)

    def _held(self, method: str | None) -> str | None:
        with self._searcher.current() as snapshot:
            return snapshot.methods(method)[0].name if method else None


def groups(topics: Sequence[Topic]) -> dict[str, list[str]]:
    """Sets of features → the topics that chose them."""
    found = grouped({topic.name: topic.features for topic in topics})
    return {" + ".join(features): names for features, names in found.items()}


def _checked(name: str) -> str:
    if name.strip().lower() in ("", AUTO):
        raise UsageError(f"A topic needs a name, other than {AUTO}.")
    return name.strip()
