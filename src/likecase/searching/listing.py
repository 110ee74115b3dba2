"""Look at a collection's cases without a query: by id, in pages, by column, and on a map."""

import threading
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray
from likecase.cases.case import Case, Kind
from likecase.cases.labels import Labels, split_labels
from likecase.cases.picture import Item, is_burned_in
from likecase.errors import LikecaseError
from likecase.parallel import batched
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.method import Method
from likecase.ranking.layout import layout
from likecase.results.matches import CaseWithStudy
from likecase.searching.conditions import Where
from likecase.searching.filters import column_values
from likecase.searching.naming import Named, find_case
from likecase.searching.searcher import Searcher
from likecase.sources.places import entry_of, is_overwritten
from likecase.sources.reading import read
from likecase.sources.tables.columns import column_name
from likecase.store.store import Store
from likecase.store.studies import study_members

MOST_ON_MAP = 50_000


class NoImageError(LikecaseError):
    """A case's full image cannot be given. The message says why."""


class Page(NamedTuple):
    total: int
    """How many cases meet the conditions, on all pages."""
    cases: list[Case]


class CaseMap(NamedTuple):
    """Cases as points on a plane, near those that look like them."""

    ids: list[str]
    points: FloatArray
    """Each one's x and y, from 0 to 1."""
    labels: list[Labels]


class Cases:
    """`Collection.cases`."""

    def __init__(self, store: Store, searcher: Searcher) -> None:
        self._store, self._searcher = store, searcher
        self._layout, self._laying_out = lru_cache(4)(self._lay_out), threading.Lock()

    def __contains__(self, id: str) -> bool:
        """Whether a case has this id. A path is never one."""
        return self._store.cases.with_id(id) is not None

    def with_study(self, case: Named) -> CaseWithStudy:
        """A case, with all the cases of its study in `cases`."""
        store = self._store
        with store.database.transaction():
            record = find_case(store, case)
            members = store.cases.numbered(study_members(store.database, record.number))
        return record.to_case(CaseWithStudy, cases=[one.to_case(Case) for one in members])

    def page(self, where: Where | None = None, offset: int = 0, limit: int = 100) -> Page:
        """Some of the cases that meet the conditions, in the order in which they were indexed."""
        with self._searcher.current() as snapshot:
            numbers = snapshot.numbers_matching(where)
            records = self._store.cases.numbered(numbers[offset : offset + limit])
        return Page(len(numbers), [record.to_case(Case) for record in records])

    def ids(self, where: Where | None = None) -> list[str]:
        """The ids of all the cases that meet the conditions, in the order of `page`."""
        with self._searcher.current() as snapshot:
            return list(self._store.cases.ids().at(snapshot.numbers_matching(where)).tolist())

    def values(self, column: str) -> Counter[str]:
        """How many cases have each value of a column. Several labels count one by one."""
        cells = column_values(self._store, column)
        return cells.label_counts() if column_name(column) == "label" else cells.counts()

    def map(self, method: str | None = None, where: Where | None = None) -> CaseMap:
        """The cases that meet the conditions, among up to MOST_ON_MAP that are laid out."""
        with self._searcher.current() as snapshot, self._laying_out:
            # A new label moves no case, so it does not cost a new layout.
            name = snapshot.methods(method)[0].name
            numbers, points, ids = self._layout(name, snapshot.vectors_revision)
            shown = snapshot.matching(where)[numbers]
            cells = snapshot.column("label").at(numbers[shown]).tolist()
        labels = {cell: split_labels(cell) for cell in set(cells)}
        return CaseMap(ids[shown].tolist(), points[shown], [labels[cell] for cell in cells])

    def thumbnail(self, case: Named, slice: int | None = None) -> bytes | None:
        """A case's small JPEG, or that of one of its slices if it is kept."""
        record = find_case(self._store, case)
        return None if is_burned_in(record.columns) else self._store.thumbnail(record.id, slice)

    def image(self, case: Named) -> Item:
        """A case's full pixels, read again from its source."""
        record, cases = find_case(self._store, case), self._store.cases
        if is_burned_in(record.columns):
            raise NoImageError("This image may show who the patient is, so it is not displayed.")
        if record.kind is Kind.SUBJECT:
            raise NoImageError("Regional measurements have no image to mark.")
        if record.path and not is_overwritten(cases, record):
            with suppress(LikecaseError):
                return read(entry_of(cases, record))
        raise NoImageError("The source cannot be read, so this is only the thumbnail.")

    def version(self, case: Named | None = None) -> Hashable:
        """A key for caches, which changes when a case's image does, or else when anything does."""
        if case is None:
            return self._store.revision()
        record = find_case(self._store, case)
        return record.id, record.listings[0].stamp, record.content, is_burned_in(record.columns)

    def _lay_out(self, name: str, vectors_revision: Hashable) -> tuple[IntArray, FloatArray, Array]:
        """The numbers, points and ids of the cases. The revision only keys the cache."""
        store, method = self._store, self._searcher.method(name)
        numbers, _ = store.cases.ordered(store.methods.encoded(name), MOST_ON_MAP)
        pages = [self._vectors(method, page) for page in batched(numbers.tolist(), 256)]
        points = layout(np.concatenate(pages)) if pages else np.zeros((0, 2))
        return numbers, points, store.cases.ids().at(numbers)

    def _vectors(self, method: Method, numbers: list[int]) -> FloatArray:
        return Embeddings(method, {}, *self._store.methods.vectors(method.name, numbers)).vectors
