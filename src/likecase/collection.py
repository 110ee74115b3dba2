"""The one door to a collection, for Python and the command line.

Each job is imported where it is called, so that a command loads only what it uses.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

from likecase.cases.annotation import Annotation
from likecase.cases.case import Case
from likecase.cases.labels import split_labels
from likecase.errors import LikecaseError, UnreadableError, UsageError
from likecase.indexing import labelling
from likecase.progress import notify, progress
from likecase.results.hits import Hits
from likecase.searching.conditions import one_or_many
from likecase.searching.naming import Named, find_case, find_patient
from likecase.store.counts import counts
from likecase.store.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame

    from likecase.audit.duplicates import Duplicates
    from likecase.audit.findings import Audit
    from likecase.audit.split import Split
    from likecase.cases.record import Record
    from likecase.evaluation.testbed import Testbed
    from likecase.indexing.reading import Cluster
    from likecase.indexing.summary import Summary
    from likecase.pipeline.catalogue import Catalogue
    from likecase.pipeline.method import Method
    from likecase.searching.listing import Cases
    from likecase.searching.options import SearchOptions
    from likecase.searching.searcher import Searcher
    from likecase.searching.topics.saved import Topics
    from likecase.settings import Settings
    from likecase.sources.gathering import Input
    from likecase.sources.tables.options import ColumnRoles, TableInput
    from likecase.store.history import Undone


class Collection:
    """A folder of cases to search. It is made by the first `add`.

    `methods` are your own, which a collection that holds them needs each time it is opened.
    """

    def __init__(self, folder: str | os.PathLike[str], *, methods: Iterable[Method] = ()) -> None:
        self.folder = Path(folder).expanduser()
        self._store = Store(self.folder.absolute())
        self._own_methods = list(methods)
        if self._own_methods:
            _ = self._catalogue  # A wrong one is refused at once.

    @cached_property
    def cases(self) -> Cases:
        from likecase.searching.listing import Cases

        return Cases(self._store, self._searcher)

    @cached_property
    def topics(self) -> Topics:
        from likecase.searching.topics.saved import Topics

        return Topics(self._store, self._searcher)

    @property
    def exists(self) -> bool:
        return self._store.database.exists

    def add(
        self,
        *sources: Input | Sequence[Input],
        labels: str | os.PathLike[str] | DataFrame | TableInput | Sequence[object] | None = None,
        columns: ColumnRoles | None = None,
        encoding: str | None = None,
        methods: Sequence[str | Method] = (),
        settings: Settings | None = None,
        vectors: Mapping[str, object] | None = None,
        folder_labels: bool = False,
        masks: bool = False,
        prune: bool = False,
        restore: bool = False,
        cluster: str | None = None,
    ) -> Summary:
        """Index folders, files, manifests, arrays and datasets, skipping what is unchanged.

        `labels` is a table, or a list with one label an image. `methods` are added to those held.
        `columns` gives the tables' headings their roles, and `encoding` is that of their text.
        With `masks`, a mask beside an image marks its lesion.
        `vectors` are your own: a name → a matrix or .npy file with one row an image.
        `prune` drops cases whose source has vanished, and `restore` lets removed ones back in.
        `cluster` is the address of a Dask scheduler, whose workers then read the files.
        """
        from likecase.indexing.run import index
        from likecase.sources.cache import SourceCache
        from likecase.sources.folders import FolderOptions
        from likecase.sources.gathering import gather, is_tabular
        from likecase.sources.tables.label_tables import LabelTable
        from likecase.sources.tables.options import TableOpener
        from likecase.sources.vectors import read_vectors

        given: Any = labels
        is_table = isinstance(labels, str | os.PathLike) or is_tabular(labels)
        own = {name: read_vectors(rows) for name, rows in (vectors or {}).items()}
        with _joined(cluster) as workers:
            cache = SourceCache(self._store.notes, workers.map if workers else None)
            tables = TableOpener(columns, encoding)
            table = LabelTable(tables.open(given), cache) if is_table else None
            gathered = gather(
                _flat(sources),
                cache,
                labels=None if is_table or labels is None else list(given),
                tables=tables,
                folders=FolderOptions(labelled=folder_labels, masks=masks),
                without=str(self._store.database.folder),
            )
            if not gathered:
                self._store.revision()  # There must be a collection to work on.
            kinds = {source.kind for source in gathered}
            chosen = self._catalogue.to_index(methods, settings or {}, list(own), kinds)
            return index(
                self._store,
                gathered,
                chosen,
                cache=cache,
                labels=table,
                vectors=own,
                prune=prune,
                restore=restore,
                cluster=workers,
            )

    def refit(
        self, methods: Sequence[str | Method] = (), settings: Settings | None = None
    ) -> Summary:
        """Fit methods, by default all, to the cases as they now are."""
        from likecase.indexing.run import index

        self._store.revision()
        chosen = self._catalogue.chosen(methods, settings)
        return index(self._store, [], self._catalogue.with_held(chosen), refit=chosen)

    def search(
        self,
        query: Input | Case | Sequence[Input | Case] | None = None,
        *,
        box: Sequence[float | str] | None = None,
        point: Sequence[float | str] | None = None,
        slice: int | None = None,
        mask: str | os.PathLike[str] | None = None,
        mask_value: int | None = None,
        millimetres: bool = False,
        **options: Unpack[SearchOptions],
    ) -> Hits:
        """The cases most like a case, a file, a series, an array, a dataset, or examples.

        The arguments from `box` to `millimetres` mark a lesion, as those of an Entry do. With
        only `where`, the hits are all the cases that meet it. With `as_study`, the query may be a
        list, a folder or a study's name.
        """
        search = self._searcher.prepared(options)
        annotation = Annotation.of(
            box=box, point=point, millimetres=millimetres, mask=mask, mask_value=mask_value
        )
        given = {"annotation": annotation, "slice": slice}
        marks: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        if query is None:
            if marks:
                raise UsageError("A box, a point, a mask or a slice needs a query to be in.")
            return search.answer_without_query()
        found = search.each(_flat([query]) if options.get("as_study") else [query], marks)
        if len(found) != 1:
            raise UsageError(f"That is {len(found)} queries, so pass it to search_many.")
        return found[0].answer()

    def search_many(
        self, queries: Input | Case | Iterable[Input | Case], **options: Unpack[SearchOptions]
    ) -> Iterator[Hits]:
        """One search for each manifest row, lesion of a mask, case in a folder or item of a list.

        Each is answered as it would be alone. One that cannot be read gets no hits and an `error`.
        With `as_study`, there is one for each study of a manifest, and one for all the rest.
        """
        search = self._searcher.prepared(options)
        found = search.each(_flat([queries]), {})
        with progress("Searching", len(found)) as advance:
            for name, answer in found:
                try:
                    yield answer()
                except UnreadableError as error:
                    notify(str(error))
                    yield Hits(name, error=str(error))
                advance(1)

    def label(
        self,
        label: str | int | Iterable[str] | None,
        *cases: Named | Iterable[Named],
        mode: Literal["set", "add", "drop"] = "set",
    ) -> int:
        """Set the labels of cases by hand, or clear them. No later indexing changes them.

        Several labels are a list, or one text with bars. `mode` adds or drops just those given.
        """
        given = split_labels("|".join(str(one) for one in one_or_many(label) if one is not None))
        with self._store.changing_cases():
            records = self._records(cases)
            labelling.set_labels(self._store, records, given, mode)
        return len(records)

    def reset_labels(self, *cases: Named | Iterable[Named]) -> int:
        """Drop the labels that were set by hand, so that those of the cases' tables show again."""
        with self._store.changing_cases():
            records = self._records(cases)
            labelling.reset_labels(self._store, records)
        return len(records)

    def undo(self) -> Undone:
        """Revert the last change of labels or topics that has not been undone."""
        with self._store.changing_cases():
            undone = self._store.history.undo()
        if undone is None:
            raise LikecaseError("There is nothing to undo. A removal is final.")
        return undone

    def remove(
        self,
        *cases: Named | Iterable[Named],
        patient: str | int | None = None,
        issuer: str | None = None,
    ) -> int:
        """Erase cases, or all of a patient's, and keep them out when they are offered again.

        An id that fits several patients is refused, unless `issuer` says whose id it is.
        """
        from likecase.indexing import erasing
        from likecase.pipeline import updating

        store = self._store
        self._searcher.forget()
        try:
            with store.changing_cases():
                theirs = [] if patient is None else self._of_patient(str(patient), issuer)
                records = {record.id: record for record in (*self._records(cases), *theirs)}
                erasing.remove(store, list(records.values()), of_patient=theirs)
                updating.update(store, self._catalogue.held())
        except LikecaseError:
            # They may have gone by a removal that broke off before its last step.
            with suppress(LikecaseError):
                store.database.scrub()
            raise
        store.database.scrub()
        return len(records)

    def info(self) -> dict[str, Any]:
        """Counts of cases, patients and labels, and the methods with their settings."""
        return counts(self._store)

    def check(self) -> list[str]:
        """Read and verify all that is stored, and derive the index anew. Gives the faults."""
        from likecase.indexing.text import index_text
        from likecase.pipeline import updating
        from likecase.store.checking import faults

        found = list(faults(self._store))
        if not found and os.access(self.folder, os.W_OK):
            with self._store.changing_cases():
                self._store.parts.drop_blocks()
                updating.update(self._store, self._catalogue.held(), interim=True)
            index_text(self._store)
        return found

    def duplicates(self, split: str | None = None) -> Duplicates:
        """Exact and near copies, and what lies on both sides of the column `split`."""
        from likecase.audit.duplicates import find_duplicates, sides_of
        from likecase.audit.relations import Relations

        with self._store.database.transaction():
            relations = Relations(self._store)
            return find_duplicates(relations, sides_of(relations, split))

    def audit(
        self,
        split: str | None = None,
        *,
        same_subject: float | None = None,
        method: str | None = None,
    ) -> Audit:
        """Find copies, wrong labels, outliers, bad images, shortcuts and leaks across `split`.

        `same_subject` is the chance from which two cases are reported as shots of one subject.
        Labels and outliers are judged by the vectors of `method`, by default the first one held.
        """
        from likecase.audit.run import audit

        with self._searcher.current() as snapshot:
            return audit(self._store, snapshot.methods(method)[0], split, same_subject)

    def split(
        self,
        parts: Mapping[str, float] | None = None,
        *,
        folds: int | None = None,
        seed: int = 0,
        same_subject: float | None = None,
    ) -> Split:
        """Deal the cases into `parts`, each a name → its share, or into equal `folds`.

        Each label is spread evenly. Patients, studies and copies stay together, and so do likely
        shots of one subject if their least chance is given as `same_subject`.
        """
        from likecase.audit.split import split

        with self._store.database.transaction():
            return split(self._store, parts, folds, seed, same_subject)

    def to_frame(self) -> DataFrame:
        """A row for each case, with its labels and columns."""
        from likecase.results import exports

        with self._store.database.transaction():
            return exports.case_table(self._store)

    def region_table(self) -> DataFrame:
        """Each subject's regional values, as a table that can be indexed again."""
        from likecase.results import exports

        with self._store.database.transaction():
            return exports.region_table(self._store)

    def export(
        self,
        cases: str | os.PathLike[str] | None = None,
        vectors: str | os.PathLike[str] | None = None,
        *,
        method: str | None = None,
    ) -> None:
        """Write the cases as a manifest, and a method's vectors, row for row, as a .npy file."""
        from likecase.results import exports

        with self._searcher.current() as snapshot:
            if vectors:
                exports.write_vectors(self._store, snapshot.methods(method)[0], vectors)
            if cases:
                exports.write_cases(self._store, cases)

    def method(self, name: str | None = None) -> Method:
        """The held method of this name, or else the first."""
        return self._searcher.method(name)

    def testbed(self) -> Testbed:
        """What `likecase.evaluate`, the other experiments and the benchmarks work on."""
        from likecase.evaluation.testbed import Testbed

        return Testbed(self._store, self._catalogue)

    def __getitem__(self, case: Named) -> Case:
        return find_case(self._store, case).to_case(Case)

    def __iter__(self) -> Iterator[Case]:
        return (record.to_case(Case) for record in (self._store.cases if len(self) else ()))

    def __len__(self) -> int:
        return len(self._store.cases) if self.exists else 0

    def __repr__(self) -> str:
        return f"Collection({str(self.folder)!r})"

    def close(self) -> None:
        self._store.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _catalogue(self) -> Catalogue:
        from likecase.methods import PRESETS
        from likecase.pipeline.catalogue import Catalogue

        return Catalogue(self._store, PRESETS, self._own_methods)

    @cached_property
    def _searcher(self) -> Searcher:
        from likecase.searching.searcher import Searcher

        return Searcher(self._store, self._catalogue)

    def _records(self, cases: Iterable[Named | Iterable[Named]]) -> list[Record]:
        found = (find_case(self._store, case) for given in cases for case in one_or_many(given))
        return list({record.id: record for record in found}.values())

    def _of_patient(self, id: str, issuer: str | None) -> list[Record]:
        """The cases of a patient who is to be removed. One who was pruned may have none."""
        if key := find_patient(self._store, id, issuer):
            return self._store.cases.numbered(self._store.patients.cases_of(key))
        if not self._store.set_aside.drop_patient(self._store.cases.identities.patient(id)):
            raise LikecaseError(f"No case in {self.folder} has that patient.")
        return []


def _joined(address: str | None) -> AbstractContextManager[Cluster | None]:
    if not address:
        return nullcontext()
    from likecase.indexing.cluster import connected

    return connected(address)


def _flat(items: Iterable[Any]) -> list[Any]:
    return [
        one
        for item in items
        for one in (item if isinstance(item, list | tuple | Hits | Iterator) else [item])
    ]
