"""The third stage of a method: what a ranking is."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar, Protocol, runtime_checkable

from likecase.arrays import FloatArray, IntArray

Scorer = Callable[[FloatArray], FloatArray]
"""Queries' vectors → scores, queries × cases. Higher is more similar, and 1 is the most."""

RankingFunction = Callable[[FloatArray], Scorer]
"""The cases' vectors → their scorer."""

Reranker = Callable[[FloatArray, FloatArray], FloatArray]
"""The candidates' scores and vectors → their new scores."""

Metric = Callable[[FloatArray, IntArray], FloatArray]
"""Labelled points → a matrix that maps points to where distance agrees with the labels."""

TopicClassifier = Callable[[FloatArray, IntArray, IntArray], Callable[[FloatArray], FloatArray]]
"""Vectors, and the places of members and of non-members → a score that is above 0 for members."""


class Distance(Enum):
    """What a quantised index can find the nearest vectors by."""

    COSINE = auto()
    EUCLIDEAN = auto()


@runtime_checkable
class Ranking(Protocol):
    """Scores cases by their vectors. Subclass it as a frozen dataclass, to get these defaults."""

    distance: ClassVar[Distance | None] = None
    """The distance that its scores follow. With none, all vectors are always held in memory."""

    @abstractmethod
    def __call__(self, vectors: FloatArray) -> Scorer:
        """Prepare to score queries against these cases."""

    @property
    def reranker(self) -> Reranker | None:
        """A second pass over the candidates of each plain search."""
        return None

    @property
    def label_metric(self) -> Metric | None:
        """What a learned search ranks by, in place of the labels' probabilities."""
        return None

    @property
    def topic_classifier(self) -> TopicClassifier | None:
        """What learns a topic over this method alone, in place of the usual learner."""
        return None


@runtime_checkable
class FeedbackScorer(Protocol):
    """A scorer that has its own relevance feedback, as GIFT's has."""

    def feedback(self, examples: FloatArray, relevance: FloatArray) -> FloatArray:
        """Each case's score for one query made of examples with relevance from −1 to 1."""


@dataclass(frozen=True)
class FunctionRanking(Ranking):
    """A plain function from the cases' vectors to their scorer, as a ranking."""

    function: RankingFunction

    def __call__(self, vectors: FloatArray) -> Scorer:
        return self.function(vectors)


def as_ranking(given: RankingFunction) -> Ranking:
    return given if isinstance(given, Ranking) else FunctionRanking(given)
