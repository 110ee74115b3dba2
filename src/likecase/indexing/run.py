"""One run of indexing, from the checks to the vectors."""

from collections.abc import Sequence

from likecase import fitting
from likecase.errors import LikecaseError
from likecase.indexing.carrying_out import carry_out
from likecase.indexing.joining import join
from likecase.indexing.planning import Planner, checked_places
from likecase.indexing.summary import Summary
from likecase.indexing.vanishing import vanished
from likecase.methods import Method
from likecase.parallel import batched
from likecase.progress import counted, notify
from likecase.sources.gathering import Source
from likecase.sources.label_tables import LabelTable
from likecase.store.store import Store


def index(
    store: Store,
    sources: Sequence[Source],
    methods: Sequence[Method],
    *,
    labels: LabelTable | None = None,
    prune: bool = False,
    restore: bool = False,
    refit: Sequence[Method] = (),
    describe_for: Sequence[Method] = (),
) -> Summary:
    """Hold `methods` for all cases. Of those in `describe_for`, compute the features alone."""
    in_manifests = checked_places(store, sources)
    features = {method.features_key: method.features for method in (*methods, *describe_for)}
    is_new = not store.database.exists
    store.database.create()
    with store.database.transaction(write=True):
        for method in methods:
            if method.name not in store.methods():
                store.save_method(fitting.holding(method), None)

    summary = Summary()
    planner = Planner(store, features, in_manifests, summary, restore=restore)
    carry_out(store, planner.tasks(sources), sum(map(len, sources)), features, summary)
    if is_new and not len(store.cases):
        store.database.destroy()
        raise LikecaseError(f"There is no image to index. {summary}")

    numbers = store.cases.roster().numbers
    lacking = sorted({int(n) for key in features for n in numbers[~store.described(key, numbers)]})
    records = (record for page in batched(lacking, 1024) for record in store.cases.numbered(page))
    carry_out(store, planner.catching_up(records), len(lacking), features, summary)

    gone = vanished(store, sources, in_manifests) if prune or (sources and not is_new) else []
    if gone and prune:
        with store.database.transaction(write=True):
            store.cases.delete(gone, for_good=False)
        store.database.scrub()
        summary.pruned = len(gone)
    elif gone:
        notify(f"Kept {counted(len(gone), 'case')} whose source has vanished; --prune drops them.")

    try:
        if labels:
            summary.labelled = join(store, labels)
    finally:  # After the join, which may name patients, and whether or not it was refused.
        summary.fitted = fitting.update(store, methods, refit={method.name for method in refit})
    return summary
