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
from likecase.indexing.prune import displaced, vanished
from likecase.indexing.reading import Cluster, readings
from likecase.indexing.summary import Summary
from likecase.indexing.table_facts import TableWriter
from likecase.indexing.task import Task
from likecase.indexing.text import index_text
from likecase.pipeline import updating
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
    memory: SourceCache | None = None,
    labels: LabelTable | None = None,
    vectors: Mapping[str, FloatArray] | None = None,
    prune: bool = False,
    restore: bool = False,
    refit: Sequence[Method] = (),
    describe_for: Sequence[Method] = (),
    cluster: Cluster | None = None,
) -> Summary:
    """Hold `methods` for all cases. Of those in `describe_for`, compute the features alone."""
    memory = memory or SourceCache()
    for source in sources:
        source.check(store.cases.has_place if store.database.exists else lambda _: False)
    given = _checked_vectors(store, sources, methods, vectors or {})
    features = _by_features([*methods, *describe_for])
    is_new, summary = not store.database.exists, Summary()
    store.database.create()
    ledger, step = Ledger(store.cases.next_number), store.history.step()
    committer = Committer(store, memory, ledger, summary, step, restore=restore)
    shared_ids = store.patients.shared_ids()

    def features_for(kind: Kind) -> frozenset[str]:
        return frozenset(key for key, method in features.items() if kind in method.takes)

    def run(tasks: Iterable[Task | None], total: int) -> None:
        due = time.monotonic() + ENCODE_SECONDS
        for _ in committer.commit(readings(tasks, features, cluster), total):
            if time.monotonic() > due:
                updating.update(store, methods, interim=True)
                due = time.monotonic() + ENCODE_SECONDS

    try:
        methods = updating.hold(store, methods)
        planner = Planner(store, features_for, ledger, summary, restore=restore)
        run(planner.tasks(sources, given), sum(map(len, sources)))
    finally:
        if is_empty := is_new and not len(store.cases):
            store.database.destroy()
    if is_empty:
        raise LikecaseError(f"There is no image to index. {summary}")

    has_erased = (prune or (sources and not is_new)) and _let_go(
        store, sources, ledger, summary, prune=prune
    )
    # Another program may have refitted a method with other features meanwhile.
    features = _by_features([*updating.as_held_now(store, methods), *describe_for])
    lacking = np.unique([n for method in features.values() for n in undescribed(store, method)])
    run(planner.catching_up(store.cases.paged(lacking)), len(lacking))

    writer = TableWriter(store, ledger, step)
    try:
        if labels:
            join = Join(store, labels, sources, memory)
            lesions = join.lesions()
            planner = Planner(store, features_for, ledger, summary, restore=restore)
            run(planner.tasks([lesions], {}), len(lesions))
            summary.labelled = join.apply(writer)
            if labels.reader.annotations.columns and not is_new:
                has_erased = _let_go(store, [lesions], ledger, summary, prune=prune) or has_erased
    except LikecaseError:  # A table that is refused costs only its labels.
        updating.update(store, methods)
        raise
    with store.changing_cases():  # After the join, which may name patients.
        summary.fitted = updating.update(store, methods, refit={method.name for method in refit})
    if writer.barred:
        summary.added -= writer.barred
        summary.skipped["removed case"] += writer.barred
    if has_erased or writer.barred:
        store.database.scrub()
    index_text(store)
    if new := max(0, store.patients.shared_ids() - shared_ids):
        notify(
            f"Each of {counted(new, 'patient id')} belongs to several people, by their issuers or "
            "their headers, and these are kept apart. A manifest's patient column overrides that."
        )
    return summary


def _by_features(methods: Sequence[Method]) -> dict[str, Method]:
    """One method for each key of features that can be computed."""
    return {method.features_key: method for method in methods if method.takes}


def undescribed(store: Store, method: Method) -> IntArray:
    """The cases that the method applies to, but that lack its features."""
    numbers, described = store.cases.numbers(method.takes), store.described(method.features_key)
    return np.setdiff1d(numbers, described, assume_unique=True)


def _let_go(
    store: Store, sources: Sequence[Source], ledger: Ledger, summary: Summary, *, prune: bool
) -> bool:
    """Drop the cases that were overwritten, and with `prune` those that vanished. True if any."""
    with store.changing_cases():
        overwritten, set_aside = let_go(store, displaced(store.cases, ledger), with_table=True)
    summary.overwritten += overwritten
    summary.set_aside += set_aside
    unlisted = vanished(store.cases, sources, ledger, ask_pacs=prune)
    if prune:
        with store.changing_cases():
            pruned, set_aside = let_go(store, unlisted, with_table=False)
        summary.pruned += pruned
        summary.set_aside += set_aside
    elif gone := sum(not one.remaining for one in unlisted):
        notify(f"Kept {counted(gone, 'case')} whose source has vanished; --prune drops them.")
    return bool(overwritten or summary.pruned)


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
