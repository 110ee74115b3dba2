"""Who queries whom, and what the models may be fitted on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from likecase.arrays import Array, IntArray
from likecase.cases.grouping import linked, members_of
from likecase.errors import LikecaseError
from likecase.progress import counted, notify
from likecase.store.cases import CaseSet, codes

FOLDS = 5

MOST_QUERIES = 10_000
"""They put a mean within a hundredth, which more would hardly narrow."""


@dataclass(frozen=True, slots=True)
class Probe:
    """A labelled query."""

    id: str
    label: str
    patient: int
    barred: Sequence[int] | IntArray
    """Cases left out of its ranking."""
    number: int = 0
    """The stored case that it is; a query from outside brings the two fields below instead."""
    descriptors: Mapping[str, Array] = field(default_factory=dict)
    thumbnail: bytes | None = None


@dataclass(frozen=True)
class Round:
    cases: CaseSet
    """Models are fitted on all of these, and the labelled ones are ranked."""
    probes: list[Probe]


def patient_folds(cases: CaseSet, *sameness: IntArray) -> IntArray:
    """Each case's fold. A patient stays whole, and each label is spread as evenly as that allows.

    Cases that agree in any of `sameness`, such as exact copies, also stay together.
    """
    labels = codes(cases.labels)
    held = np.zeros((FOLDS, labels.max() + 1))
    folds = np.empty(len(cases), int)
    # The sort is stable, so groups of one size stay in the roster's order, which is random.
    for places in sorted(members_of(linked(cases.patients, *sameness)), key=len, reverse=True):
        fold = np.lexsort((held.sum(1), held[:, labels[places]].sum(1)))[0]
        folds[places] = fold
        np.add.at(held[fold], labels[places], 1)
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
    cases: CaseSet, ids: Mapping[int, str], folds: IntArray, *, bar_patient: bool
) -> list[Round]:
    """Each fold queries the others. A case in fold -1 is never a query."""
    pairs = np.unique(np.stack([cases.patients, folds]), axis=1)
    if split := int(np.count_nonzero(np.bincount(pairs[0]) > 1)):
        notify(
            f"The folds split {counted(split, 'patient')}. A query's own patient is "
            + (
                "left out of its ranking, but not out of the fitting."
                if bar_patient
                else "among its hits."
            )
        )
    probes = _probes(cases, ids, bar_patient=bar_patient)
    return [
        Round(
            cases[folds != fold], [probe for place, probe in probes.items() if folds[place] == fold]
        )
        for fold in np.unique(folds[folds >= 0])
    ]


def leave_one_out(cases: CaseSet, ids: Mapping[int, str]) -> list[Round]:
    """The PD-LST paper's protocol: fitted on all, and each case against every other."""
    return [Round(cases, list(_probes(cases, ids, bar_patient=False).values()))]


def _probes(cases: CaseSet, ids: Mapping[int, str], *, bar_patient: bool) -> dict[int, Probe]:
    rows = list(zip(cases.numbers.tolist(), cases.patients.tolist(), cases.labels, strict=True))
    theirs = defaultdict(list)
    for number, patient, _ in rows:
        theirs[patient].append(number)
    labelled = ((place, row) for place, row in enumerate(rows) if row[2] is not None)
    return {
        place: Probe(
            ids[number], label, patient, theirs[patient] if bar_patient else [number], number
        )
        for place, (number, patient, label) in islice(labelled, MOST_QUERIES)
    }
