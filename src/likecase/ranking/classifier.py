"""Label probabilities by kernel ridge regression, calibrated on patients that it has not seen.

Ridge has a closed form for leaving rows out, so one inversion serves the calibration and every
query whose own patient must not inform its result.
"""

from collections.abc import Callable

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.ranking.kernel import Kernel

RIDGE = 0.1
MOST_EXAMPLES = 4000

Predictor = Callable[[FloatArray], FloatArray]
"""Points → the probability of each label, points × labels."""


class Classifier:
    def __init__(self, points: FloatArray, labels: IntArray, patients: IntArray) -> None:
        """`labels` count from 0, and are −1 where missing."""
        from scipy.linalg import inv

        self._count = int(labels.max()) + 1
        self._rows = np.flatnonzero(labels >= 0)[:MOST_EXAMPLES]
        self._labels, self._patients = labels[self._rows], patients[self._rows]
        self._kernel = Kernel(points, points[self._rows])
        gram = self._kernel(points[self._rows])
        gram[np.diag_indices(len(gram))] += RIDGE
        self._inverse = inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")

    def without(self, barred: BoolArray) -> Predictor:
        """The predictor that a fit without these cases would give, calibration included."""
        inverse, out = self._inverse, barred[self._rows]
        if out.all():
            return lambda points: np.zeros((len(points), self._count))
        present, labels = np.unique(self._labels[~out], return_inverse=True)
        targets = np.zeros((len(out), len(present)), np.float32)
        targets[~out, labels] = 1
        # Without the rows `out`, the inverse is inverse − correction @ dropped.
        dropped = inverse[out]
        correction = np.linalg.solve(dropped[:, out], dropped).T
        weights = inverse @ targets
        weights -= correction @ weights[out]
        unseen = targets.copy()
        for own in _by_size(self._patients, np.flatnonzero(~out)):
            blocks = inverse[own[:, :, None], own[:, None]]
            blocks -= correction[own] @ dropped.T[own].transpose(0, 2, 1)
            unseen[own] -= np.linalg.solve(blocks, weights[own])
        calibration = _calibration(unseen[~out], labels, len(np.unique(self._patients[~out])))

        def predict(points: FloatArray) -> FloatArray:
            found = np.zeros((len(points), self._count))
            for at in range(0, len(points), 2048):
                scores = self._kernel(points[at : at + 2048]) @ weights
                found[at : at + 2048, present] = np.exp(_log_probabilities(scores, *calibration))
            return found

        return predict


def _by_size(patients: IntArray, rows: IntArray) -> list[IntArray]:
    """The rows of each patient, with patients of one size stacked: patients × rows."""
    rows = rows[np.argsort(patients[rows], kind="stable")]
    _, starts, sizes = np.unique(patients[rows], return_index=True, return_counts=True)
    return [rows[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes)]


def _log_probabilities(scores: FloatArray, floor: float, power: float) -> FloatArray:
    """Ridge scores are near probabilities: a floor and a power fit them better than a softmax."""
    logits = power * np.log(scores.clip(0).astype(np.float64) + floor)
    return np.asarray(logits - np.log(np.exp(logits).sum(1, keepdims=True)))


def _calibration(unseen: FloatArray, labels: IntArray, patients: int) -> tuple[float, float]:
    from scipy.optimize import minimize

    # One imagined error keeps a small collection that separates well from claiming certainty.
    doubt, count = 1 / (patients + 2), unseen.shape[1]
    truth = (1 - doubt) * (labels[:, None] == np.arange(count)) + doubt / count
    scores = unseen.clip(0).astype(np.float64)

    def loss(logs: FloatArray) -> tuple[float, FloatArray]:
        floor, power = np.exp(logs)
        found = _log_probabilities(scores, floor, power)
        error = np.exp(found) - truth
        slopes = [floor * power * (error / (scores + floor)).sum(), (error * found).sum()]
        return -(truth * found).sum() / len(truth), np.array(slopes) / len(truth)

    bounds = [(np.log(0.01), 0.0), (np.log(0.3), np.log(16))]
    floor, power = np.exp(minimize(loss, np.log([0.1, 2]), jac=True, bounds=bounds).x)
    return floor, power
