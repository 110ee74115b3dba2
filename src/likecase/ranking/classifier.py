"""Label probabilities by kernel ridge regression, calibrated on patients that it has not seen.

Ridge has a closed form for leaving rows out, so one inversion serves the calibration and every
query whose own patient must not inform its result.
"""

from dataclasses import dataclass

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.ranking.calibration import ExclusiveLabels, IndependentLabels
from likecase.ranking.kernel import Kernel

RIDGE = 0.1
MOST_EXAMPLES = 4000
BATCH = 2048


@dataclass(frozen=True)
class Predictor:
    """Gives the probability of each label at any points."""

    kernel: Kernel
    weights: FloatArray
    """Training cases × the labels that they have."""
    learnt: BoolArray
    """For each label, whether a training case has it. The others get probability 0."""
    calibration: ExclusiveLabels | IndependentLabels

    @property
    def is_exclusive(self) -> bool:
        """Whether every training case has one label, so that the probabilities sum to 1."""
        return isinstance(self.calibration, ExclusiveLabels)

    def __call__(self, points: FloatArray) -> FloatArray:
        """Points × labels."""
        found = np.zeros((len(points), len(self.learnt)))
        for at in range(0, len(points), BATCH) if self.learnt.any() else ():
            scores = self.kernel(points[at : at + BATCH]) @ self.weights
            found[at : at + BATCH, self.learnt] = self.calibration(scores)
        return found


class Classifier:
    """Fitted once on all labelled cases. Any of them can then be left out cheaply."""

    def __init__(self, points: FloatArray, labels: IntArray, patients: IntArray) -> None:
        """`labels` has a code, or a row of codes, for each case. They count from 0; −1 is none."""
        from scipy.linalg import inv

        labels = labels.reshape(len(labels), -1)
        self._label_count = int(labels.max()) + 1
        self._rows = np.flatnonzero(labels[:, 0] >= 0)[:MOST_EXAMPLES]
        self._labels, self._patients = labels[self._rows], patients[self._rows]
        self._kernel = Kernel(points, points[self._rows])
        gram = self._kernel(points[self._rows])
        gram[np.diag_indices(len(gram))] += RIDGE
        self._inverse = inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")

    def without(self, excluded: BoolArray) -> Predictor:
        """The predictor that a fit without these cases would give, calibration included."""
        out = excluded[self._rows]
        targets, learnt = self._targets(out)
        if out.all():
            return Predictor(self._kernel, targets, learnt, ExclusiveLabels(1, 1))
        weights, held_out = self._solve(targets, out)
        calibration: ExclusiveLabels | IndependentLabels
        if targets.sum(1).max() > 1:
            calibration = IndependentLabels.fit(held_out[~out], targets[~out])
        else:
            patients = len(np.unique(self._patients[~out]))
            calibration = ExclusiveLabels.fit(held_out[~out], targets[~out], patients)
        return Predictor(self._kernel, weights, learnt, calibration)

    def _targets(self, out: BoolArray) -> tuple[FloatArray, BoolArray]:
        """A column of 0 and 1 for each label that the remaining rows have, and which those are."""
        rows, columns = np.nonzero((self._labels >= 0) & ~out[:, None])
        present, places = np.unique(self._labels[rows, columns], return_inverse=True)
        targets = np.zeros((len(out), len(present)), np.float32)
        targets[rows, places] = 1
        return targets, np.isin(np.arange(self._label_count), present)

    def _solve(self, targets: FloatArray, out: BoolArray) -> tuple[FloatArray, FloatArray]:
        """The weights without the rows `out`, and each row's scores without its own patient."""
        # Without those rows, the inverse is inverse − correction @ dropped.
        inverse, dropped = self._inverse, self._inverse[out]
        correction = np.linalg.solve(dropped[:, out], dropped).T
        weights = inverse @ targets
        weights -= correction @ weights[out]
        held_out = targets.copy()
        for own in _rows_by_patient(self._patients, np.flatnonzero(~out)):
            blocks = inverse[own[:, :, None], own[:, None]]
            blocks -= correction[own] @ dropped.T[own].transpose(0, 2, 1)
            held_out[own] -= np.linalg.solve(blocks, weights[own])
        return weights, held_out


def _rows_by_patient(patients: IntArray, rows: IntArray) -> list[IntArray]:
    """The rows of each patient, with patients of one size stacked: patients × rows."""
    rows = rows[np.argsort(patients[rows], kind="stable")]
    _, starts, sizes = np.unique(patients[rows], return_index=True, return_counts=True)
    return [rows[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes)]
