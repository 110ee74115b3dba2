"""Learn a topic from its examples, under one method or several."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray
from likecase.pipeline.embeddings import Embeddings
from likecase.ranking.feedback import Views, Weights, rows
from likecase.ranking.topics import TopicRegression

NO_CASES = np.zeros(0, int)

RESERVED = 0.01
"""How much of each end of the scale is kept for the examples themselves."""

RIVALS_TRIED = 64
"""How many of another topic's examples show whether it is a part of this one."""


@dataclass(frozen=True)
class Examples:
    members: IntArray
    negatives: IntArray
    rivals: Sequence[IntArray] = ()
    """The members of each other topic."""


class TopicModel:
    """A regression over the views that serve a topic best.

    Under a single method whose ranking has its own classifier or feedback, that is used instead.
    """

    def __init__(
        self, embeddings: Sequence[Embeddings], examples: Examples, patients: IntArray
    ) -> None:
        """`embeddings` are the same cases under each method, and `examples` places among them."""
        first, members = embeddings[0], examples.members
        is_single = len(embeddings) == 1
        classifier = first.method.ranking.topic_classifier if is_single else None
        views = _views(embeddings)
        prior = {view: one.method.encoding.topic_prior for one in embeddings for view in one.views}
        regression = partial(TopicRegression, views, members, patients=patients, prior=prior)

        self._regression = regression(examples.negatives)
        negatives, doubtful = _with_rivals(
            examples, views, None if classifier else self._regression
        )
        if len(negatives) + len(doubtful) > len(examples.negatives):
            against = np.concatenate([negatives, doubtful])
            self._regression = regression(against, doubtful=np.setdiff1d(doubtful, negatives))

        self.weights: Weights = self._regression.weights
        """The share of each view that it uses."""
        self.chosen = [n for n, one in enumerate(embeddings) if self.weights.keys() & one.views]
        """The places of the embeddings that those views belong to."""
        self.threshold = 0.0 if classifier else self._regression.threshold * (1 - 2 * RESERVED)
        """The score from which a case counts as a member."""
        self._classifier = classifier(first.vectors, members, negatives) if classifier else None
        self._feedback_scores: FloatArray | None = None
        if is_single and first.has_own_feedback:
            self._feedback_scores = first.feedback(None, None, members, negatives)(first, None)
            self.threshold = float(self._feedback_scores[members].min()) / 2

    def scores(
        self, embeddings: Sequence[Embeddings], members: Array, negatives: Array
    ) -> FloatArray:
        """The scores of any cases under the chosen methods, given which of them are examples."""
        if self._classifier:
            return self._classifier(embeddings[0].vectors)
        if self._feedback_scores is not None:  # Such a ranking has all cases at hand.
            return self._feedback_scores
        # The examples themselves are known, and need no guess.
        known = np.zeros(len(embeddings[0].sizes))
        known[negatives], known[members] = -1, 1
        guessed = self._regression(_views(embeddings))
        of_examples = (1 - RESERVED) * known + RESERVED * guessed
        return np.where(known, of_examples, (1 - 2 * RESERVED) * guessed)


def _with_rivals(
    examples: Examples, views: Views, alone: TopicRegression | None
) -> tuple[IntArray, IntArray]:
    """The negatives with other topics' members among them, and those that count only softly.

    Another topic counts softly if it may be a part of this one, as lung CT is of CT. That is told
    by this topic as it was learnt `alone`.
    """
    negatives, doubtful = [examples.negatives], [NO_CASES]
    for members in examples.rivals:
        rival = np.setdiff1d(members, examples.members)
        if len(rival) and alone and alone.holds(rows(views, rival[:RIVALS_TRIED])):
            doubtful.append(rival[: len(examples.members)])
        else:
            negatives.append(rival)
    return np.concatenate(negatives), np.concatenate(doubtful)


def _views(embeddings: Sequence[Embeddings]) -> Views:
    return {name: view for one in embeddings for name, view in one.views.items()}
