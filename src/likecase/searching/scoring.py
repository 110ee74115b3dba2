"""What the ranker needs of a way to score cases, and the plain way: by appearance."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from likecase.arrays import FloatArray, IntArray
from likecase.ranking.learned import Gap
from likecase.results.hits import Routing
from likecase.searching.index import Candidates
from likecase.searching.request import Request

WIDER = 8
"""How many times more cases are shortlisted, where more than appearance will score them."""


class LikelyLabel(NamedTuple):
    label: str
    probability: float | None
    """None if too few patients have the label."""
    patients: int


class Scoring(ABC):
    """One way to score the cases for one request."""

    puts_copies_first = True
    """False for a scoring that is not about likeness to the query."""
    is_slow = False
    """Whether it would take too long on every case of a large collection."""
    likely: Sequence[LikelyLabel] | None = None
    """The query's likeliest labels, if it has predicted them."""
    gap: Gap | None = None
    """Why those labels are not to be trusted, if they are not."""
    routing: Routing | None = None

    def keep_findings_of(self, other: "Scoring") -> None:
        """Take over what a scoring that this one builds on has found out about the query."""
        self.likely, self.gap, self.routing = other.likely, other.gap, other.routing

    @abstractmethod
    def scores(self, candidates: Candidates) -> FloatArray:
        """One score for each candidate. Higher is better."""

    @abstractmethod
    def shortlist(self, count: int) -> list[IntArray]:
        """Where the cases are too many to score exactly: groups that hold the `count` best."""


class PlainScoring(Scoring):
    """By appearance alone, with the method's reranking if it has one."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.is_slow = request.index.method.ranking.reranker is not None

    def scores(self, candidates: Candidates) -> FloatArray:
        request = self._request
        plain, eligible = request.plain(candidates), request.eligible[candidates.numbers]
        return request.index.method.reranked(plain, candidates.embeddings.vectors, eligible)

    def shortlist(self, count: int) -> list[IntArray]:
        return [self._request.nearest(WIDER * count if self.is_slow else count)]
