"""Uncertainty by resampling whole patients, since one patient's queries are not independent."""

import numpy as np

from likecase.arrays import FloatArray, IntArray

RESAMPLES = 2000
SIGNIFICANT = 0.05


def intervals(values: FloatArray, patients: IntArray) -> FloatArray:
    """95% bootstrap intervals for the means of queries × measures: measures × (low, high)."""
    sums, sizes = _by_patient(values, patients)
    random = np.random.default_rng(0)
    means = []
    for _ in range(RESAMPLES):
        times = np.bincount(random.integers(len(sums), size=len(sums)), minlength=len(sums))
        means.append(times @ sums / (times @ sizes))
    return np.quantile(means, [0.025, 0.975], axis=0).T


def p_values(differences: FloatArray, patients: IntArray, comparisons: int = 1) -> FloatArray:
    """A two-sided paired test of each measure, swapping the two methods patient by patient.

    No p is below one in the number of swaps, so there are enough for it to be under 0.01 after a
    correction for so many `comparisons`.
    """
    sums, _ = _by_patient(differences, patients)
    random = np.random.default_rng(0)
    hundreds, observed = max(RESAMPLES // 100, comparisons), np.abs(sums.sum(0)) - 1e-9
    signs = (2 * random.integers(2, size=(100, len(sums))) - 1 for _ in range(hundreds))
    as_large = sum((np.abs(some @ sums) >= observed).sum(0) for some in signs)
    return np.asarray((as_large + 1) / (100 * hundreds + 1))


def holm(p: FloatArray) -> FloatArray:
    """Adjust each column for the number of comparisons in it."""
    order = np.argsort(p, axis=0)
    ascending = np.take_along_axis(p, order, 0) * np.arange(len(p), 0, -1)[:, None]
    adjusted = np.empty_like(p)
    np.put_along_axis(adjusted, order, np.minimum(np.maximum.accumulate(ascending), 1), 0)
    return adjusted


def _by_patient(values: FloatArray, patients: IntArray) -> tuple[FloatArray, IntArray]:
    _, owners, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    return np.stack([np.bincount(owners, column) for column in values.T], 1), sizes
