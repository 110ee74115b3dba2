"""The cases that an experiment runs on."""

import os
from collections.abc import Sequence
from functools import reduce

import numpy as np

from likecase.arrays import IntArray
from likecase.collection import Collection
from likecase.errors import LikecaseError, UsageError
from likecase.evaluation.protocols import patient_folds
from likecase.indexing.run import undescribed
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.fitting import Fitter
from likecase.pipeline.method import Method
from likecase.progress import counted, notify
from likecase.searching.filters import column_values
from likecase.settings import Settings
from likecase.sources.tables.columns import comparable
from likecase.store.cases import CaseSet, codes
from likecase.store.store import Store

Openable = Collection | str | os.PathLike[str]
PROTOCOLS = ("folds", "leave-one-out")

MOST_CASES = 50_000
"""With labels, and as many without. Full rankings take time by the square of their number."""


def opened(collection: Openable) -> Collection:
    return collection if isinstance(collection, Collection) else Collection(collection)


def check_protocol(protocol: str) -> None:
    if protocol not in PROTOCOLS:
        raise UsageError(f"The protocol is {' or '.join(PROTOCOLS)}, not {protocol!r}.")


def prepare(collection: Collection, methods: Sequence[Method], label: str) -> dict[str, str]:
    """Compute the features that the methods lack. Gives the inputs that could not be read."""
    if not column_values(collection.store, label).codes.any():
        raise LikecaseError(
            "No case has a label. Add labels with `likecase index --labels FILE`, "
            "or name another column with --label."
        )
    distinct = list({method.features_key: method for method in methods}.values())
    lacking = any(len(undescribed(collection.store, method)) for method in distinct)
    return collection.describe_for(distinct).unreadable if lacking else {}


def comparable_cases(store: Store, methods: Sequence[Method], label: str) -> CaseSet:
    """Those that every method has features for, with the column `label` as their labels."""
    numbers = reduce(np.intersect1d, map(store.described, {m.features_key for m in methods}))
    if not len(numbers):
        raise LikecaseError("No case has the features of all these methods. Name fewer.")
    if left_out := len(store.cases) - len(numbers):
        notify(f"Left out {counted(left_out, 'case')} that not every method has features for.")
    numbers, patients = store.cases.ordered(numbers)
    cases = CaseSet(numbers, patients, column_values(store, label).at(numbers))
    labelled = cases.labels.astype(bool)
    if labelled.sum() > MOST_CASES:
        notify(f"Took {MOST_CASES:,} of the {labelled.sum():,} labelled cases, patient by patient.")
    order = np.argsort(np.random.default_rng(0).permutation(len(cases))[patients], kind="stable")
    kept = [order[labelled[order] == kind][:MOST_CASES] for kind in (True, False)]
    return cases[np.sort(np.concatenate(kept))]


def folds_of(store: Store, cases: CaseSet, column: str | None = None) -> IntArray:
    if column is None:
        return patient_folds(cases, *store.cases.sameness(cases.numbers)[:2])
    values = column_values(store, column).spelt(comparable)
    folds = codes([0, *values.codes[cases.numbers].tolist()])[1:] - 1
    if not 1 <= folds.max() < 20:
        raise UsageError(
            f"The column {column} has {counted(folds.max() + 1, 'value')}; folds need 2 to 20."
        )
    return folds


def spaces_of(
    collection: Openable, methods: Sequence[str | Method], label: str, settings: Settings | None
) -> tuple[CaseSet, list[Embeddings]]:
    """Fitted on all cases without their labels, as they are when a user trains a topic."""
    collection = opened(collection)
    store, chosen = collection.store, collection.catalogue.chosen(methods, settings)
    prepare(collection, chosen, label)
    with store.database.transaction():
        cases = comparable_cases(store, chosen, label)
        fit = Fitter(store, cases)
        return cases, [fit.space(method, cases.numbers) for method in chosen]
