"""Rank a collection's cases by a saved topic."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.ranking.feedback import Likeness, Views, Weights
from likecase.ranking.neighbours import best_among
from likecase.ranking.topics import MOST_EXAMPLES, members_first
from likecase.searching.index import Candidates, Index
from likecase.searching.queries import Query
from likecase.searching.request import Judged, Request
from likecase.searching.scoring import WIDER, Scoring
from likecase.searching.topics.model import Examples, TopicModel
from likecase.store.topics import StoredTopic


def examples_of(name: str, topics: Mapping[str, StoredTopic], judged: Judged) -> Examples:
    """A saved topic's examples by their numbers, with this search's judgements among them."""
    topic = topics[name]
    return Examples(
        members=np.setdiff1d([*topic.members, *judged.liked], judged.unliked).astype(int),
        negatives=np.array([*topic.negatives, *judged.unliked], int),
        rivals=[other.members for other in topics.values() if other is not topic],
    )


class LearnedTopic:
    """A topic that has been learnt among the cases of an index."""

    def __init__(self, index: Index, held: Sequence[Index], examples: Examples) -> None:
        """It may use the features of any of the `held` indexes. `examples` are cases' numbers."""
        self._index = index
        self._liked, self._unliked = index.mask(examples.members), index.mask(examples.negatives)
        groups = (examples.members, examples.negatives, *examples.rivals)
        self.training = index.training_sample(*groups, most=MOST_EXAMPLES)
        members, negatives, *rivals = map(self.training.places, groups)
        usable = _usable(index, held)
        self._model = TopicModel(
            [one.embeddings_of(self.training) for one in usable],
            Examples(members, negatives, rivals),
            self.training.patients,
        )
        self.indexes = [usable[place] for place in self._model.chosen]
        """Those whose features it has chosen."""
        self.scores = lru_cache(1)(self._scores)

    @property
    def weights(self) -> Weights:
        """The share of each view that it uses."""
        return self._model.weights

    @cached_property
    def all_scores(self) -> FloatArray:
        """Every case's score, by number. They are rough in a large collection."""
        return self._index.scan(self._scores)

    def is_member(self, numbers: IntArray, scores: FloatArray) -> BoolArray:
        """Which of these cases, with these scores, belong to the topic."""
        is_likely = ~self._unliked[numbers] & (scores >= self._model.threshold)
        return np.asarray(self._liked[numbers] | is_likely)

    def views(self, candidates: Candidates) -> Views:
        """The candidates under all the features that it has chosen."""
        views: dict[str, FloatArray] = {}
        for index in self.indexes:
            views |= index.embeddings_of(candidates).views
        return views

    def _scores(self, candidates: Candidates) -> FloatArray:
        embeddings = [index.embeddings_of(candidates) for index in self.indexes]
        liked, unliked = self._liked[candidates.numbers], self._unliked[candidates.numbers]
        return self._model.scores(embeddings, liked, unliked)


class TopicScoring(Scoring):
    """By a topic. With a query, its members come first, and likeness to the query orders both."""

    puts_copies_first = False

    def __init__(self, request: Request, query: Query, topic: LearnedTopic) -> None:
        self._request, self._topic = request, topic
        self._likeness: Likeness | None = None
        if request.query:
            views: dict[str, FloatArray] = {}
            for index in topic.indexes:
                if index is request.index:
                    views |= request.query.embeddings.views
                else:
                    views |= index.described(query)[1].views
            self._likeness = Likeness(topic.views(topic.training), views, topic.weights)

    def scores(self, candidates: Candidates) -> FloatArray:
        topic, numbers = self._topic, candidates.numbers
        if not self._likeness:
            return topic.scores(candidates)
        scores = topic.all_scores[numbers] if candidates.is_rough else topic.scores(candidates)
        is_member = topic.is_member(numbers, scores)
        return members_first(is_member, self._likeness, topic.views(candidates))

    def shortlist(self, count: int) -> list[IntArray]:
        # Read here first, or the scan's threads would each compute it.
        request, topic_scores = self._request, self._topic.all_scores
        if not self._likeness:
            return [best_among(topic_scores, request.eligible, count)]
        return [best_among(request.index.scan(self.scores), request.eligible, WIDER * count)]


def _usable(index: Index, held: Sequence[Index]) -> list[Index]:
    """Features that some cases lack cannot rank them, and the same vectors would count twice."""
    distinct: dict[object, Index] = {}
    for other in held:
        if other.is_aligned_with(index):
            distinct.setdefault((other.method.features_key, other.method.encoding), other)
    return list(distinct.values()) or [index]
