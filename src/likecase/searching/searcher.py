"""Answer queries on a collection as it is when each is asked."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from likecase.cases.case import Case, Kind
from likecase.cases.picture import Picture
from likecase.errors import LikecaseError, UsageError
from likecase.pipeline import updating
from likecase.pipeline.catalogue import Catalogue
from likecase.pipeline.method import Method
from likecase.progress import notify
from likecase.ranking.neighbours import at_most
from likecase.results.hits import Hit, Hits
from likecase.searching.conditions import no_match
from likecase.searching.index import Index
from likecase.searching.judgements import Judgements
from likecase.searching.labelling import to_label
from likecase.searching.options import AUTO, SearchOptions, trained_topic, with_defaults
from likecase.searching.queries import NO_QUERY, Query, named_entries, resolve
from likecase.searching.search import search
from likecase.searching.snapshot import Snapshot
from likecase.searching.studies.queries import StudyQuery, one_study, studies_of_rows
from likecase.searching.studies.search import search_study
from likecase.searching.text.search import search_by_words
from likecase.sources.entry import Entry
from likecase.sources.gathering import is_tabular, queries_in
from likecase.store.store import Store


class Searcher:
    """Keeps a collection's latest snapshot."""

    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self.store, self._catalogue = store, catalogue
        self._snapshot: Snapshot | None = None

    @contextmanager
    def current(self, *, needs_vectors: bool = True) -> Iterator[Snapshot]:
        """One state of the collection, in which every case that has been read has its vectors."""
        database = self.store.database
        with database.transaction():
            snapshot = self._latest()
            if not (needs_vectors and snapshot.is_behind):
                yield snapshot
                return
        # If it is read-only or busy, those cases are left out, with a notice.
        with suppress(LikecaseError), database.transaction(write=True, wait=False):
            updating.update(self.store, self._catalogue.held(), interim=True)
        with database.transaction():
            yield self._latest()

    def method(self, name: str | None) -> Method:
        """The held method of this name, or else the first."""
        with self.current() as snapshot:
            return snapshot.methods(name)[0]

    def prepared(self, options: SearchOptions) -> "PreparedSearch":
        return PreparedSearch(self, options)

    def forget(self) -> None:
        """Drop all that is in memory of the cases."""
        self._snapshot = None

    def _latest(self) -> Snapshot:
        snapshot = self._snapshot
        if snapshot is None or snapshot.revision != self.store.revision():
            snapshot = self._snapshot = Snapshot(self.store, self._catalogue, snapshot)
        return snapshot


class Pending(NamedTuple):
    """One search that has not been run yet."""

    name: str
    answer: Callable[[], Hits]


class PreparedSearch:
    """Options that have been checked against a collection, for any number of queries."""

    def __init__(self, searcher: Searcher, given: SearchOptions) -> None:
        self._searcher, self._given = searcher, given
        self._options = options = with_defaults(given)
        with searcher.current(needs_vectors=False) as snapshot:
            topic = snapshot.topic(name) if (name := trained_topic(options)) else None
            self._methods = snapshot.methods(options["method"] or (topic.method if topic else None))
            snapshot.matching(options["where"])  # A wrong condition is refused before any reading.
            self._judgements = judged = Judgements(
                snapshot.store, options["like"], options["unlike"]
            )
        if judged.has_files and (options["topic"] or options["suggest"]):
            raise UsageError(
                "With --topic or --suggest, only cases can be liked or unliked. "
                "Index those files first."
            )
        if not options["learned"]:
            self._methods[0].note_unused_metric()
        self._examples = [*(topic.members[:1].tolist() if topic else ()), *judged.cases.liked]

    def each(self, inputs: Sequence[Any], marks: Mapping[str, Any]) -> list[Pending]:
        """The searches that some inputs stand for. `marks` replace fields of each one's Entry."""
        store = self._searcher.store

        def entries(given: Sequence[Any]) -> list[Entry]:
            found = queries_in([one.id if isinstance(one, Case) else one for one in given])
            return [replace(entry, **marks) for entry in found] if marks else found

        if not self._options["as_study"]:
            named = (one for entry in entries(inputs) for one in named_entries(store, entry))
            return [Pending(name, partial(self.answer, name, entry)) for name, entry in named]
        loose = entries([one for one in inputs if not is_tabular(one)])
        studies = [one_study(store, loose)] if loose else []
        for manifest in filter(is_tabular, inputs):
            studies += studies_of_rows(store, entries([manifest]))
        return [Pending(study.name, partial(self.answer_study, study)) for study in studies]

    def answer(self, name: str, entry: Entry) -> Hits:
        """The hits for one of the entries that `expanded` gives, which the user called `name`."""
        with self._searcher.current() as snapshot:
            query = resolve(snapshot.store, entry)
            with ThreadPoolExecutor(1) as beside:
                if isinstance(query.item, Picture) and snapshot.is_slow_to_load:
                    # That loads its networks meanwhile. Any error comes again in the search.
                    beside.submit(self._methods[0].describe, query.item)
                index = _index_for(snapshot, self._methods, query)
            return self._search(snapshot, index, name, snapshot.adapter(index)(entry, query))

    def answer_study(self, study: StudyQuery) -> Hits:
        """The studies most like this one. An image that cannot be read fails the whole study."""
        with self._searcher.current() as snapshot:
            queries = [(name, resolve(snapshot.store, entry)) for name, entry in study.images]
            indexes = {_index_for(snapshot, self._methods, query) for _, query in queries}
            if len(indexes) > 1:
                raise UsageError(f"No one method can search for all that {study.name} holds.")
            [index] = indexes
            queries = [
                (name, snapshot.adapter(index)(entry, query))
                for (name, entry), (_, query) in zip(study.images, queries, strict=True)
            ]
            judged, files = self._judgements.cases, self._judgements.files(index)
            return search_study(snapshot, index, study.name, queries, judged, files, self._options)

    def answer_without_query(self) -> Hits:
        """The hits for a topic or for likes, or else a batch to label, or the cases listed."""
        options, judged = self._options, self._judgements
        needs_query = options["learned"] or options["topic"] == AUTO
        is_taught = (
            self._examples or any(judged.cases.groups) or judged.has_files or options["suggest"]
        )
        if options["text"] and not (needs_query or is_taught):
            with self._searcher.current(needs_vectors=False) as snapshot:
                return search_by_words(snapshot, options)
        with self._searcher.current() as snapshot:
            if not needs_query and (hits := self._by_examples_or_words(snapshot)) is not None:
                return hits
            is_plain = not (options["learned"] or options["topic"] or options["unlike"])
            if is_plain and options["suggest"]:
                index = snapshot.index(self._methods[0].name)
                return to_label(snapshot, index, snapshot.matching(options["where"]), options["k"])
            if is_plain and options["where"]:
                return _listed(snapshot, options, self._given)
        raise UsageError(
            "Name a query. Only --text, a trained --topic, --like, or --where or --suggest alone "
            "can do without one."
        )

    def _by_examples_or_words(self, snapshot: Snapshot) -> Hits | None:
        """None if there are neither."""
        options, judged = self._options, self._judgements
        if self._examples:
            index = snapshot.holding(self._methods, self._examples[0])
        elif judged.liked_files:
            index = _index_for(snapshot, self._methods, judged.liked_files[0])
        elif options["text"]:
            index = snapshot.index(self._methods[0].name)
        else:
            return None
        if options["as_study"]:
            raise UsageError("With --as-study, name the study's images as the queries.")
        return self._search(snapshot, index, None, NO_QUERY)

    def _search(self, snapshot: Snapshot, index: Index, name: str | None, query: Query) -> Hits:
        judged, files = self._judgements.cases, self._judgements.files(index)
        return search(snapshot, index, name, query, judged, files, self._options)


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
