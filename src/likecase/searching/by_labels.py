"""Score cases by what labels teach: the chance of a shared label, or a route down a hierarchy."""

from collections.abc import Mapping, Sequence

import numpy as np

from likecase.arrays import FloatArray, IntArray
from likecase.ranking.label_prediction import FEWEST_PATIENTS
from likecase.ranking.learned import LabelRanker, OtherCases
from likecase.ranking.neighbours import best
from likecase.ranking.routing import Router
from likecase.results.hits import Routing, Turn
from likecase.searching.index import Candidates, Index
from likecase.searching.request import Request
from likecase.searching.scoring import WIDER, LikelyLabel, Scoring
from likecase.store.columns import Column

LIKELY = 0.02
"""The least probability with which a label is part of a differential."""

MOST_LIKELY = 8


class LabelModel:
    """What an index's cases teach about one column of labels."""

    def __init__(self, index: Index, labels: Column) -> None:
        self.labels = labels
        self.training = training = _training_cases(index, [labels])
        cells = labels.at(training.numbers)
        self.ranker = LabelRanker(
            training.embeddings.points, cells, training.patients, index.method.ranking.label_metric
        )


class RouteModel:
    """What an index's cases teach about a hierarchy of columns, the broadest first."""

    def __init__(self, index: Index, levels: Mapping[str, Column]) -> None:
        self.names, self.columns = list(levels), list(levels.values())
        self.training = training = _training_cases(index, self.columns)
        cells = [column.at(training.numbers) for column in self.columns]
        self.router = Router(training.embeddings.points, cells, training.patients)


class LabelScoring(Scoring):
    """By the chance of sharing a label with the query."""

    is_slow = True
    likely: Sequence[LikelyLabel]

    def __init__(self, request: Request, model: LabelModel) -> None:
        assert request.query
        self._request, self._model = request, model
        self._point = request.query.embeddings.points[0]
        self._excluded = model.training.holds(request.related)
        self.probabilities = model.ranker.probabilities(self._point, self._excluded)
        """The query's, for each of the ranker's labels."""
        codes = best(self.probabilities, MOST_LIKELY)
        is_likely = self.probabilities[codes] >= LIKELY
        is_likely[0] = self.probabilities[codes[0]] > 0
        self.likely = [self._likely_label(code) for code in codes[is_likely].tolist()]

    def scores(self, candidates: Candidates) -> FloatArray:
        request, model = self._request, self._model
        if request.is_compared_whole:  # What lesions teach says nothing of a whole picture.
            return request.plain(candidates)
        others = _other_cases(request, candidates, model.training, [model.labels])
        plain = request.plain(candidates)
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

    def _likely_label(self, code: int) -> LikelyLabel:
        ranker = self._model.ranker
        patients = ranker.patients_with(code, self._excluded)
        probability = round(float(self.probabilities[code]), 4)
        stated = probability if patients >= FEWEST_PATIENTS else None
        return LikelyLabel(ranker.names[code], stated, patients)


class RouteScoring(Scoring):
    """By how much of the query's route a case shares, and then by appearance."""

    is_slow = True

    def __init__(self, request: Request, model: RouteModel) -> None:
        assert request.query
        self._request, self._model = request, model
        self._excluded = model.training.holds(request.related)
        self._route = route = model.router(request.query.embeddings.points[0], self._excluded)
        guesses = [*route.steps, *filter(None, [route.declined])]
        turns = [
            Turn(level, step.label, round(step.confidence, 4), step.patients)
            for level, step in zip(model.names, guesses, strict=False)
        ]
        self.routing = Routing(turns[: len(route.steps)], turns[-1] if route.declined else None)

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


def _training_cases(index: Index, columns: Sequence[Column]) -> Candidates:
    """All the cases, or in a large collection a sample with many that have a value in each."""
    with_values = (np.flatnonzero(column.codes) for column in columns)
    return index.training_sample(*with_values)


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
