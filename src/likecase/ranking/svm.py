"""A topic as a one-against-all support vector machine (Xiong et al. 2005, section 4)."""

from itertools import product

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray, squared_distances
from likecase.ranking.topics import training_cases

# The first of each is taken when validation cannot tell them apart.
COSTS = (1.0, 0.1, 10.0)
SHARPNESS = (1.0, 0.25, 4.0)
"""The kernel's gamma, times the number of dimensions."""

FOLDS = 3
SAMPLE = 4000
BLOCK = 512


class Svm:
    """A Gaussian-kernel SVM whose cost and width are chosen by cross-validation."""

    def __init__(self, view: FloatArray, positives: IntArray, negatives: IntArray) -> None:
        liked, unliked, others = training_cases(len(view), positives, negatives)
        sample = view[:: -(-len(view) // SAMPLE)].astype(np.float64)
        spread = sample.std(0)
        self._mean = sample.mean(0).astype(np.float32)
        self._scale = (1 / np.where(spread > 1e-9, spread, 1)).astype(np.float32)
        examples = self._standardised(view[np.concatenate([liked, unliked, others])])
        member = np.arange(len(examples)) < len(liked)
        distances = squared_distances(examples, examples).astype(np.float64)
        grams = {sharp: np.exp(-sharp / view.shape[1] * distances) for sharp in SHARPNESS}
        precisions = {
            (cost, sharp): _validated(grams[sharp], member, cost)
            for cost, sharp in product(COSTS, SHARPNESS)
        }
        self.cost, sharpness = max(precisions, key=precisions.__getitem__)
        self.gamma: float = sharpness / view.shape[1]
        support, self._dual, self._bias = _fitted(grams[sharpness], member, self.cost)
        self._support = examples[support]

    def __call__(self, points: FloatArray) -> FloatArray:
        """The decision values' tanh, which keeps their order and sign and is at most 1."""
        values, dual = np.full(len(points), self._bias), self._dual.astype(np.float32)
        for at in range(0, len(points), BLOCK):
            gram = squared_distances(self._standardised(points[at : at + BLOCK]), self._support)
            gram *= -self.gamma
            values[at : at + BLOCK] += np.exp(gram, out=gram) @ dual
        return np.asarray(np.tanh(values))

    def _standardised(self, points: FloatArray) -> FloatArray:
        return np.asarray((points - self._mean) * self._scale, np.float32)


def _fitted(gram: FloatArray, member: BoolArray, cost: float) -> tuple[IntArray, FloatArray, float]:
    """The support vectors' places, their signed multipliers, and the bias."""
    from sklearn.svm import SVC  # type: ignore[import-untyped]

    if member.all():
        return np.arange(len(gram)), np.full(len(gram), 1 / len(gram)), 0.0
    machine = SVC(C=cost, kernel="precomputed", class_weight="balanced").fit(gram, member)
    return machine.support_, machine.dual_coef_[0], float(machine.intercept_[0])


def _validated(gram: FloatArray, member: BoolArray, cost: float) -> float:
    """The sum over folds of the average precision on the fold's own examples."""
    folds = min(FOLDS, int(member.sum()), int((~member).sum()))
    total = 0.0
    for fold in range(folds if folds > 1 else 0):
        # The positives come first, so dealing in turn gives every fold both kinds.
        out = np.arange(len(gram)) % folds == fold
        support, dual, _ = _fitted(gram[~out][:, ~out], member[~out], cost)
        values = gram[out][:, ~out][:, support] @ dual
        order = np.lexsort((member[out], -values))  # Ties count against the members.
        ranks = np.flatnonzero(member[out][order]) + 1
        total += float(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    return total
