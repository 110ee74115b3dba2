"""Kernel ridge regression from which rows can be left out without fitting it again.

So one fit serves the calibration, and every query whose own patient must not inform its result.
"""

from typing import NamedTuple, Protocol

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.ranking.kernel import Kernel
from likecase.ranking.label_matrix import LabelMatrix

RIDGE = 0.1


class Solution(NamedTuple):
    """A regression to the labels of the rows that were not left out."""

    weights: FloatArray
    """The kernel's examples × labels."""
    rows: IntArray
    """The rows that were tested. None of them was left out."""
    held_out: FloatArray
    """Those rows × labels: the scores that each gets from a fit without its own patient."""
    counts: FloatArray
    """How many rows each of them stands for."""


class Ridge(Protocol):
    """Scores are `kernel(points) @ solution.weights`."""

    kernel: Kernel

    def without(self, out: BoolArray) -> Solution:
        """The solution that a fit without the rows in this mask would give."""


class ExactRidge(Ridge):
    """Every row is one of the kernel's examples. Time goes by the cube of their number."""

    def __init__(
        self,
        collection: FloatArray,
        points: FloatArray,
        labels: LabelMatrix,
        patients: IntArray,
        noise: FloatArray | float = RIDGE,
    ) -> None:
        """The `collection`'s points set the kernel's width. `noise` may differ for each row."""
        from scipy.linalg import inv

        self._targets, self._patients = labels.indicators(), patients
        self.kernel = Kernel(collection, points)
        gram = self.kernel(points)
        gram[np.diag_indices(len(gram))] += noise
        self._inverse = inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")

    def without(self, out: BoolArray) -> Solution:
        # Without those rows, the inverse is inverse − correction @ dropped.
        inverse, dropped = self._inverse, self._inverse[out]
        correction = np.linalg.solve(dropped[:, out], dropped).T
        held_out = self._targets * ~out[:, None]
        weights = inverse @ held_out
        weights -= correction @ weights[out]
        rows = np.flatnonzero(~out)
        for own in rows_by_patient(self._patients, rows):
            blocks = inverse[own[:, :, None], own[:, None]]
            blocks -= correction[own] @ dropped.T[own].transpose(0, 2, 1)
            held_out[own] -= np.linalg.solve(blocks, weights[own])
        return Solution(weights, rows, held_out[rows], np.ones(len(rows)))


def rows_by_patient(patients: IntArray, rows: IntArray) -> list[IntArray]:
    """The rows of each patient, with patients of one size stacked: patients × rows."""
    rows = rows[np.argsort(patients[rows], kind="stable")]
    _, starts, sizes = np.unique(patients[rows], return_index=True, return_counts=True)
    return [rows[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes)]
