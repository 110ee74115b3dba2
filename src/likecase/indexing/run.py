"""One run of indexing, from the checks to the vectors."""

from collections.abc import Mapping, Sequence

import numpy as np

from likecase import fitting
from likecase.arrays import FloatArray
from likecase.errors import LikecaseError, UsageError
from likecase.indexing.carrying_out import carry_out
from likecase.indexing.joining import join
from likecase.indexing.planning import Planner, checked_places
from likecase.indexing.summary import Summary
from likecase.indexing.vanishing import vanished
from likecase.method import Method
from likecase.parallel import batched
from likecase.progress import counted, notify
from likecase.sources.folders import Files
from likecase.sources.gathering import Source
from likecase.sources.memory import Memory
from likecase.sources.tables.labels import LabelTable
from likecase.store.record import Record
from likecase.store.store import Store


def index(
    store: Store,
    sources: Sequence[Source],
    methods: Sequence[Method],
    *,
    memory: Memory | None = None,
    labels: LabelTable | None = None,
    vectors: Mapping[str, FloatArray] | None = None,
    prune: bool = False,
    restore: bool = False,
    refit: Sequence[Method] = (),
    describe_for: Sequence[Method] = (),
) -> Summary:
    """Hold `methods` for all cases. Of those in `describe_for`, compute the features alone."""
    memory = memory or Memory()
    in_manifests = checked_places(store, sources)
    given = _checked_vectors(store, sources, methods, vectors or {})
    features = {method.features_key: method for method in (*methods, *describe_for) if method.takes}
    is_new, summary = not store.database.exists, Summary()
    store.database.create()
    try:
        _hold(store, methods)
        planner = Planner(store, features, in_manifests, summary, restore=restore)
        carry_out(
            store, planner.tasks(sources, given), sum(map(len, sources)), features, memory, summary
        )
    finally:
        if is_empty := is_new and not len(store.cases):
            store.database.destroy()
    if is_empty:
        raise LikecaseError(f"There is no image to index. {summary}")

    lacking = sorted(
        {number for method in features.values() for number in undescribed(store, method)}
    )
    records = (record for page in batched(lacking, 1024) for record in store.cases.numbered(page))
    carry_out(store, planner.catching_up(records), len(lacking), features, memory, summary)

    gone = vanished(store, sources, in_manifests) if prune or (sources and not is_new) else []
    if gone and prune:
        erase(store, gone, methods, for_good=False)
        summary.pruned = len(gone)
    elif gone:
        notify(f"Kept {counted(len(gone), 'case')} whose source has vanished; --prune drops them.")

    try:
        if labels:
            summary.labelled = join(store, labels)
    finally:  # After the join, which may name patients, and whether or not it was refused.
        summary.fitted = fitting.update(store, methods, refit={method.name for method in refit})
    return summary


def undescribed(store: Store, method: Method) -> list[int]:
    """The cases that the method applies to, but that lack its features."""
    numbers = store.cases.of_kinds(method.takes)
    return list(numbers[~store.described(method.features_key, numbers)].tolist())


def erase(
    store: Store, records: Sequence[Record], methods: Sequence[Method], *, for_good: bool
) -> None:
    """Leave nothing of these cases on disk, not even in a model that was fitted on them."""
    with store.database.transaction(write=True):
        store.delete(records, for_good=for_good)
        fitting.update(store, methods)
    store.database.scrub()


def _hold(store: Store, methods: Sequence[Method]) -> None:
    with store.database.transaction(write=True):
        held = store.methods()
        for method in methods:
            if method.name not in held:
                store.save_method(fitting.holding(method), None)
            elif held[method.name].features != method.features_key:
                notify(f"The features of {method.name} have changed, so all cases are read again.")


def _checked_vectors(
    store: Store,
    sources: Sequence[Source],
    methods: Sequence[Method],
    vectors: Mapping[str, FloatArray],
) -> dict[str, FloatArray]:
    """The user's own vectors, by the key of their features."""
    if vectors and any(isinstance(source, Files) and source.origin for source in sources):
        raise UsageError("A folder gives vectors no order. List its images in a manifest.")
    given = {}
    for method in (method for method in methods if method.name in vectors):
        rows, key = vectors[method.name], method.features_key
        if len(rows) != (images := sum(map(len, sources))):
            raise UsageError(
                f"There are {len(rows)} {method.name} vectors for {counted(images, 'image')}."
            )
        numbers = store.cases.roster().numbers if store.database.exists else np.zeros(0, int)
        for old in (
            store.descriptors(key, numbers[store.described(key, numbers)][:1])
            if len(numbers)
            else ()
        ):
            if old.shape != rows[0].shape:
                raise UsageError(
                    f"The stored {method.name} vectors have {old.size} values, not {rows.shape[1]}."
                )
        given[key] = rows
    return given
