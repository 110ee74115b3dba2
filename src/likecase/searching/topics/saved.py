"""Train, list and remove a collection's topics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likecase.errors import LikecaseError, UsageError
from likecase.ranking.topics import MOST_EXAMPLES
from likecase.searching.conditions import one_or_many
from likecase.searching.filters import column_values
from likecase.searching.naming import Named, find_case
from likecase.searching.options import AUTO
from likecase.searching.request import Judged
from likecase.searching.searcher import Searcher
from likecase.sources.tables.columns import column_name
from likecase.store.store import Store

MOST_TOPICS = 1000
"""From one column."""


@dataclass(frozen=True)
class Topic:
    """A saved topic. `like` and `unlike` count its examples."""

    name: str
    like: int
    unlike: int
    method: str | None
    """The one that it is held to, if any."""
    features: dict[str, float]
    """What it has chosen among the collection's features, and their weights."""


class Topics:
    """`Collection.topics`. Each change is one step of the undo history."""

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
        store, name = self._store, _checked(name)
        with store.database.transaction(write=True):
            self._save(name, self._held(method), self._numbers(like), self._numbers(unlike))
        return self[name]

    def add_examples(
        self, name: str, like: Sequence[Named] = (), unlike: Sequence[Named] = ()
    ) -> Topic:
        """Give a saved topic more examples. A case that it has already takes its new side."""
        store = self._store
        with store.database.transaction(write=True):
            if not (stored := store.topics.all().get(name)):
                raise LikecaseError(f"There is no topic {name!r}.")
            liked, unliked = self._numbers(like), self._numbers(unlike)
            members = (set(stored.members.tolist()) - unliked) | liked
            negatives = (set(stored.negatives.tolist()) - liked) | unliked
            self._save(name, stored.method, members, negatives)
        return self[name]

    def train_each(self, column: str = "label", *, method: str | None = None) -> list[Topic]:
        """Save a topic for each value of a column, against the cases that have only other values.

        Topics that an earlier call made from this column are dropped if their value is gone.
        """
        store, source = self._store, column_name(column)
        with store.database.transaction(write=True):
            cells = column_values(store, column)
            if not 1 <= len(names := sorted(cells.label_counts())) <= MOST_TOPICS:
                raise LikecaseError(
                    f"The column {column} has {len(names):,} values; "
                    f"topics need 1 to {MOST_TOPICS:,}."
                )
            numbers, _ = store.cases.ordered(np.flatnonzero(cells.codes))
            held, step = self._held(method), store.history.step()
            for name in set(store.topics.made_from(source)) - set(names):
                step.note_topic(name)
                store.topics.delete(name)
            for name in map(_checked, names):
                is_member = cells.having(name)[numbers]
                negatives = numbers[~is_member][:MOST_EXAMPLES]
                step.note_topic(name)
                store.topics.save(name, held, numbers[is_member], negatives, source)
        return [self[name] for name in names]

    def remove(self, name: str) -> None:
        """Delete a topic. Its cases stay."""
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
                learned = snapshot.learned_topic(index, name, None, Judged())
                weights = {view: round(weight, 3) for view, weight in learned.weights.items()}
            return Topic(name, len(stored.members), len(stored.negatives), stored.method, weights)

    def _save(self, name: str, method: str | None, members: set[int], negatives: set[int]) -> None:
        if not members or members & negatives:
            raise UsageError(
                "A topic needs a case to --like, and none can be both liked and unliked."
            )
        self._store.history.step().note_topic(name)
        self._store.topics.save(name, method, members, negatives)

    def _numbers(self, cases: Sequence[Named]) -> set[int]:
        return {find_case(self._store, case).number for case in one_or_many(cases)}

    def _held(self, method: str | None) -> str | None:
        return self._searcher.method(method).name if method else None


def groups(topics: Sequence[Topic]) -> dict[str, list[str]]:
    """Each set of features, as "a + b" → the names of the topics that chose it."""
    found: dict[str, list[str]] = {}
    for topic in sorted(topics, key=lambda topic: topic.name):
        found.setdefault(" + ".join(sorted(topic.features)), []).append(topic.name)
    return found


def _checked(name: str) -> str:
    if name.strip().lower() in ("", AUTO):
        raise UsageError(f"A topic needs a name, other than {AUTO}.")
    return name.strip()
