"""The cases that an experiment runs on."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from likecase.arrays import IntArray
from likecase.collection import Collection
from likecase.errors import LikecaseError, UsageError
from likecase.evaluation.protocols import patient_folds
from likecase.fitting import Fitter
from likecase.indexing.run import undescribed
from likecase.method import Method
from likecase.progress import counted, notify
from likecase.searching.filters import column_values
from likecase.settings import Settings
from likecase.sources.tables.columns import comparable
from likecase.space import Space
from likecase.store.cases import Roster, codes
from likecase.store.store import Store

Openable = Collection | str | os.PathLike[str]
PROTOCOLS = ("folds", "leave-one-out")


def opened(collection: Openable) -> Collection:
    return collection if isinstance(collection, Collection) else Collection(collection)


def check_protocol(protocol: str) -> None:
    if protocol not in PROTOCOLS:
        raise UsageError(f"The protocol is {' or '.join(PROTOCOLS)}, not {protocol!r}.")


def prepare(collection: Collection, methods: Sequence[Method], label: str) -> dict[str, str]:
    """Compute the features that the methods lack. Gives the inputs that could not be read."""
    if not column_values(collection.store, label):
        raise LikecaseError(
            "No case has a label. Add labels with `likecase index --labels FILE`, "
            "or name another column with --label."
        )
    distinct = list({method.features_key: method for method in methods}.values())
    lacking = any(undescribed(collection.store, method) for method in distinct)
    return collection.describe_for(distinct).unreadable if lacking else {}


def comparable_cases(store: Store, methods: Sequence[Method], label: str) -> Roster:
    """Those that every method has features for, with the column `label` as their labels."""
    cases = everyone = store.cases.roster()
    for key in {method.features_key for method in methods}:
        cases = cases[store.described(key, cases.numbers)]
    if not len(cases):
        raise LikecaseError("No case has the features of all these methods. Name fewer.")
    if left_out := len(everyone) - len(cases):
        notify(f"Left out {counted(left_out, 'case')} that not every method has features for.")
    labels = column_values(store, label)
    return replace(cases, labels=np.array([labels.get(n) for n in cases.numbers.tolist()], object))


def folds_of(store: Store, cases: Roster, column: str | None = None) -> IntArray:
    if column is None:
        sameness = store.cases.sameness()
        return patient_folds(cases, [sameness[n][:2] for n in cases.numbers.tolist()])
    values = column_values(store, column)
    folds = codes(["", *(comparable(values.get(n, "")) for n in cases.numbers.tolist())])[1:] - 1
    if not 1 <= folds.max() < 20:
        raise UsageError(
            f"The column {column} has {counted(folds.max() + 1, 'value')}; folds need 2 to 20."
        )
    return folds


def spaces_of(
    collection: Openable, methods: Sequence[str | Method], label: str, settings: Settings | None
) -> tuple[Roster, list[Space]]:
    """Fitted on all cases without their labels, as they are when a user trains a topic."""
    collection = opened(collection)
    store, chosen = collection.store, collection.catalogue.chosen(methods, settings)
    prepare(collection, chosen, label)
    with store.database.transaction():
        cases = comparable_cases(store, chosen, label)
        fit = Fitter(store, cases)
        return cases, [fit.space(method, cases.numbers) for method in chosen]
