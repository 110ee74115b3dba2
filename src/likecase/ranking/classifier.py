"""Label probabilities by kernel ridge regression, calibrated on patients that it has not seen."""

from dataclasses import dataclass

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray, Memory
from likecase.ranking.calibration import ExclusiveLabels, IndependentLabels, PooledLabels
from likecase.ranking.kernel import Kernel
from likecase.ranking.label_matrix import LabelMatrix
from likecase.ranking.neighbours import best
from likecase.ranking.nystrom import NystromRidge
from likecase.ranking.ridge import ExactRidge, Ridge

MOST_EXACT = 4000
"""With more labelled cases, the regression is approximate."""

FEWEST_LANDMARKS = 2000
WORK = 32_000 * FEWEST_LANDMARKS**2
"""Cases × landmarks², which sets the time of an approximate fit."""

MOST_LABELS = 4000
"""Only so many, the commonest, are learnt. Each needs a column of weights."""

NEARLY_EXCLUSIVE = 0.02
"""Labels are rival diagnoses as long as at most this share of the cases has several."""

BATCH = 2048

Calibration = ExclusiveLabels | PooledLabels | IndependentLabels


@dataclass(frozen=True)
class Predictor:
    """Gives the probability of each label at any points."""

    kernel: Kernel
    weights: FloatArray
    """The kernel's examples × the labels that were learnt."""
    learnt: BoolArray
    """For each label, whether it was learnt. The others get probability 0."""
    calibration: Calibration

    @property
    def is_exclusive(self) -> bool:
        """Whether nearly every training case has one label, so that the probabilities sum to 1."""
        return not isinstance(self.calibration, IndependentLabels)

    def __call__(self, points: FloatArray) -> FloatArray:
        """Points × labels."""
        found = np.zeros((len(points), len(self.learnt)))
        for at in range(0, len(points), BATCH) if self.learnt.any() else ():
            scores = self.kernel(points[at : at + BATCH]) @ self.weights
            found[at : at + BATCH, self.learnt] = self.calibration(scores)
        return found


class Classifier:
    """Fitted once on all labelled cases. Any of them can then be left out cheaply."""

    def __init__(
        self, points: FloatArray, labels: IntArray, patients: IntArray, memory: Memory | None = None
    ) -> None:
        """`labels` has a code, or a row of codes, for each case. They count from 0; −1 is none."""
        every = LabelMatrix(range(int(labels.max()) + 1), labels.reshape(len(labels), -1))
        self._label_count = len(every.names)
        common = every.only(np.sort(best(every.counts().astype(float), MOST_LABELS)))
        self._rows = rows = np.flatnonzero(common.is_labelled)
        self._labels, self._patients = common[rows], patients[rows]
        self._ridge: Ridge
        if len(rows) <= MOST_EXACT:
            self._ridge = ExactRidge(points, points[rows], self._labels, self._patients)
        else:
            landmarks = int(np.clip((WORK / len(rows)) ** 0.5, FEWEST_LANDMARKS, MOST_EXACT))
            self._ridge = NystromRidge(
                points, points[rows], self._labels, self._patients, landmarks, memory
            )

    def without(self, excluded: BoolArray) -> Predictor:
        """The predictor that a fit without these cases would give, calibration included."""
        out = excluded[self._rows]
        remaining = self._labels[~out]
        present = np.flatnonzero(remaining.counts())
        learnt = np.isin(np.arange(self._label_count), np.take(remaining.names, present))
        weights, rows, held_out, counts = self._ridge.without(out)
        scores, targets = held_out[:, present], self._labels[rows].indicators()[:, present]
        patients = len(np.unique(self._patients[rows]))
        is_unique = remaining.patient_counts(self._patients[~out])[present] == 1
        calibration: Calibration
        if not len(rows):
            calibration = ExclusiveLabels(floor=1, power=1)
        elif remaining.share_with_several > NEARLY_EXCLUSIVE:
            calibration = IndependentLabels.fit(scores, targets, counts)
        elif np.count_nonzero(is_unique) > 1:
            calibration = PooledLabels.fit(scores, targets, counts, patients, is_unique)
        else:
            calibration = ExclusiveLabels.fit(scores, targets, counts, patients)
        return Predictor(self._ridge.kernel, weights[:, present], learnt, calibration)
