"""Uncertainty by resampling whole patients, since one patient's queries are not independent."""

from collections.abc import Iterator

import numpy as np

from likecase.arrays import FloatArray, IntArray

RESAMPLES = 2000


def intervals(values: FloatArray, patients: IntArray) -> FloatArray:
    """95% bootstrap intervals for the means of queries × measures: measures × (low, high)."""
    sums, sizes = _by_patient(values, patients)
    random = np.random.default_rng(0)
    means = []
    for count in _portions(len(sums)):
        draws = random.integers(len(sums), size=(count, len(sums)))
        times = np.array([np.bincount(draw, minlength=len(sums)) for draw in draws], float)
        means.append(times @ sums / (times @ sizes)[:, None])
    return np.quantile(np.concatenate(means), [0.025, 0.975], axis=0).T


def p_values(differences: FloatArray, patients: IntArray) -> FloatArray:
    """A two-sided paired test of each measure, swapping the two methods patient by patient."""
    sums, _ = _by_patient(differences, patients)
    random = np.random.default_rng(0)
    observed = np.abs(sums.sum(0)) - 1e-9
    as_large = sum(
        (np.abs(random.choice([-1.0, 1.0], (count, len(sums))) @ sums) >= observed).sum(0)
        for count in _portions(len(sums))
    )
    return np.asarray((as_large + 1) / (RESAMPLES + 1))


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


def _portions(patients: int) -> Iterator[int]:
    """RESAMPLES in parts of a few megabytes."""
    size = max(1, 2**20 // patients)
    return (min(size, RESAMPLES - done) for done in range(0, RESAMPLES, size))
