"""Answer queries on a collection as it is when each is asked."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from likecase.cases.case import Kind
from likecase.errors import LikecaseError, UsageError
from likecase.pipeline import updating
from likecase.pipeline.catalogue import Catalogue
from likecase.pipeline.method import Method
from likecase.progress import notify
from likecase.ranking.neighbours import at_most
from likecase.results.hits import Hit, Hits
from likecase.searching.conditions import no_match
from likecase.searching.index import Index
from likecase.searching.labelling import to_label
from likecase.searching.naming import Named, find_case
from likecase.searching.options import SearchOptions, trained_topic, with_defaults
from likecase.searching.queries import NO_QUERY, Query, resolve
from likecase.searching.request import Judged
from likecase.searching.search import search
from likecase.searching.snapshot import Snapshot
from likecase.sources.entry import Entry
from likecase.store.store import Store


class Searcher:
    """Keeps a collection's latest snapshot."""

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

    def method(self, name: str | None) -> Method:
        """The held method of this name, or else the first."""
        with self.current() as snapshot:
            return snapshot.methods(name)[0]

    def forget(self) -> None:
        """Drop all that is in memory of the cases."""
        self._snapshot = None

    def _latest(self) -> Snapshot:
        snapshot = self._snapshot
        if snapshot is None or snapshot.revision != self._store.revision():
            snapshot = self._snapshot = Snapshot(self._store, self._catalogue, snapshot)
        return snapshot


class PreparedSearch:
    """Options that have been checked against a collection, for any number of queries."""

    def __init__(self, searcher: Searcher, given: SearchOptions) -> None:
        self._searcher, self._given = searcher, given
        self._options = options = with_defaults(given)
        with searcher.current() as snapshot:
            topic = snapshot.topic(name) if (name := trained_topic(options)) else None
            self._methods = snapshot.methods(options["method"] or (topic.method if topic else None))
            liked = _numbers(snapshot.store, options["like"])
            unliked = _numbers(snapshot.store, options["unlike"])
            snapshot.matching(options["where"])  # A wrong condition is refused before any reading.
        if set(liked) & set(unliked):
            raise UsageError("A case cannot be both liked and unliked.")
        if not options["learned"]:
            self._methods[0].note_unused_metric()
        self._judged = Judged(liked, unliked)
        self._examples = [*(topic.members[:1].tolist() if topic else ()), *liked]

    def answer(self, name: str, entry: Entry) -> Hits:
        """The hits for one of the entries that `expanded` gives, which the user called `name`."""
        with self._searcher.current() as snapshot:
            query = resolve(snapshot.store, entry)
            index = _index_for(snapshot, self._methods, query)
            return search(snapshot, index, name, query, self._judged, self._options)

    def answer_without_query(self) -> Hits:
        """The hits for a topic or for likes, or else a batch to label, or the cases listed."""
        options = self._options
        with self._searcher.current() as snapshot:
            if self._examples and not options["learned"]:
                index = snapshot.holding(self._methods, self._examples[0])
                return search(snapshot, index, None, NO_QUERY, self._judged, options)
            is_plain = not (options["learned"] or options["topic"] or options["unlike"])
            if is_plain and options["suggest"]:
                index = snapshot.index(self._methods[0].name)
                return to_label(snapshot, index, snapshot.matching(options["where"]), options["k"])
            if is_plain and options["where"]:
                return _listed(snapshot, options, self._given)
        raise UsageError(
            "Name a query. Only a trained --topic, --like, or --where or --suggest alone can do "
            "without one."
        )


def _numbers(store: Store, cases: Sequence[Named]) -> tuple[int, ...]:
    return tuple(find_case(store, case).number for case in cases)


def _index_for(snapshot: Snapshot, methods: list[Method], query: Query) -> Index:
    """The index of the first of the methods that can search for this kind of query."""
    stored = snapshot.store.features_of(query.record.number) if query.record else set()
    for method in methods:
        if method.features_key in stored or query.kind in (method.takes or (Kind.VECTOR,)):
            return snapshot.index(method.name)
    names = " or ".join(method.name for method in methods)
    raise UsageError(f"The query is a {query.kind}, which {names} cannot search for.")


def _listed(snapshot: Snapshot, options: SearchOptions, given: SearchOptions) -> Hits:
    """The cases that meet the conditions. Only a limit that was given cuts the list short."""
    store, numbers = snapshot.store, snapshot.numbers_matching(options["where"])
    if not (total := len(numbers)):
        notify(no_match(options["where"]))
    if most := given.get("per_patient"):
        ordered, patients = store.cases.ordered(numbers)
        by_number = ordered.argsort()
        numbers = ordered[at_most(most, by_number.tolist(), patients)]
    hits = [
        record.to_case(Hit, rank=rank, score=1.0, cells=record.cells())
        for rank, record in enumerate(store.cases.paged(numbers[: given.get("k")]), 1)
    ]
    return Hits(None, hits, total=total, thumbnail=store.thumbnail)
