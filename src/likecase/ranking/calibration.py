"""Turn a classifier's scores into probabilities, by how it scored cases that it had not seen.

Scores and targets are cases × labels. A target is 1 where the case has the label.
"""

from dataclasses import dataclass

import numpy as np

from likecase.arrays import FloatArray

SLOPE_SPREAD = 0.3
"""How far one finding's slope is expected to lie from the slope that all findings share."""

NEWTON_STEPS = 50


@dataclass(frozen=True)
class ExclusiveLabels:
    """For cases that have one label each: probabilities that sum to 1.

    Ridge scores are near probabilities, so a floor and a power fit them better than a softmax.
    """

    floor: float
    power: float

    @classmethod
    def fit(cls, scores: FloatArray, targets: FloatArray, patients: int) -> "ExclusiveLabels":
        from scipy.optimize import minimize

        # One imagined error keeps a small collection that separates well from claiming certainty.
        doubt = 1 / (patients + 2)
        truth = (1 - doubt) * targets.astype(np.float64) + doubt / targets.shape[1]
        scores = scores.clip(0).astype(np.float64)

        def loss_and_gradient(logs: FloatArray) -> tuple[float, FloatArray]:
            floor, power = np.exp(logs)
            found = cls(floor, power)._log_probabilities(scores)
            error = np.exp(found) - truth
            gradient = [floor * power * (error / (scores + floor)).sum(), (error * found).sum()]
            return -(truth * found).sum() / len(truth), np.array(gradient) / len(truth)

        bounds = [(np.log(0.01), 0.0), (np.log(0.3), np.log(16))]
        best = minimize(loss_and_gradient, np.log([0.1, 2]), jac=True, bounds=bounds)
        return cls(*np.exp(best.x))

    def __call__(self, scores: FloatArray) -> FloatArray:
        return np.exp(self._log_probabilities(scores))

    def _log_probabilities(self, scores: FloatArray) -> FloatArray:
        logits = self.power * np.log(scores.clip(0).astype(np.float64) + self.floor)
        return np.asarray(logits - np.log(np.exp(logits).sum(1, keepdims=True)))


@dataclass(frozen=True)
class IndependentLabels:
    """For cases that may have several labels: Platt's scaling of each label on its own."""

    slopes: FloatArray
    intercepts: FloatArray

    @classmethod
    def fit(cls, scores: FloatArray, targets: FloatArray) -> "IndependentLabels":
        # Platt's softened targets, which keep a label that separates well from certainty.
        positives = targets.sum(0, dtype=np.float64)
        negatives = len(targets) - positives
        truth = np.where(targets, (positives + 1) / (positives + 2), 1 / (negatives + 2))
        mean, deviation = scores.mean(0), scores.std(0) + 1e-6
        standard = (scores - mean) / deviation
        # A rare label has too few cases to set its own slope, so it leans on the others'.
        alone, _ = _logistic_fit(standard, truth, prior_slope=0.0, spread=10.0)
        shared = float(np.average(alone, weights=np.minimum(positives, negatives) + 1))
        slopes, intercepts = _logistic_fit(standard, truth, shared, SLOPE_SPREAD)
        return cls(slopes / deviation, intercepts - slopes * mean / deviation)

    def __call__(self, scores: FloatArray) -> FloatArray:
        return _sigmoid(self.slopes * scores + self.intercepts)


def _logistic_fit(
    scores: FloatArray, truth: FloatArray, prior_slope: float, spread: float
) -> tuple[FloatArray, FloatArray]:
    """Each column's slope and intercept, by Newton's method, with a Gaussian prior on the slope."""
    rate, penalty = truth.mean(0), spread**-2
    slopes, intercepts = np.zeros(len(rate)), np.log(rate / (1 - rate))
    for _ in range(NEWTON_STEPS):
        found = _sigmoid(slopes * scores + intercepts)
        error, weight = found - truth, found * (1 - found)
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
