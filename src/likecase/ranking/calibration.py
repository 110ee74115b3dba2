"""Turn a classifier's scores into probabilities, by how it scored cases that it had not seen.

Scores and targets are cases × labels. A target is 1 where the case has the label. `counts` say
how many cases each stands for.
"""

from dataclasses import dataclass

import numpy as np

from likecase.arrays import BoolArray, FloatArray

SLOPE_SPREAD = 0.3
"""How far one finding's slope is expected to lie from the slope that all findings share."""

NEWTON_STEPS = 50

MOST_SCORES = 2_000_000
"""Two parameters need no more. Only thousands of labels give so many."""


@dataclass(frozen=True)
class ExclusiveLabels:
    """For cases that have one label each: probabilities that sum to 1.

    Ridge scores are near probabilities, so a floor and a power fit them better than a softmax.
    """

    floor: float
    power: float

    @classmethod
    def fit(
        cls, scores: FloatArray, targets: FloatArray, counts: FloatArray, patients: int
    ) -> "ExclusiveLabels":
        from scipy.optimize import minimize

        step = 1 + scores.size // MOST_SCORES
        scores, targets, shares = scores[::step], targets[::step], counts[::step]
        shares = shares / shares.sum()

        # One imagined error keeps a small collection that separates well from claiming certainty.
        doubt = 1 / (patients + 2)
        targets = targets / targets.sum(1, keepdims=True).clip(1)
        truth = (1 - doubt) * targets.astype(np.float64) + doubt / targets.shape[1]
        scores = scores.clip(0).astype(np.float64)

        def loss_and_gradient(logs: FloatArray) -> tuple[float, FloatArray]:
            floor, power = np.exp(logs)
            found = cls(floor, power)._log_probabilities(scores)
            error = np.exp(found) - truth
            gradient = [floor * power * (error / (scores + floor)).sum(1), (error * found).sum(1)]
            return float(-(truth * found).sum(1) @ shares), np.array(gradient) @ shares

        bounds = [(np.log(0.01), 0.0), (np.log(0.3), np.log(16))]
        best = minimize(loss_and_gradient, np.log([0.1, 2]), jac=True, bounds=bounds)
        return cls(*np.exp(best.x))

    def __call__(self, scores: FloatArray) -> FloatArray:
        return np.exp(self._log_probabilities(scores))

    def _log_probabilities(self, scores: FloatArray) -> FloatArray:
        logits = self.power * np.log(scores.clip(0).astype(np.float64) + self.floor)
        return np.asarray(logits - np.log(np.exp(logits).sum(1, keepdims=True)))


@dataclass(frozen=True)
class PooledLabels:
    """Exclusive labels, of which those that only one patient has are calibrated as one label.

    No held-out case can be given such a label, so apart they would flatten every probability.
    """

    is_pooled: BoolArray
    calibration: ExclusiveLabels

    @classmethod
    def fit(
        cls,
        scores: FloatArray,
        targets: FloatArray,
        counts: FloatArray,
        patients: int,
        is_pooled: BoolArray,
    ) -> "PooledLabels":
        scores, targets = _pooled(scores, is_pooled), _pooled(targets, is_pooled)
        return cls(is_pooled, ExclusiveLabels.fit(scores, targets, counts, patients))

    def __call__(self, scores: FloatArray) -> FloatArray:
        chances = self.calibration(_pooled(scores, self.is_pooled))
        shares = scores[:, self.is_pooled].clip(1e-6)
        found = np.zeros(scores.shape)
        found[:, ~self.is_pooled] = chances[:, :-1]
        found[:, self.is_pooled] = chances[:, -1:] * shares / shares.sum(1, keepdims=True)
        return found


def _pooled(values: FloatArray, is_pooled: BoolArray) -> FloatArray:
    """The other columns, and then the sum of the pooled ones."""
    return np.column_stack([values[:, ~is_pooled], values[:, is_pooled].sum(1)])


@dataclass(frozen=True)
class IndependentLabels:
    """For cases that may have several labels: Platt's scaling of each label on its own."""

    slopes: FloatArray
    intercepts: FloatArray

    @classmethod
    def fit(
        cls, scores: FloatArray, targets: FloatArray, counts: FloatArray
    ) -> "IndependentLabels":
        # Platt's softened targets, which keep a label that separates well from certainty.
        counts = counts / counts.min()
        positives, negatives = counts @ targets, counts @ (1 - targets)
        truth = np.where(targets, (positives + 1) / (positives + 2), 1 / (negatives + 2))
        mean, deviation = scores.mean(0), scores.std(0) + 1e-6
        standard = (scores - mean) / deviation
        # A rare label has too few cases to set its own slope, so it leans on the others'.
        alone, _ = _logistic_fit(standard, truth, counts, prior_slope=0.0, spread=10.0)
        shared = float(np.average(alone, weights=np.minimum(positives, negatives) + 1))
        slopes, intercepts = _logistic_fit(standard, truth, counts, shared, SLOPE_SPREAD)
        return cls(slopes / deviation, intercepts - slopes * mean / deviation)

    def __call__(self, scores: FloatArray) -> FloatArray:
        return _sigmoid(self.slopes * scores + self.intercepts)


def _logistic_fit(
    scores: FloatArray, truth: FloatArray, counts: FloatArray, prior_slope: float, spread: float
) -> tuple[FloatArray, FloatArray]:
    """Each column's slope and intercept, by Newton's method, with a Gaussian prior on the slope."""
    rate, penalty = np.average(truth, 0, counts), spread**-2
    slopes, intercepts = np.zeros(len(rate)), np.log(rate / (1 - rate))
    for _ in range(NEWTON_STEPS):
        found = _sigmoid(slopes * scores + intercepts)
        error, weight = counts[:, None] * (found - truth), counts[:, None] * found * (1 - found)
        gradient = [(error * scores).sum(0) + penalty * (slopes - prior_slope), error.sum(0)]
        mixed = (weight * scores).sum(0)
        hessian = [[(weight * scores**2).sum(0) + penalty, mixed], [mixed, weight.sum(0) + 1e-9]]
        step = np.linalg.solve(np.transpose(hessian), np.transpose(gradient)[..., None])[..., 0].T
        step /= np.maximum(abs(step).max(0), 1)  # A full step from far away overshoots.
        slopes, intercepts = slopes - step[0], intercepts - step[1]
        if abs(step).max() < 1e-4:
            break
    return slopes, intercepts


def _sigmoid(logits: FloatArray) -> FloatArray:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))
