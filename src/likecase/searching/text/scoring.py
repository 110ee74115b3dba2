"""Score cases by words together with another scoring, such as likeness to an image."""

from functools import cached_property

import numpy as np

from likecase.arrays import FloatArray, IntArray
from likecase.ranking.neighbours import best_among
from likecase.ranking.smoothing import standardised
from likecase.searching.index import Candidates
from likecase.searching.request import Request
from likecase.searching.scoring import WIDER, Scoring
from likecase.searching.text.scores import DEVIATION


class WordScoring(Scoring):
    """The words' score, plus the other scoring's in standard deviations.

    A case that mentions the words thus comes before one that only looks alike, and among those
    that do, the look decides.
    """

    puts_copies_first = False

    def __init__(self, request: Request, words: FloatArray, other: Scoring | None) -> None:
        """`words` has a score for each case number."""
        self._request, self._words, self._other = request, words, other
        if other:
            self.keep_findings_of(other)
            self.is_slow = other.is_slow

    def scores(self, candidates: Candidates) -> FloatArray:
        words = self._words[candidates.numbers]
        if not self._other:
            return words
        is_sample = candidates is self._sample
        others = self._of_sample if is_sample else self._other.scores(candidates)
        return words + DEVIATION * standardised(others, self._of_sample)

    def shortlist(self, count: int) -> list[IntArray]:
        request = self._request
        found = [best_among(self._words, request.eligible, WIDER * count)]
        if request.query and len(found[0]):
            # Thousands may mention the words about as well as the best does.
            is_close = self._words >= self._words[found[0][0]] - 3 * DEVIATION
            found.append(request.nearest(WIDER * count, request.eligible & is_close))
        return found + (self._other.shortlist(count) if self._other else [])

    @cached_property
    def _sample(self) -> Candidates:
        return self._request.index.training_sample([])

    @cached_property
    def _of_sample(self) -> FloatArray:
        assert self._other
        return np.asarray(self._other.scores(self._sample))
