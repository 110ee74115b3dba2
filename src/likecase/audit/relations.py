"""Which of a collection's cases belong together, as patients, studies or copies."""

from functools import cached_property

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray
from likecase.audit.pairs import related_pairs
from likecase.audit.same_subject import AGAINST_IDS, THRESHOLD
from likecase.cases.grouping import linked, members_of
from likecase.store.store import Store

SAME_SERIES = 0.5
"""The most difference between copies that have one SeriesInstanceUID. Thin slices come close."""

MOST_PATIENTS = 3
"""In one study. A few may be one person under several ids."""


class Relations:
    """Groups of some cases, by default all. To be used within one transaction.

    Each array has a group's code for each of `numbers`, and a case that is alone has its own code.
    """

    def __init__(self, store: Store, numbers: IntArray | None = None) -> None:
        self.store = store
        chosen = store.cases.numbers() if numbers is None else numbers
        self.numbers, self._patients = store.cases.ordered(chosen)
        """In the order of their content, which is random."""
        self._same = store.cases.sameness(self.numbers)

    def places(self, numbers: IntArray) -> IntArray:
        order = np.argsort(self.numbers)
        return np.asarray(order[np.searchsorted(self.numbers[order], numbers)])

    @cached_property
    def people(self) -> IntArray:
        """Patients. The lesions of one picture have one patient, even if it is not named."""
        return linked(self._patients, self._same.picture)

    @cached_property
    def studies(self) -> IntArray:
        """Studies. A name that many patients have, such as `baseline`, links none of them."""
        column = self.store.cases.column
        studies, patients = (column(name).codes[self.numbers] for name in ("study", "patient_key"))
        named = np.unique([studies[patients > 0], patients[patients > 0]], axis=1)[0]
        is_one = np.bincount(named, minlength=studies.max(initial=0) + 1) <= MOST_PATIENTS
        return linked(np.where((studies > 0) & is_one[studies], studies, -self.numbers))

    @cached_property
    def exact_copies(self) -> IntArray:
        """One file under two names is a copy too, whichever lesions are marked in each."""
        is_copied = spans(linked(self._same.file), linked(self._same.picture) + 1)
        return linked(self._same.content, np.where(is_copied, self._same.file, self.numbers))

    @cached_property
    def near_copies(self) -> tuple[IntArray, FloatArray]:
        """Pairs of places, and the likeness of each."""
        series = self.store.cases.column("series_uid").codes[self._pairs["cases"]]
        is_one_series = (series[:, 0] == series[:, 1]) & (series[:, 0] > 0)
        found = self._pairs[self._pairs["difference"] <= np.where(is_one_series, SAME_SERIES, 1)]
        return self.places(found["cases"]), found["likeness"]

    @cached_property
    def copies(self) -> IntArray:
        return linked(self.exact_copies, pairs=self.near_copies[0])

    @cached_property
    def same_images(self) -> IntArray:
        """Like `copies`, but with different lesions of one file apart."""
        return linked(self._same.content, pairs=self.near_copies[0])

    @cached_property
    def inseparable(self) -> IntArray:
        """The groups that a split must not cut: patients, studies and copies."""
        return linked(self.people, self.studies, self.copies)

    def same_subjects(self, threshold: float | None) -> tuple[IntArray, FloatArray]:
        """Pairs of places that are no copies but likely show one subject, and that chance.

        Without a `threshold`, it takes more to pair two cases that have different patient ids.
        """
        patients = self.store.cases.column("patient_key").codes[self._pairs["cases"]]
        ids_differ = patients.all(1) & (patients[:, 0] != patients[:, 1])
        least = threshold or np.where(ids_differ, AGAINST_IDS, THRESHOLD)
        found = self._pairs[self._pairs["same_subject"] >= least]
        found = found[np.argsort(-found["same_subject"], stable=True)]
        pairs = self.places(found["cases"])
        are_others = np.not_equal(*self.copies[pairs.T])
        return pairs[are_others], found["same_subject"][are_others]

    @cached_property
    def _pairs(self) -> Array:
        return related_pairs(self.store, self.numbers)


def spans(groups: IntArray, values: IntArray) -> BoolArray:
    """Whether each row's group has more than one value, not counting 0."""
    any_one = np.zeros(groups.max(initial=0) + 1, values.dtype)
    any_one[groups[values != 0]] = values[values != 0]
    return np.isin(groups, groups[(values != 0) & (values != any_one[groups])])


def groups_among(groups: IntArray, chosen: BoolArray) -> list[IntArray]:
    """The chosen rows of each group."""
    places = np.flatnonzero(chosen)
    return [places[rows] for rows in members_of(groups[places])]
