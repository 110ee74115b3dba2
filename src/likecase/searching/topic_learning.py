"""Learn a topic from its examples, under any methods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray
from likecase.pipeline.embeddings import Embeddings
from likecase.ranking.feedback import Views, rows
from likecase.ranking.topics import Topic

NONE = np.zeros(0, int)
SPARE = 0.01
"""The ends of the scale that are kept for the examples."""


@dataclass(frozen=True)
class Examples:
    members: IntArray
    negatives: IntArray
    rivals: Sequence[IntArray] = ()
    """The members of each other topic."""


class LearntTopic:
    """Over one method that has its own way, that way; else over the views that serve it best."""

    def __init__(
        self, spaces: Sequence[Embeddings], examples: Examples, patients: IntArray
    ) -> None:
        """`examples` are places in the spaces."""
        views, members = _views(spaces), examples.members
        trust = {
            name: space.method.encoding.topic_prior for space in spaces for name in space.views
        }

        general = partial(Topic, views, members, patients=patients, prior=trust)
        first, alone = spaces[0], general(examples.negatives)
        classifier = first.method.ranking.topic_classifier if len(spaces) == 1 else None
        is_svm = classifier is not None
        # Another topic speaks against this one, softly if it may be a part, as lung CT is of CT.
        negatives, doubtful = examples.negatives, NONE
        for rival in (np.setdiff1d(rival, members) for rival in examples.rivals):
            if len(rival) and not is_svm and alone.holds(rows(views, rival[:64])):
                doubtful = np.concatenate([doubtful, rival[: len(members)]])
            else:
                negatives = np.concatenate([negatives, rival])
        against, self._topic = np.concatenate([negatives, doubtful]), alone
        if len(against) > len(examples.negatives):
            self._topic = general(against, doubtful=np.setdiff1d(doubtful, negatives))
        self.weights: Mapping[str, float] = self._topic.weights
        self.chosen = [n for n, space in enumerate(spaces) if self.weights.keys() & space.views]
        """The places of the spaces whose views it uses."""
        self.threshold = 0.0 if is_svm else self._topic.threshold * (1 - 2 * SPARE)
        """The score from which a case counts as a member."""
        self._svm = classifier(first.vectors, members, negatives) if classifier else None
        self._own: FloatArray | None = None
        if len(spaces) == 1 and first.has_own_feedback:
            self._own = first.feedback(None, None, members, negatives)(first, None)
            self.threshold = float(self._own[members].min()) / 2

    def of(self, spaces: Sequence[Embeddings], members: Array, negatives: Array) -> FloatArray:
        """The scores of any cases, in the chosen spaces, given which of them are examples."""
        if self._svm:
            return self._svm(spaces[0].vectors)
        if self._own is not None:  # Such a ranking has all cases at hand.
            return self._own
        # The examples themselves are known, and need no guess.
        known = np.zeros(len(spaces[0].sizes))
        known[negatives], known[members] = -1, 1
        scores = self._topic(_views(spaces))
        return np.where(known, (1 - SPARE) * known + SPARE * scores, (1 - 2 * SPARE) * scores)


def _views(spaces: Sequence[Embeddings]) -> Views:
    return {name: view for space in spaces for name, view in space.views.items()}
