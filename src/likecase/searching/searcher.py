"""Pick the method for each query, on the collection as it then is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from likecase.cases.case import Kind
from likecase.errors import LikecaseError, UsageError
from likecase.pipeline import updating
from likecase.pipeline.catalogue import Catalogue
from likecase.pipeline.method import Method
from likecase.results.hits import Hits
from likecase.searching.index import Index
from likecase.searching.naming import find_case
from likecase.searching.queries import NO_QUERY, Query, resolve
from likecase.searching.rules import AUTO, Rules
from likecase.searching.scoring import Judged
from likecase.searching.search import search
from likecase.searching.snapshot import Snapshot
from likecase.sources.entry import Entry
from likecase.store.store import Store


class Searcher:
    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self._store, self._catalogue = store, catalogue
        self._snapshot: Snapshot | None = None

    @contextmanager
    def current(self) -> Iterator[Snapshot]:
        """One state of the collection, in which every case that has been read has its vectors."""
        database = self._store.database
        with database.transaction():
            if not (snapshot := self._latest()).is_behind:
                yield snapshot
                return
        # If it is read-only or busy, those cases are left out, with a notice.
        with suppress(LikecaseError), database.transaction(write=True, wait=False):
            updating.update(self._store, self._catalogue.held(), interim=True)
        with database.transaction():
            yield self._latest()

    def forget(self) -> None:
        self._snapshot = None

    def answering(self, rules: Rules) -> Callable[[str | None, Entry | None], Hits]:
        """What the rules make of a collection is worked out once for any number of queries."""
        store = self._store
        with self.current() as snapshot:
            topic = snapshot.topic(rules.topic) if rules.topic not in (None, AUTO) else None
            methods = snapshot.methods(rules.method or (topic.method if topic else None))
            liked, unliked = (
                tuple(find_case(store, case).number for case in cases)
                for cases in (rules.like, rules.unlike)
            )
        if set(liked) & set(unliked):
            raise UsageError("A case cannot be both liked and unliked.")
        if not rules.learned:
            methods[0].note_unused_metric()
        examples = [*(topic.members[:1].tolist() if topic else ()), *liked]

        def answer(name: str | None, entry: Entry | None) -> Hits:
            if entry is None and (not examples or rules.learned):
                raise UsageError(
                    "Name a query. Only a trained --topic, or --like, can do without one."
                )
            with self.current() as snapshot:
                query = resolve(store, entry) if entry else NO_QUERY
                index = (
                    _fitting(snapshot, methods, query)
                    if entry
                    else snapshot.holding(methods, examples[0])
                )
                return search(snapshot, index, name, query, Judged(liked, unliked), rules)

        return answer

    def _latest(self) -> Snapshot:
        snapshot = self._snapshot
        if snapshot is None or snapshot.revision != self._store.revision():
            snapshot = self._snapshot = Snapshot(self._store, self._catalogue, snapshot)
        return snapshot


def _fitting(snapshot: Snapshot, methods: list[Method], query: Query) -> Index:
    stored = snapshot.store.features_of(query.record.number) if query.record else set()
    for method in methods:
        if method.features_key in stored or query.kind in (method.takes or (Kind.VECTOR,)):
            return snapshot.index(method.name)
    names = " or ".join(method.name for method in methods)
    raise UsageError(f"The query is a {query.kind}, which {names} cannot search for.")
