"""Score cases by what labels teach: the chance of a shared label, or a route down a hierarchy."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray, Memory
from likecase.cases.labels import split_labels
from likecase.ranking.classifier import MOST_LABELS
from likecase.ranking.label_matrix import LabelMatrix
from likecase.ranking.label_prediction import FEWEST_PATIENTS
from likecase.ranking.learned import LabelRanker, OtherCases
from likecase.ranking.neighbours import best
from likecase.ranking.routing import Router
from likecase.ranking.sampling import FEWEST_CASES
from likecase.results.hits import Routing, Turn
from likecase.searching.index import Candidates, Index
from likecase.searching.request import Request
from likecase.searching.scoring import WIDER, LikelyLabel, Scoring
from likecase.store.columns import Column

LIKELY = 0.02
"""The least probability with which a label is part of a differential."""

MOST_LIKELY = 8

LOST_BY_A_MISS = 0.5
"""How much of the evidence a proposed box loses if it misses. The rest is in what surrounds it."""

MOST_LABELLED = 32_000
"""How many labelled cases of a large collection are learnt from, besides those of rare labels."""


class PatientCounter:
    """Counts patients among all of an index's cases, where labels were learnt from a sample."""

    def __init__(self, index: Index) -> None:
        self._index = index

    def __call__(self, cases: BoolArray, request: Request) -> int:
        """How many patients these cases have, without those related to the query."""
        codes = self._patients[cases & self._index.has & ~self._index.mask(request.related)]
        # A case without an id counts as a patient of its own.
        return len(np.unique(codes[codes > 0])) + int(np.count_nonzero(codes == 0))

    @cached_property
    def _patients(self) -> IntArray:
        return self._index.store.cases.column("patient_key").codes


class LabelModel:
    """What an index's cases teach about one column of labels."""

    def __init__(self, index: Index, labels: Column, memory: Memory | None = None) -> None:
        self.labels = labels
        self.training = training = _training_cases(index, [labels])
        self.count_patients = _counter(index, training, [labels])
        cells = labels.at(training.numbers)
        self.ranker = LabelRanker(
            training.embeddings.points,
            cells,
            training.patients,
            index.method.ranking.label_metric,
            memory,
        )


class RouteModel:
    """What an index's cases teach about a hierarchy of columns, the broadest first."""

    def __init__(
        self, index: Index, levels: Mapping[str, Column], memories: Sequence[Memory]
    ) -> None:
        self.names, self.columns = list(levels), list(levels.values())
        self.training = training = _training_cases(index, self.columns)
        self.count_patients = _counter(index, training, self.columns)
        cells = [column.at(training.numbers) for column in self.columns]
        self.router = Router(training.embeddings.points, cells, training.patients, memories)


class LabelScoring(Scoring):
    """By the chance of sharing a label with the query, or by appearance if that cannot be told."""

    is_slow = True
    likely: Sequence[LikelyLabel]

    def __init__(self, request: Request, model: LabelModel) -> None:
        assert request.query
        self._request, self._model = request, model
        self._point = request.query.embeddings.points[0]
        self._excluded = model.training.holds(request.related)
        self.probabilities = model.ranker.probabilities(self._point, self._excluded)
        """The query's, for each of the ranker's labels."""
        if request.proposal:
            doubt = LOST_BY_A_MISS * (1 - request.proposal.chance)
            self.probabilities = (1 - doubt) * self.probabilities + doubt * self._label_shares()
        self.gap = model.ranker.gap(self._point, self.probabilities, self._excluded)
        codes = best(self.probabilities, MOST_LIKELY)
        is_likely = self.probabilities[codes] >= LIKELY
        is_likely[0] = self.probabilities[codes[0]] > 0
        self.likely = [self._likely_label(code) for code in codes[is_likely].tolist()]

    def scores(self, candidates: Candidates) -> FloatArray:
        request, model = self._request, self._model
        plain = request.plain(candidates)
        # What lesions teach says nothing of a whole picture.
        if self.gap or request.is_compared_whole:
            return plain
        others = _other_cases(request, candidates, model.training, [model.labels])
        return model.ranker.scores(self._point, self.probabilities, plain, self._excluded, others)

    def shortlist(self, count: int) -> list[IntArray]:
        request = self._request
        found = [request.nearest(WIDER * count)]
        with_both = request.eligible
        for likely in self.likely[:2]:
            with_label = request.eligible & self._model.labels.having(likely.label)
            found.append(request.nearest(count, with_label))
            with_both = with_both & with_label
        if len(found) > 2 and with_both.any():
            found.append(request.nearest(count, with_both))
        return found

    def _label_shares(self) -> FloatArray:
        """The share of the labelled training cases that has each of the ranker's labels."""
        model = self._model
        cells = model.labels.at(model.training.numbers[~self._excluded]).tolist()
        counts = Counter(label for cell in cells for label in split_labels(cell))
        labelled = max(sum(map(bool, cells)), 1)
        return np.array([counts[name] / labelled for name in model.ranker.names])

    def _likely_label(self, code: int) -> LikelyLabel:
        model, label = self._model, self._model.ranker.names[code]
        if model.count_patients:
            patients = model.count_patients(model.labels.having(label), self._request)
        else:
            patients = int(model.ranker.patient_counts(self._excluded)[code])
        probability = round(float(self.probabilities[code]), 4)
        stated = probability if patients >= FEWEST_PATIENTS else None
        return LikelyLabel(label, stated, patients)


class RouteScoring(Scoring):
    """By how much of the query's route a case shares, and then by appearance."""

    is_slow = True

    def __init__(self, request: Request, model: RouteModel) -> None:
        assert request.query
        self._request, self._model = request, model
        self._excluded = model.training.holds(request.related)
        self._route = route = model.router(request.query.embeddings.points[0], self._excluded)
        turns, taken = self._turns(), len(route.steps)
        self.routing = Routing(
            steps=turns[:taken],
            declined=turns[taken] if route.declined else None,
            unmatched=model.names[taken] if route.fits_none else None,
        )

    def scores(self, candidates: Candidates) -> FloatArray:
        request, model = self._request, self._model
        others = _other_cases(request, candidates, model.training, model.columns)
        return model.router.scores(self._route, request.plain(candidates), self._excluded, others)

    def shortlist(self, count: int) -> list[IntArray]:
        request = self._request
        on_route, found = request.eligible, [request.nearest(WIDER * count)]
        for column, step in zip(self._model.columns, self._route.steps, strict=False):
            on_route = on_route & column.having(step.label)
            found.append(request.nearest(count, on_route))
        return found

    def _turns(self) -> list[Turn]:
        """The route's steps, and then the one that it declined."""
        model, route = self._model, self._route
        guesses = [*route.steps, route.declined] if route.declined else route.steps
        turns, on_route = [], self._request.index.has
        for level, column, step in zip(model.names, model.columns, guesses, strict=False):
            patients = step.patients
            if model.count_patients:
                on_route = on_route & column.having(step.label)
                patients = model.count_patients(on_route, self._request)
            turns.append(Turn(level, step.label, round(step.confidence, 4), patients))
        return turns


def _training_cases(index: Index, columns: Sequence[Column]) -> Candidates:
    """All the cases, or in a large collection a sample with every label of each column."""
    labelled = [np.flatnonzero(index.has & (column.codes > 0)) for column in columns]
    rare = [_with_rare_labels(index, *one) for one in zip(columns, labelled, strict=True)]
    return index.training_sample(*labelled, *rare, most=MOST_LABELLED)


def _with_rare_labels(index: Index, column: Column, labelled: IntArray) -> IntArray:
    """Some cases of each label of which a random sample of the `labelled` would have too few."""
    found = [labelled[:0]]
    if len(labelled) > MOST_LABELLED:
        labels = LabelMatrix.parse(column.values)[column.codes[labelled]]
        counts = labels.counts()
        is_rare = (counts > 0) & (counts * MOST_LABELLED < FEWEST_CASES * len(labelled))
        learnt = best(counts.astype(float), MOST_LABELS)
        for code in learnt[is_rare[learnt]].tolist():
            found.append(index.store.cases.ordered(labelled[labels.having(code)], FEWEST_CASES)[0])
    return np.concatenate(found)


def _counter(
    index: Index, training: Candidates, columns: Sequence[Column]
) -> PatientCounter | None:
    """None if every labelled case is a training case, so that the learner's counts are true."""
    left_out = index.has & ~index.mask(training.numbers)
    is_sample = any(column.codes[left_out].any() for column in columns)
    return PatientCounter(index) if is_sample else None


def _other_cases(
    request: Request, candidates: Candidates, training: Candidates, columns: Sequence[Column]
) -> OtherCases | None:
    """The candidates with the labels that may count. None if they are the training cases."""
    if candidates is training:
        return None
    cells = [column.at(candidates.numbers) for column in columns]
    for column in cells:
        column[candidates.holds(request.related)] = None
    return OtherCases(candidates.embeddings.points, cells)
