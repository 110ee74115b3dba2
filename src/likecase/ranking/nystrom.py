"""Kernel ridge regression on more cases than can be solved exactly, by the Nyström method.

All rows are fitted, but only some of them, the landmarks, are the kernel's examples.
"""

import hashlib
from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from likecase.arrays import BoolArray, FloatArray, IntArray, Memory, Model, pages
from likecase.ranking.kernel import Kernel
from likecase.ranking.label_matrix import LabelMatrix
from likecase.ranking.ridge import RIDGE, Ridge, Solution, rows_by_patient
from likecase.ranking.sampling import importance, priority_sample

JITTER = 0.01
"""Added to the landmarks' kernel matrix, which copies among them would make singular."""

TESTED = 3000
"""About so many rows get held-out scores."""

PAGE = 4096


class NystromRidge(Ridge):
    """Time goes by the number of rows, times the square of the number of landmarks."""

    def __init__(
        self,
        collection: FloatArray,
        points: FloatArray,
        labels: LabelMatrix,
        patients: IntArray,
        landmarks: int,
        memory: Memory | None = None,
    ) -> None:
        """The `collection`'s points set the kernel's width."""
        self._points, self._labels = points, labels
        chosen, _ = priority_sample(importance(labels, landmarks), landmarks)
        self.kernel = Kernel(collection, points[chosen])
        self._tested, self._counts = _whole_patients(labels, patients)
        fit = partial(self._fit, chosen)
        inputs = (collection, points, labels.codes, chosen, self._tested, [JITTER, RIDGE])
        model = memory(_digest(inputs), fit) if memory else fit()
        self._roots = model["kernel_root"], model["covariance_root"]
        self._coefficients, self._tested_features = model["coefficients"], model["tested"]
        self._weights = self._as_weights(self._coefficients)
        self._tested_targets = labels[self._tested].indicators()
        self._tested_scores = self._tested_features @ self._coefficients
        self._tested_patients = patients[self._tested]

    def without(self, out: BoolArray) -> Solution:
        # Woodbury's identity takes the dropped rows out of the covariance.
        dropped = self._features(np.flatnonzero(out), *self._roots)
        inverse = np.linalg.inv(np.eye(len(dropped), dtype=np.float32) - dropped @ dropped.T)
        pull = inverse @ (self._labels[out].indicators() - dropped @ self._coefficients)
        weights = self._weights - self._as_weights(dropped.T) @ pull

        features, targets = self._tested_features, self._tested_targets
        across = features @ dropped.T
        errors = targets - self._tested_scores + across @ pull
        kept, held_out = np.flatnonzero(~out[self._tested]), targets.copy()
        for own in rows_by_patient(self._tested_patients, kept):
            leverage = features[own] @ features[own].mT + across[own] @ inverse @ across[own].mT
            held_out[own] -= np.linalg.solve(np.eye(own.shape[1]) - leverage, errors[own])
        return Solution(weights, self._tested[kept], held_out[kept], self._counts[kept])

    def _fit(self, landmarks: IntArray) -> Model:
        points, labels = self._points, self._labels
        kernel_root = _cholesky(self.kernel(points[landmarks]), JITTER)
        covariance = np.zeros((len(landmarks), len(landmarks)), np.float32)
        moments = np.zeros((len(landmarks), len(labels.names)), np.float32)
        for page in pages(np.arange(len(points)), PAGE):
            features = _solved(kernel_root, self.kernel(points[page]).T)
            covariance += features @ features.T
            moments += features @ labels[page].indicators()
        covariance_root = _cholesky(covariance, RIDGE)
        return {
            "kernel_root": kernel_root,
            "covariance_root": covariance_root,
            "coefficients": _solved(covariance_root, moments),
            "tested": self._features(self._tested, kernel_root, covariance_root),
        }

    def _features(
        self, rows: IntArray, kernel_root: FloatArray, covariance_root: FloatArray
    ) -> FloatArray:
        """Rows × landmarks, in the basis in which the regularised covariance is the identity."""
        return _solved(covariance_root, _solved(kernel_root, self.kernel(self._points[rows]).T)).T

    def _as_weights(self, coefficients: FloatArray) -> FloatArray:
        """Coefficients of `_features`, as weights of the kernel's values."""
        kernel_root, covariance_root = self._roots
        halfway = _solved(covariance_root, coefficients, transposed=True)
        return _solved(kernel_root, halfway, transposed=True)


def _digest(arrays: Iterable[ArrayLike]) -> bytes:
    digest = hashlib.sha256()
    for array in map(np.ascontiguousarray, arrays):
        digest.update(f"{array.shape} {array.dtype}".encode())
        digest.update(array.data)
    return digest.digest()


def _whole_patients(labels: LabelMatrix, patients: IntArray) -> tuple[IntArray, FloatArray]:
    """The rows of a sample of the patients, and how many rows each stands for."""
    _, owners, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    of_patients = np.zeros(len(sizes))
    np.maximum.at(of_patients, owners, importance(labels, TESTED))
    chosen, chances = priority_sample(of_patients, max(1, TESTED * len(sizes) // len(patients)))
    counts = np.zeros(len(sizes))
    counts[chosen] = 1 / chances
    counts[sizes > TESTED] = 0  # Leaving out one such patient would take longer than the fit.
    rows = np.flatnonzero(counts[owners])
    return rows, counts[owners[rows]]


def _cholesky(matrix: FloatArray, diagonal: float) -> FloatArray:
    """The lower root of a symmetric matrix, once `diagonal` has been added to it in place."""
    from scipy.linalg import cholesky

    matrix[np.diag_indices(len(matrix))] += diagonal
    return np.asarray(cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False))


def _solved(root: FloatArray, columns: FloatArray, *, transposed: bool = False) -> FloatArray:
    """root⁻¹ · columns, or root⁻ᵀ · columns."""
    from scipy.linalg import solve_triangular

    return np.asarray(
        solve_triangular(root, columns, "T" if transposed else "N", lower=True, check_finite=False)
    )
