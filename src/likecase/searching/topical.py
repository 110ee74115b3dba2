"""A topic, learnt from its examples among a collection's cases."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.ranking.feedback import Views
from likecase.ranking.topics import MOST_EXAMPLES
from likecase.searching.index import Candidates, Index
from likecase.searching.topic_learning import Examples, LearntTopic


class Topical:
    def __init__(self, index: Index, indexes: Sequence[Index], examples: Examples) -> None:
        """It ranks the cases of `index` by features among `indexes`. `examples` are numbers."""
        self._index = index
        self._given = index.mask(examples.members), index.mask(examples.negatives)
        groups = (examples.members, examples.negatives, *examples.rivals)
        self.known = known = index.training_sample(*groups, most=MOST_EXAMPLES)
        members, negatives, *rivals = map(known.places, groups)
        self.learnt = LearntTopic(
            [one.space(known) for one in indexes],
            Examples(members, negatives, rivals),
            known.patients,
        )
        self.indexes = [indexes[place] for place in self.learnt.chosen]
        self.scores = lru_cache(1)(self._scores)

    @cached_property
    def everywhere(self) -> FloatArray:
        return self._index.scan(self._scores)

    def members(self, numbers: IntArray, scores: FloatArray) -> BoolArray:
        liked, unliked = (given[numbers] for given in self._given)
        return np.asarray(liked | (~unliked & (scores >= self.learnt.threshold)))

    def views(self, pool: Candidates) -> Views:
        return {name: view for one in self.indexes for name, view in one.space(pool).views.items()}

    def _scores(self, pool: Candidates) -> FloatArray:
        spaces = [one.space(pool) for one in self.indexes]
        return self.learnt.of(spaces, *(given[pool.numbers] for given in self._given))
