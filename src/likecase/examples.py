"""Learn a topic from its examples, under any methods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.ranking.feedback import Views, rows
from likecase.ranking.svm import Svm
from likecase.ranking.topics import Topic, two_steps
from likecase.space import Space

NONE = np.zeros(0, int)


@dataclass(frozen=True)
class Examples:
    """Places among the cases."""

    members: IntArray
    strangers: IntArray
    rivals: Sequence[IntArray] = ()
    """The members of each other topic."""


class LearntTopic:
    """Over one method that has its own way, that way; else over the views that serve it best."""

    def __init__(self, spaces: Sequence[Space], examples: Examples, patients: IntArray) -> None:
        self._spaces, members = spaces, examples.members
        self.views = {name: view for space in spaces for name, view in space.views.items()}
        trust = {name: space.method.trust for space in spaces for name in space.views}

        def general(strangers: IntArray) -> Topic:
            return Topic(self.views, members, strangers, patients=patients, prior=trust)

        first, alone = spaces[0], general(examples.strangers)
        is_svm = len(spaces) == 1 and first.method.topics_by_svm
        # Another topic speaks against this one, unless it is a part of it, as lung CT is of CT.
        rivals = [np.setdiff1d(rival, members) for rival in examples.rivals]
        rivals = [
            rival
            for rival in rivals
            if len(rival) and (is_svm or not alone.holds(rows(self.views, rival[:64])))
        ]
        strangers = np.concatenate([examples.strangers, *rivals])
        topic = general(strangers) if rivals else alone
        self.weights: Mapping[str, float] = topic.weights
        self._threshold = topic.threshold
        if is_svm:
            self.scores, self._threshold = Svm(first.vectors, members, strangers)(first.vectors), 0
        elif len(spaces) == 1 and hasattr(first.scorer, "feedback"):
            self.scores = first.refined(None, None, members, strangers)
            self._threshold = float(self.scores[members].min()) / 2
        else:
            # The examples themselves are known, and need no guess.
            known = np.zeros(len(patients))
            known[examples.strangers], known[members] = -1, 1
            self.scores = (topic(self.views) + 2 * known) / 3
            self._threshold /= 3
        self._examples = examples

    @property
    def spaces(self) -> list[Space]:
        """Those whose views it chose."""
        return [space for space in self._spaces if self.weights.keys() & space.views.keys()]

    def like(self, query: Views) -> FloatArray:
        """The paper's two steps: members first, and each part by likeness to a query."""
        members: BoolArray = self.scores >= self._threshold
        members[self._examples.strangers], members[self._examples.members] = False, True
        return two_steps(members, self.views, query, self.weights)
