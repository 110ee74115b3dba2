"""Score cases by a user's likes and unlikes, or by what judging them would teach."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from likecase.arrays import FloatArray, IntArray
from likecase.pipeline.embeddings import Embeddings
from likecase.ranking.feedback import MOST_DOUBTFUL, Relevance, Views
from likecase.ranking.neighbours import best_among
from likecase.searching.index import Candidates
from likecase.searching.request import Request
from likecase.searching.scoring import Scoring
from likecase.searching.topics.scoring import LearnedTopic

ScoreFunction = Callable[[Candidates], FloatArray]

SPARE = 3
"""How many times more cases are taken than are asked for, since the patient rules drop some."""


class FeedbackScoring(Scoring):
    """Another scoring, the `prior`, corrected by the judgements. Without one, by them alone."""

    def __init__(self, request: Request, prior: Scoring | None) -> None:
        self._request, self._prior = request, prior
        self._training = _training_cases(request)
        self._corrected = _Corrected(request, self._training, prior.scores if prior else None)
        if prior:
            self.keep_findings_of(prior)

    def scores(self, candidates: Candidates) -> FloatArray:
        return self._corrected(candidates)

    def shortlist(self, count: int) -> list[IntArray]:
        found = [best_among(self._all_scores, self._request.eligible, SPARE * count)]
        if self._prior and self._prior.is_slow:
            found += self._prior.shortlist(count)
        return found

    @cached_property
    def _all_scores(self) -> FloatArray:
        """Every case's rough score. Appearance stands in for a prior that is slow."""
        request = self._request
        if self._prior and self._prior.is_slow:
            return request.index.scan(_Corrected(request, self._training, request.plain))
        return request.index.scan(self._corrected)


class SuggestionScoring(Scoring):
    """Puts first the cases whose judgement would teach the most."""

    puts_copies_first = False

    def __init__(
        self, request: Request, prior: Scoring | None, topic: LearnedTopic | None, count: int
    ) -> None:
        """`count` cases are asked for. With a `topic`, they are compared by its features."""
        self._request, self._prior, self._topic, self._count = request, prior, topic, count
        training = _training_cases(request)
        liked, unliked = map(training.places, request.judged.groups)
        weights = topic.weights if topic else None
        query = request.query.embeddings.views if request.query and not topic else None
        self._relevance = Relevance(
            self._prior_scores(training), self._views(training), liked, unliked, weights, query
        )
        if prior:
            self.keep_findings_of(prior)

    def scores(self, candidates: Candidates) -> FloatArray:
        eligible = self._request.eligible[candidates.numbers]
        places = self._relevance.informative(
            self._prior_scores(candidates), self._views(candidates), eligible, SPARE * self._count
        )
        found = np.zeros(len(eligible))
        found[places] = np.linspace(1, 0, len(places), endpoint=False)
        return found

    def shortlist(self, count: int) -> list[IntArray]:
        request = self._request
        doubts = request.index.scan(self._doubt)
        found = [best_among(doubts, request.eligible, 2 * max(MOST_DOUBTFUL, count))]
        return found + (self._prior.shortlist(count) if self._prior else [])

    def _doubt(self, candidates: Candidates) -> FloatArray:
        # The prior may be slow, so the scan leaves it out. Its own shortlist makes up for that.
        return -abs(self._relevance(None, self._views(candidates)) - 0.5)

    def _prior_scores(self, candidates: Candidates) -> FloatArray | None:
        return self._prior.scores(candidates) if self._prior else None

    def _views(self, candidates: Candidates) -> Views:
        return self._topic.views(candidates) if self._topic else candidates.embeddings.views


class _Corrected:
    """A score function after the request's judgements."""

    def __init__(self, request: Request, training: Candidates, prior: ScoreFunction | None) -> None:
        # In an exact index the training cases are also the candidates, and are scored only once.
        self._prior = lru_cache(1)(prior) if prior else None
        query = request.query.embeddings if request.query else None
        liked, unliked = map(training.places, request.judged.groups)
        cases, scores = training.embeddings, self._scores(training)
        if files := request.files:
            places = len(training.numbers) + np.arange(len(files.is_liked))
            liked = np.concatenate([liked, places[files.is_liked]])
            unliked = np.concatenate([unliked, places[~files.is_liked]])
            cases = Embeddings.joined([cases, files.embeddings])
            # Not every prior can score an image from outside, and a judgement says far more.
            scores = None if scores is None else np.pad(scores, (0, len(places)), "median")
        self._feedback = cases.feedback(query, scores, liked, unliked)

    def __call__(self, candidates: Candidates) -> FloatArray:
        return self._feedback(candidates.embeddings, self._scores(candidates))

    def _scores(self, candidates: Candidates) -> FloatArray | None:
        return self._prior(candidates) if self._prior else None


def _training_cases(request: Request) -> Candidates:
    """All the cases, or in a large collection a sample that has the judged ones."""
    # The nearest set the scale of the plain scores, as they would among all cases.
    nearest = [request.nearest(8)] if request.query else []
    return request.index.training_sample(*request.judged.groups, *nearest)
