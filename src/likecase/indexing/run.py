"""One run of indexing, from the checks to the vectors."""

import time
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from likecase.arrays import FloatArray, IntArray
from likecase.errors import LikecaseError, UsageError
from likecase.indexing.commit import commit_cases
from likecase.indexing.joining import join
from likecase.indexing.planning import Planner, Task, checked_places
from likecase.indexing.prune import vanished
from likecase.indexing.reading import Cluster, readings
from likecase.indexing.summary import Summary
from likecase.pipeline import updating
from likecase.pipeline.method import Method
from likecase.progress import counted, notify
from likecase.sources.cache import SourceCache
from likecase.sources.folders import Files
from likecase.sources.gathering import Source
from likecase.sources.tables.labels import LabelTable
from likecase.store.record import Record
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
    in_manifests = checked_places(store, sources)
    given = _checked_vectors(store, sources, methods, vectors or {})
    features = {method.features_key: method for method in (*methods, *describe_for) if method.takes}
    is_new, summary = not store.database.exists, Summary()
    store.database.create()

    def run(tasks: Iterable[Task | None], total: int) -> None:
        due = time.monotonic() + ENCODE_SECONDS
        for _ in commit_cases(store, readings(tasks, features, cluster), total, memory, summary):
            if time.monotonic() > due:
                updating.update(store, methods, interim=True)
                due = time.monotonic() + ENCODE_SECONDS

    try:
        methods = updating.hold(store, methods)
        planner = Planner(store, features, in_manifests, summary, restore=restore)
        run(planner.tasks(sources, given), sum(map(len, sources)))
    finally:
        if is_empty := is_new and not len(store.cases):
            store.database.destroy()
    if is_empty:
        raise LikecaseError(f"There is no image to index. {summary}")

    lacking = np.unique([n for method in features.values() for n in undescribed(store, method)])
    run(planner.catching_up(store.cases.paged(lacking)), len(lacking))

    may_have_gone = prune or (sources and not is_new)
    gone = vanished(store, sources, in_manifests, ask_pacs=prune) if may_have_gone else []
    if gone and prune:
        erase(store, gone, methods, for_good=False)
        summary.pruned = len(gone)
    elif gone:
        notify(f"Kept {counted(len(gone), 'case')} whose source has vanished; --prune drops them.")

    try:
        if labels:
            summary.labelled = join(store, labels)
    except LikecaseError:  # A table that is refused costs only its labels.
        updating.update(store, methods)
        raise
    with store.changing_cases():  # After the join, which may name patients.
        summary.fitted = updating.update(store, methods, refit={method.name for method in refit})
    return summary


def undescribed(store: Store, method: Method) -> IntArray:
    """The cases that the method applies to, but that lack its features."""
    numbers, described = store.cases.numbers(method.takes), store.described(method.features_key)
    return np.setdiff1d(numbers, described, assume_unique=True)


def erase(
    store: Store, records: Sequence[Record], methods: Sequence[Method], *, for_good: bool
) -> None:
    """Leave nothing of these cases on disk, not even in a model that was fitted on them."""
    with store.changing_cases():
        store.delete(records, for_good=for_good)
        updating.update(store, methods)
    store.database.scrub()


def _checked_vectors(
    store: Store,
    sources: Sequence[Source],
    methods: Sequence[Method],
    vectors: Mapping[str, FloatArray],
) -> dict[str, FloatArray]:
    """The user's own vectors, by the key of their features."""
    if vectors and not sources:
        raise UsageError("Name the manifest whose rows the vectors follow, even if it is indexed.")
    if vectors and any(isinstance(source, Files) and source.origin for source in sources):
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
