"""One run of indexing, from the checks to the vectors."""

import time
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from likecase.arrays import FloatArray, IntArray
from likecase.cases.case import Kind
from likecase.errors import LikecaseError, UsageError
from likecase.indexing.commit import Committer
from likecase.indexing.erasing import let_go
from likecase.indexing.joining import Join
from likecase.indexing.ledger import Ledger
from likecase.indexing.planning import Planner
from likecase.indexing.prune import Unlisted, displaced, vanished
from likecase.indexing.reading import Cluster, readings
from likecase.indexing.summary import Summary
from likecase.indexing.table_facts import TableWriter
from likecase.indexing.task import Task
from likecase.indexing.text import index_text
from likecase.pipeline import updating
from likecase.pipeline.lesion_finder import learn_lesions
from likecase.pipeline.method import Method
from likecase.progress import counted, notify
from likecase.sources.cache import SourceCache
from likecase.sources.source import Source
from likecase.sources.tables.label_tables import LabelTable
from likecase.store.store import Store

ENCODE_SECONDS = 60
"""How often a long run gives its new cases their vectors, so that a search has little to add."""


def index(
    store: Store,
    sources: Sequence[Source],
    methods: Sequence[Method],
    *,
    cache: SourceCache | None = None,
    labels: LabelTable | None = None,
    vectors: Mapping[str, FloatArray] | None = None,
    prune: bool = False,
    restore: bool = False,
    refit: Sequence[Method] = (),
    describe_for: Sequence[Method] = (),
    cluster: Cluster | None = None,
) -> Summary:
    """Hold `methods` for all cases. Of those in `describe_for`, compute the features alone."""
    is_new = not store.database.exists
    for source in sources:
        source.check((lambda _: False) if is_new else store.cases.has_place)
    given = _checked_vectors(store, sources, methods, vectors or {})
    store.database.create()
    run = _Run(store, cache or SourceCache(), cluster, restore=restore)
    try:
        run.hold(methods, describe_for)
        run.add(sources, given)
    finally:
        if is_empty := is_new and not len(store.cases):
            store.database.destroy()
    if is_empty:
        raise LikecaseError(f"There is no image to index. {run.summary}")

    if prune or (sources and not is_new):
        run.let_go(sources, prune=prune)
    run.catch_up()
    try:
        if labels:
            run.join(labels, sources, prune=prune, is_first=is_new)
    except LikecaseError:  # A table that is refused costs only its labels.
        run.finish(refit)
        raise
    run.finish(refit)
    return run.summary


class _Run:
    """The steps of `index`, and what they share."""

    def __init__(
        self, store: Store, cache: SourceCache, cluster: Cluster | None, *, restore: bool
    ) -> None:
        self._store, self._cache, self._cluster, self._restore = store, cache, cluster, restore
        self.summary = Summary()
        self._ledger, step = Ledger(store.cases.next_number), store.history.step()
        self._committer = Committer(store, cache, self._ledger, self.summary, step, restore=restore)
        self._writer = TableWriter(store, self._ledger, step)
        self._shared_ids = store.patients.shared_ids()
        self._methods: Sequence[Method] = ()
        self._unheld: Sequence[Method] = ()
        self._features: dict[str, Method] = {}

    def hold(self, methods: Sequence[Method], describe_for: Sequence[Method]) -> None:
        self._methods, self._unheld = updating.hold(self._store, methods), describe_for
        self._features = _by_features([*methods, *describe_for])

    def add(self, sources: Sequence[Source], given: Mapping[str, FloatArray]) -> None:
        """Read and commit what is new in the sources, or has changed."""
        self._carry_out(self._planner().tasks(sources, given), sum(map(len, sources)))

    def let_go(self, sources: Sequence[Source], *, prune: bool) -> None:
        """Drop the cases that were overwritten, and with `prune` those that have vanished."""
        store, summary = self._store, self.summary
        summary.overwritten += self._drop(displaced(store.cases, self._ledger), with_table=True)
        unlisted = vanished(store.cases, sources, self._ledger, ask_pacs=prune)
        if prune:
            summary.pruned += self._drop(unlisted, with_table=False)
        elif gone := sum(not one.remaining for one in unlisted):
            notify(f"Kept {counted(gone, 'case')} whose source has vanished; --prune drops them.")

    def catch_up(self) -> None:
        """Compute the features that held cases lack, as when a method is added."""
        # Another program may have refitted a method with other features meanwhile.
        held = updating.as_held_now(self._store, self._methods)
        self._features = _by_features([*held, *self._unheld])
        lacking = [undescribed(self._store, method) for method in self._features.values()]
        numbers = np.unique(np.concatenate([np.zeros(0, int), *lacking]))
        self._carry_out(self._planner().catching_up(self._store.cases.paged(numbers)), len(numbers))

    def join(
        self, labels: LabelTable, sources: Sequence[Source], *, prune: bool, is_first: bool
    ) -> None:
        """Apply a table of labels, and add the lesions that its rows mark."""
        join = Join(self._store, labels, sources, self._cache)
        lesions = join.lesions()
        self.add([lesions], {})
        self.summary.labelled = join.apply(self._writer)
        if labels.reader.annotations.columns and not is_first:
            self.let_go([lesions], prune=prune)

    def finish(self, refit: Sequence[Method]) -> None:
        """Fit and encode, which must follow the join, since a table may name patients."""
        store, summary, barred = self._store, self.summary, self._writer.barred
        with store.changing_cases():
            names = {method.name for method in refit}
            summary.fitted = updating.update(store, self._methods, refit=names)
        if barred:
            summary.added -= barred
            summary.skipped["removed case"] += barred
        if barred or summary.pruned or summary.overwritten:
            store.database.scrub()
        index_text(store)
        for method in [*updating.as_held_now(store, self._methods), *self._unheld]:
            learn_lesions(store, method)
        if (shared := store.patients.shared_ids() - self._shared_ids) > 0:
            notify(
                f"Found {counted(shared, 'patient id')} that several people have, by their issuers "
                "or their headers. They are kept apart; a manifest's patient column overrides that."
            )

    def _planner(self) -> Planner:
        wanted = {
            kind: frozenset(key for key, method in self._features.items() if kind in method.takes)
            for kind in Kind
        }
        return Planner(
            self._store,
            wanted,
            self._ledger,
            self.summary,
            restore=self._restore,
            cluster=self._cluster,
        )

    def _carry_out(self, tasks: Iterable[Task | None], total: int) -> None:
        due = time.monotonic() + ENCODE_SECONDS
        for _ in self._committer.commit(readings(tasks, self._features, self._cluster), total):
            if time.monotonic() > due:
                updating.update(self._store, self._methods, interim=True)
                due = time.monotonic() + ENCODE_SECONDS

    def _drop(self, unlisted: Iterable[Unlisted], *, with_table: bool) -> int:
        with self._store.changing_cases():
            dropped, set_aside = let_go(self._store, unlisted, with_table=with_table)
        self.summary.set_aside += set_aside
        return dropped


def _by_features(methods: Sequence[Method]) -> dict[str, Method]:
    """One method for each key of features that can be computed."""
    return {method.features_key: method for method in methods if method.takes}


def undescribed(store: Store, method: Method) -> IntArray:
    """The cases that the method applies to, but that lack its features."""
    numbers, described = store.cases.numbers(method.takes), store.described(method.features_key)
    return np.setdiff1d(numbers, described, assume_unique=True)


def _checked_vectors(
    store: Store,
    sources: Sequence[Source],
    methods: Sequence[Method],
    vectors: Mapping[str, FloatArray],
) -> dict[str, FloatArray]:
    """The user's own vectors, by the key of their features."""
    if vectors and not sources:
        raise UsageError("Name the manifest whose rows the vectors follow, even if it is indexed.")
    if vectors and any(source.is_folder for source in sources):
        raise UsageError("A folder gives vectors no order. List its images in a manifest.")
    given = {}
    for method in (method for method in methods if method.name in vectors):
        rows, key = vectors[method.name], method.features_key
        if len(rows) != (images := sum(map(len, sources))):
            raise UsageError(
                f"There are {len(rows)} {method.name} vectors for {counted(images, 'image')}."
            )
        for old in (
            store.descriptors(key, store.described(key)[:1]) if store.database.exists else ()
        ):
            if old.shape != rows[0].shape:
                raise UsageError(
                    f"The stored {method.name} vectors have {old.size} values, not {rows.shape[1]}."
                )
        given[key] = rows
    return given
