"""Who queries whom, and what the models may be fitted on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from likecase.arrays import Array, ByteArray, IntArray
from likecase.cases.grouping import linked, members_of
from likecase.cases.labels import Labels, split_labels
from likecase.errors import LikecaseError, UsageError
from likecase.progress import counted, notify
from likecase.searching.lesions.forms import Form
from likecase.searching.lesions.proposal import Proposal
from likecase.sources.entry import Entry
from likecase.store.cases import CaseSet, codes

PROTOCOLS = ("folds", "leave-one-out")
FOLDS = 5

MOST_QUERIES = 10_000
"""They put a mean within a hundredth, which more would hardly narrow."""


@dataclass(frozen=True)
class Described:
    """A query as one kind of features has seen it."""

    descriptors: Array
    fingerprint: ByteArray
    form: Form
    proposal: Proposal | None
    is_compared_whole: bool


@dataclass(frozen=True)
class ExternalImage:
    """What is kept of a query that was read from its file, so that its pixels need not be."""

    described: Mapping[str, Described]
    """By the key of the features."""
    thumbnail: bytes | None
    marked_entry: Entry | None
    """If it has a marked region, its entry: seeking that region takes its pixels again."""


@dataclass(frozen=True, slots=True)
class LabelledQuery:
    """A query whose right answers are known."""

    id: str
    labels: Labels
    patient: int
    """Equal for the queries of one patient."""
    excluded: Sequence[int]
    """The numbers of the cases that are left out of its ranking."""
    number: int = 0
    """The stored case that it is, if it has no `image`."""
    image: ExternalImage | None = field(default=None, repr=False)
    members: Sequence["LabelledQuery"] = field(default=(), repr=False)
    """For a study from a manifest, each of its images."""
    cells: Mapping[str, str] = field(default_factory=dict, repr=False)
    """For a row of a manifest, what the row says."""


@dataclass(frozen=True)
class Split:
    """Some queries, and the cases that they search."""

    cases: CaseSet
    """Models are fitted on all of these, and the labelled ones are ranked."""
    queries: list[LabelledQuery]


def check_protocol(protocol: str) -> None:
    if protocol not in PROTOCOLS:
        raise UsageError(f"The protocol is {' or '.join(PROTOCOLS)}, not {protocol!r}.")


def patient_folds(cases: CaseSet, *sameness: IntArray) -> IntArray:
    """Each case's fold. A patient stays whole, and each label is spread as evenly as that allows.

    Cases that agree in any of `sameness`, such as copies, also stay together. Each
    combination of several labels is spread as a label of its own.
    """
    labels = codes(cases.labels)
    counts = np.zeros((FOLDS, labels.max() + 1))
    folds = np.empty(len(cases), int)
    # The sort is stable, so groups of one size stay in the cases' order, which is random.
    for places in sorted(members_of(linked(cases.patients, *sameness)), key=len, reverse=True):
        with_these_labels, in_all = counts[:, labels[places]].sum(1), counts.sum(1)
        emptiest = np.lexsort((in_all, with_these_labels))[0]
        folds[places] = emptiest
        np.add.at(counts[emptiest], labels[places], 1)
    if np.ptp(folds) == 0 and (len(cases) == 1 or np.ptp(cases.patients)):
        raise LikecaseError(
            "The cases all come from one image or one patient, so there are no others to query."
        )
    if np.ptp(folds) == 0:
        raise LikecaseError(
            "Every case has the same patient id, as badly anonymised exports do, so there are no "
            "other patients to query. Name the real patients in a manifest's patient column."
        )
    return folds


def by_folds(
    cases: CaseSet, ids: Mapping[int, str], folds: IntArray, *, exclude_patient: bool
) -> list[Split]:
    """Each fold queries the others. A case in fold −1 is never a query."""
    pairs = np.unique(np.stack([cases.patients, folds]), axis=1)
    if divided := int(np.count_nonzero(np.bincount(pairs[0]) > 1)):
        left_out = "left out of its ranking, but not out of the fitting"
        effect = left_out if exclude_patient else "among its hits"
        notify(f"The folds split {counted(divided, 'patient')}. A query's own patient is {effect}.")
    queries = stored_queries(cases, ids, exclude_patient=exclude_patient)
    splits = []
    for fold in np.unique(folds[folds >= 0]):
        own = [query for place, query in queries.items() if folds[place] == fold]
        splits.append(Split(cases[folds != fold], own))
    return splits


def leave_one_out(cases: CaseSet, ids: Mapping[int, str]) -> list[Split]:
    """The PD-LST paper's protocol: fitted on all, and each case against every other."""
    return [Split(cases, list(stored_queries(cases, ids, exclude_patient=False).values()))]


def stored_queries(
    cases: CaseSet, ids: Mapping[int, str], *, exclude_patient: bool
) -> dict[int, LabelledQuery]:
    """The first labelled cases as queries, by their places."""
    numbers, patients = cases.numbers.tolist(), cases.patients.tolist()
    cases_of = defaultdict(list)
    for number, patient in zip(numbers, patients, strict=True):
        cases_of[patient].append(number)
    queries = {}
    for place in np.flatnonzero(cases.labels.astype(bool))[:MOST_QUERIES].tolist():
        number, patient = numbers[place], patients[place]
        excluded = cases_of[patient] if exclude_patient else [number]
        labels = split_labels(cases.labels[place])
        queries[place] = LabelledQuery(ids[number], labels, patient, excluded, number)
    return queries
