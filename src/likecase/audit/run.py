"""Run all the checks of an audit, and gather what they find."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.audit import outliers, quality
from likecase.audit.by_pixels import picture_flaws, sizes_of
from likecase.audit.by_vectors import label_verdicts, outlying
from likecase.audit.duplicates import find_duplicates, sides_of
from likecase.audit.findings import Audit, Doubt, Pair, Suspect
from likecase.audit.label_doubt import WITNESSES, Verdicts
from likecase.audit.relations import Relations, spans
from likecase.audit.same_subject import check_threshold
from likecase.audit.shortcuts import Shortcut, find_shortcuts
from likecase.audit.table import CaseTable
from likecase.audit.unchecked import unchecked
from likecase.cases.case import Case, Kind
from likecase.cases.labels import join_labels, split_labels
from likecase.errors import LikecaseError
from likecase.pipeline.method import Method
from likecase.store.store import Store

LIKELY_WRONG = 0.5
SHORTCUT_SAMPLE = 50_000
SPLIT = "split"
"""The column that is checked for leaks, if there is one and no other is named."""


def audit(store: Store, method: Method, split: str | None, same_subject: float | None) -> Audit:
    """Check a collection. To be called within one transaction."""
    check_threshold(same_subject)
    if not len(store.cases):
        raise LikecaseError(f"{store.database.folder} holds no case.")
    if split is None and SPLIT in store.cases.column_names():
        split = SPLIT
    return _Auditor(store, method, split, same_subject).result()


class _Auditor:
    """Each array has an entry for each case, in the order of `Relations.numbers`."""

    def __init__(
        self, store: Store, method: Method, split: str | None, threshold: float | None
    ) -> None:
        self.store, self.method, self.threshold = store, method, threshold
        self.relations = Relations(store)
        self.numbers, self.sides = self.relations.numbers, sides_of(self.relations, split)
        self.label_column = store.cases.column("label")
        self.is_labelled = self.label_column.codes[self.numbers] > 0
        self.has_vector = np.isin(self.numbers, store.methods.encoded(method.name))
        self.ids = store.cases.ids().at(self.numbers)
        self.sizes = sizes_of(store, self.numbers)

    def result(self) -> Audit:
        duplicates = find_duplicates(self.relations, self.sides)
        copy_groups = {c.id: n for n, group in enumerate(duplicates.groups, 1) for c in group.cases}
        issues = {
            "leak": self._among(c for leak in duplicates.leaks or () for c in leak.cases),
            "label_conflict": self.is_conflicted,
            "two_patients": spans(self.relations.copies, self._codes("patient_key")),
            "copy": np.array([id in copy_groups for id in self.ids]),
            "same_subject": self._among(
                case for pair in self.pairs if not pair.same_patient for case in pair.cases
            ),
            "wrong_label": self.verdicts.doubts > LIKELY_WRONG,
            **{kind: scores > 0 for kind, scores in self.flaws.items()},
        }
        names, flags = np.array(list(issues)), np.array(list(issues.values())).T
        columns: dict[str, Sequence[object]] = {
            "copy_group": [copy_groups.get(id) for id in self.ids],
            "label_doubt": _cells(self.doubts, self.is_labelled),
            "suggested_label": [join_labels(labels) for labels in self.verdicts.suggestions],
            "neighbours": ["|".join(self.ids[w[w >= 0]]) or None for w in self.verdicts.witnesses],
            "outlier": _cells(self.outlier_scores, self.has_vector),
            "issues": ["|".join(names[own]) or None for own in flags],
        }
        return Audit(
            cases=len(self.numbers),
            method=self.method.name,
            duplicates=duplicates,
            same_subject=self.pairs,
            wrong_labels=self._wrong_labels(),
            shortcuts=self._shortcuts(),
            suspects={kind: self._suspects(scores) for kind, scores in self.flaws.items()},
            unchecked=unchecked(self.relations, self.method, self.sides, self.sizes),
            table=CaseTable(self.store, self.numbers, columns),
        )

    @cached_property
    def labels(self) -> list[tuple[str, ...]]:
        parsed = [split_labels(cell) for cell in self.label_column.values]
        return [parsed[code] for code in self.label_column.codes[self.numbers]]

    @cached_property
    def is_conflicted(self) -> BoolArray:
        return spans(self.relations.same_images, self._codes("label")) & self.is_labelled

    @cached_property
    def verdicts(self) -> Verdicts:
        count, places = len(self.numbers), np.flatnonzero(self.is_labelled & self.has_vector)
        found = Verdicts(np.zeros(count), list(self.labels), np.full((count, WITNESSES), -1))
        if len(places):
            labels, groups = [self.labels[p] for p in places], self.relations.inseparable[places]
            own = label_verdicts(self.store, self.method, self.numbers[places], labels, groups)
            found.put(places, own)
        return found

    @cached_property
    def doubts(self) -> FloatArray:
        return np.asarray(self.verdicts.doubts + self.is_conflicted)

    @cached_property
    def outlier_scores(self) -> FloatArray:
        scores, groups = np.zeros(len(self.numbers)), self.relations.inseparable[self.has_vector]
        if len(np.unique(groups)) >= outliers.FEWEST:
            numbers = self.numbers[self.has_vector]
            scores[self.has_vector] = outlying(self.store, self.method, numbers, groups)
        return scores

    @cached_property
    def flaws(self) -> dict[str, FloatArray]:
        """For each check of single cases, their scores, with 0 for those that pass."""
        found = {"outlier": self.outlier_scores * (self.outlier_scores > quality.FAR)}
        is_picture = ~np.isin(self.numbers, self.store.cases.numbers([Kind.SUBJECT]))
        numbers, sizes = self.numbers[is_picture], self.sizes[is_picture]
        for kind, scores in picture_flaws(self.store, numbers, sizes).items():
            found[kind] = np.zeros(len(self.numbers))
            found[kind][is_picture] = scores
        return found

    @cached_property
    def pairs(self) -> list[Pair]:
        found = []
        for places, chance in zip(*self.relations.same_subjects(self.threshold), strict=True):
            sides = set(self.sides.at(self.numbers[places])) - {None} if self.sides else ()
            same_patient = not np.ptp(self.relations.people[places])
            found.append(Pair(self._cases(places), _rounded(chance), same_patient, sorted(sides)))
        return sorted(found, key=lambda pair: (pair.same_patient, -len(pair.splits)))

    def _wrong_labels(self) -> list[Doubt]:
        found, places = [], _above(self.doubts, LIKELY_WRONG)
        for place, case in zip(places, self._cases(places), strict=True):
            suggested, witnesses = self.verdicts.suggestions[place], self.verdicts.witnesses[place]
            doubt, neighbours = _rounded(self.doubts[place]), self._cases(witnesses[witnesses >= 0])
            found.append(Doubt(case, doubt, join_labels(suggested), neighbours))
        return found

    def _shortcuts(self) -> list[Shortcut]:
        places, cases = np.flatnonzero(self.is_labelled)[:SHORTCUT_SAMPLE], self.store.cases
        numbers, groups = self.numbers[places], self.relations.inseparable[places]
        labels, sizes = [self.labels[place] for place in places], self.sizes[places]
        columns = {name: cases.column(name).at(numbers) for name in cases.column_names()}
        of_size = {
            "image size": np.array([f"{width}×{height}" for width, height in sizes.tolist()]),
            "image width": sizes[:, 0].astype(str),
            "image height": sizes[:, 1].astype(str),
        }
        found = (
            find_shortcuts(columns, labels, groups) + find_shortcuts(of_size, labels, groups)[:1]
        )
        return sorted(found, key=lambda shortcut: -shortcut.strength)

    def _suspects(self, scores: FloatArray) -> list[Suspect]:
        places = _above(scores, 0)
        return list(map(Suspect, self._cases(places), map(_rounded, scores[places])))

    def _cases(self, places: IntArray) -> list[Case]:
        return [record.to_case(Case) for record in self.store.cases.numbered(self.numbers[places])]

    def _codes(self, column: str) -> IntArray:
        return np.asarray(self.store.cases.column(column).codes[self.numbers])

    def _among(self, cases: Iterable[Case]) -> BoolArray:
        ids = {case.id for case in cases}
        return np.array([id in ids for id in self.ids])


def _above(scores: FloatArray, least: float) -> IntArray:
    """The places of the scores above `least`, the highest first."""
    return np.argsort(-scores, stable=True)[: np.count_nonzero(scores > least)]


def _rounded(score: float) -> float:
    return round(float(score), 6)


def _cells(scores: FloatArray, applies: BoolArray) -> list[float | None]:
    return [_rounded(score) if own else None for score, own in zip(scores, applies, strict=True)]
