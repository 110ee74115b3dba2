"""What experiments may use of a collection: its cases, their features, and the methods."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Protocol

import numpy as np

from likecase.arrays import BoolArray, IntArray
from likecase.audit.relations import Relations
from likecase.cases.labels import join_labels, split_labels
from likecase.errors import LikecaseError, UsageError
from likecase.evaluation.protocols import patient_folds
from likecase.indexing.run import index, undescribed
from likecase.methods import PRESETS
from likecase.pipeline.catalogue import Catalogue
from likecase.pipeline.method import Method
from likecase.progress import counted, notify
from likecase.searching.filters import column_values
from likecase.sources.tables.columns import comparable
from likecase.store.cases import CaseSet, codes
from likecase.store.store import Store

MOST_CASES = 50_000
"""With labels, and as many without. Full rankings take time by the square of their number."""

MOST_FOLDS = 20


@dataclass(frozen=True)
class Testbed:
    """A collection as the experiments see it. `label` always names the column to score by."""

    store: Store
    catalogue: Catalogue

    def prepare(self, methods: Sequence[Method], label: str) -> dict[str, str]:
        """Compute the features that the methods lack. Returns the inputs that could not be read."""
        if not column_values(self.store, label).codes.any():
            raise LikecaseError(
                "No case has a label. Add labels with `likecase index --labels FILE`, "
                "or name another column with --label."
            )
        distinct = list({method.features_key: method for method in methods}.values())
        if not any(len(undescribed(self.store, method)) for method in distinct):
            return {}
        return index(self.store, [], self.catalogue.held(), describe_for=distinct).unreadable

    def cases(self, methods: Sequence[Method], label: str) -> CaseSet:
        """The cases that every method has features for, or a sample if they are too many."""
        store = self.store
        described = map(store.described, {method.features_key for method in methods})
        numbers = reduce(np.intersect1d, described)
        if not len(numbers):
            raise LikecaseError("No case has the features of all these methods. Name fewer.")
        if left_out := len(store.cases) - len(numbers):
            notify(f"Left out {counted(left_out, 'case')} that not every method has features for.")
        numbers, patients = store.cases.ordered(numbers)
        labels = column_values(store, label).spelt(_sorted_labels)
        return _sampled(CaseSet(numbers, patients, labels.at(numbers)))

    def folds(self, cases: CaseSet, column: str | None = None) -> IntArray:
        """Each case's fold, by patient or from a column. It is −1 where that column is empty."""
        if column is None:
            with self.store.database.transaction():
                relations = Relations(self.store, cases.numbers)
                places = relations.places(cases.numbers)
                return patient_folds(cases, relations.inseparable[places])
        values = column_values(self.store, column).spelt(comparable)
        folds = codes([0, *values.codes[cases.numbers].tolist()])[1:] - 1
        if not 1 <= folds.max() < MOST_FOLDS:
            raise UsageError(
                f"The column {column} has {counted(folds.max() + 1, 'value')}; "
                f"folds need 2 to {MOST_FOLDS}."
            )
        return folds

    def has_patient_id(self, cases: CaseSet) -> BoolArray:
        """Which cases have a patient id. Each of the others only counts as a patient of its own."""
        numbers, patients = self.store.cases.with_patients(cases.numbers)
        return np.isin(cases.numbers, numbers[patients != numbers])


class HasTestbed(Protocol):
    """A `likecase.Collection`."""

    def testbed(self) -> Testbed: ...


CollectionOrFolder = HasTestbed | str | os.PathLike[str]


def open_testbed(collection: CollectionOrFolder) -> Testbed:
    if isinstance(collection, str | os.PathLike):
        store = Store(Path(collection).expanduser().absolute())
        return Testbed(store, Catalogue(store, PRESETS, ()))
    return collection.testbed()


def _sorted_labels(cell: str) -> str:
    return join_labels(split_labels(cell)) or ""


def _sampled(cases: CaseSet) -> CaseSet:
    """At most MOST_CASES labelled cases and as many others, drawn patient by patient."""
    labelled = cases.labels.astype(bool)
    if labelled.sum() > MOST_CASES:
        notify(f"Took {MOST_CASES:,} of the {labelled.sum():,} labelled cases, at random.")
    turn_of_patient = np.random.default_rng(0).permutation(len(cases))
    order = np.argsort(turn_of_patient[cases.patients], kind="stable")
    kept = [order[labelled[order]][:MOST_CASES], order[~labelled[order]][:MOST_CASES]]
    return cases[np.sort(np.concatenate(kept))]
