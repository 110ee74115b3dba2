"""Topics: relevance feedback that chooses its own views, and needs no negative examples."""

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.errors import LikecaseError
from likecase.ranking.feedback import NOISE, Likeness, Views, Weights, rows

MOST_EXAMPLES = 256
"""Of either kind. Scoring a collection takes time in proportion."""

DOUBT = 3.0
"""The noise of a case that is weak evidence against a topic, since it may be a member."""

ENOUGH = 10
"""Fewer examples would be outvoted by the cases drawn at random, which then count for less."""

CROWDING = 50
"""What a case drawn at random adds to its noise, times the share of them that look like members."""

CONTRAST = 2
"""The power of a view's skill, 2·AUC − 1, that gives its weight."""

NEGLIGIBLE = 0.2
"""A view with less than this share of the best one's weight is dropped."""

BROAD = 0.2
MEMBER = 0.75
"""The share of a left-out example's mean score from which a case counts as a member."""


def training_cases(
    count: int, positives: IntArray, negatives: IntArray
) -> tuple[IntArray, IntArray, IntArray]:
    """The positives and negatives to learn from, and random cases in place of lacking negatives.

    Neither the order of the examples nor repeats matter, and a case given as both is a positive.
    """
    if not len(positives):
        raise LikecaseError("A topic needs one example at least. Name one with --like.")
    order = np.random.default_rng(0).permutation(count)
    kinds = np.zeros(count, np.int8)
    kinds[np.asarray(negatives, int)] = -1
    kinds[positives] = 1
    liked, unliked, others = (order[kinds[order] == kind][:MOST_EXAMPLES] for kind in (1, -1, 0))
    return liked, unliked, others[: MOST_EXAMPLES - len(unliked)]


class TopicRegression:
    """Gaussian process regression from a topic's examples, over the views that find them best."""

    def __init__(
        self,
        views: Views,
        positives: IntArray,
        negatives: IntArray,
        *,
        doubtful: IntArray | None = None,
        patients: IntArray | None = None,
        prior: Weights | None = None,
    ) -> None:
        """`prior` is the trust in each view (1 if not named) before examples can compare them.

        Those of the negatives that are `doubtful` count for less.
        """
        count = len(next(iter(views.values())))
        liked, unliked, others = training_cases(count, positives, negatives)
        their_patients = liked if patients is None else patients[liked]
        points = rows(views, np.concatenate([liked, unliked, others]))
        self.weights = _view_weights(views, points, their_patients, prior or {})
        """The share of each view that the topic uses, the largest first."""

        gram = Likeness(views, points, self.weights)(points)
        place = np.arange(len(gram))
        is_random = place >= len(liked) + len(unliked)
        kept, noise = place, np.where(is_random, DOUBT * max(1, ENOUGH / len(liked)), NOISE)
        if doubtful is not None:
            noise[len(liked) + np.flatnonzero(np.isin(unliked, doubtful))] = DOUBT
        if len(set(their_patients)) > 1 and len(others):
            own, rest = _left_out(gram[:, : len(liked)], their_patients)
            typical = rest.mean(1)[len(unliked) :] >= np.median(own)
            noise[is_random] += CROWDING * typical.mean()
            # So many look like members only when the topic is a large part of the collection.
            if typical.mean() > BROAD:
                kept = np.delete(place, place[is_random][typical])
        noise = noise[kept]
        inverse = np.linalg.inv(gram[np.ix_(kept, kept)] + np.diag(noise))
        self._coefficients = inverse[:, : len(liked)].sum(1)
        self._likeness = Likeness(views, rows(points, kept), self.weights)
        # An example's score when left out is what a new member can expect.
        withheld = 1 / inverse.diagonal() if len(liked) > 1 else noise
        expected = 1 - (self._coefficients * withheld)[: len(liked)]
        self.threshold = float(np.tanh(MEMBER * expected.mean()))
        """The score from which a case counts as a member."""

    def __call__(self, points: Views) -> FloatArray:
        """The scores of any points, in the collection or not. Only the chosen views are read."""
        return np.tanh(self._likeness.summed(points, self._coefficients))

    def holds(self, points: Views) -> bool:
        """Whether these points are members, on the whole."""
        return bool(np.median(self(points)) >= self.threshold)


def members_first(is_member: BoolArray, likeness: Likeness, points: Views) -> FloatArray:
    """Scores that put a topic's members first, and order both parts by `likeness` to one query."""
    return np.asarray((is_member + likeness.summed(points, np.ones(1)).clip(0, 1)) / 2)


def _view_weights(
    views: Views, points: Views, their_patients: IntArray, prior: Weights
) -> dict[str, float]:
    """Weigh each view by how far it puts left-out positives, the first points, above the rest."""
    # The fewer the patients, the less their verdict counts against the prior.
    power = min(CONTRAST, (len(set(their_patients)) - 1) / 2)
    examples, merit = rows(points, np.arange(len(their_patients))), {}
    for name in views:
        merit[name] = prior.get(name, 1.0)
        if power and len(points[name]) > len(their_patients):
            own, rest = _left_out(Likeness(views, examples, {name: 1})(points), their_patients)
            merit[name] *= max(float(np.sign(own - rest).mean()), 0.01) ** power
    names = sorted(merit, key=lambda name: -merit[name])
    names = [name for name in names if merit[name] >= NEGLIGIBLE * merit[names[0]]]
    return {name: merit[name] / sum(merit[name] for name in names) for name in names}


def _left_out(likeness: FloatArray, their_patients: IntArray) -> tuple[FloatArray, FloatArray]:
    """Mean likeness to the positives without each one's patient: its own, and the other points'."""
    apart = their_patients[:, None] != their_patients
    means = likeness @ (apart / apart.sum(0))
    return means.diagonal(), means[len(their_patients) :]
