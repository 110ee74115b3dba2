"""Measures of one ranking, as trec_eval defines them, and their values for a random ranking."""

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray

PRECISION_AT = (1, 5, 10)
RECALL_AT = (10, 100)
NDCG_AT = 10
METRICS = (
    "map",
    *(f"p@{k}" for k in PRECISION_AT),
    *(f"recall@{k}" for k in RECALL_AT),
    f"ndcg@{NDCG_AT}",
    "ndcg",
)
CURVE_DEPTHS = np.arange(1, 51)
CURVE_RECALLS = np.linspace(0, 1, 11)


def measures(ranks: IntArray) -> FloatArray:
    """METRICS of a full ranking, from the ascending ranks, from 1, of its relevant cases."""
    return _expected(ranks, np.ones(len(ranks)), np.arange(1, len(ranks) + 1), len(ranks))


def random_measures(relevant: int, among: int, behind: int = 0) -> FloatArray:
    """Expected METRICS with the relevant cases at random `among` some, `behind` some others."""
    places = np.arange(1, among + 1)
    found = 1 + (places - 1) * (relevant - 1) / max(among - 1, 1)
    return _expected(behind + places, np.full(among, relevant / among), found, relevant)


def _expected(
    ranks: IntArray, chance: FloatArray, found: FloatArray | IntArray, relevant: int
) -> FloatArray:
    """Each rank holds a relevant case by `chance`, and is then the `found`-th to do so."""
    gains = chance / np.log2(ranks + 1)
    ideal = 1 / np.log2(np.arange(relevant) + 2)
    return np.array(
        [
            (chance * found / ranks).sum() / relevant,
            *(chance[ranks <= k].sum() / k for k in PRECISION_AT),
            *(chance[ranks <= k].sum() / relevant for k in RECALL_AT),
            gains[ranks <= NDCG_AT].sum() / ideal[:NDCG_AT].sum(),
            gains.sum() / ideal.sum(),
        ]
    )


def precision_by_depth(ranks: IntArray) -> FloatArray:
    """The PD-LST paper's retrieval accuracy (Eq. 11) for each K in CURVE_DEPTHS."""
    return np.searchsorted(ranks, CURVE_DEPTHS, side="right") / CURVE_DEPTHS


def average_precision(ranks: IntArray, relevant: int) -> float:
    """Of a ranking that is cut short, where some of the `relevant` cases are never returned."""
    return float((np.arange(1, len(ranks) + 1) / ranks).sum() / relevant)


def precision_by_recall(ranks: IntArray, relevant: int | None = None) -> FloatArray:
    """The best precision at or past each recall in CURVE_RECALLS, and 0 if it is not reached."""
    relevant = relevant or len(ranks)
    precision = np.pad(np.arange(1, len(ranks) + 1) / ranks, (0, relevant - len(ranks)))
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    needed = np.ceil(CURVE_RECALLS * relevant - 1e-9).astype(int)
    return np.asarray(envelope[np.maximum(needed, 1) - 1])


def calibration_error(probabilities: FloatArray, right: BoolArray) -> float:
    """The expected gap between a stated probability and how often it is right, over ten bins."""
    bins = np.minimum((10 * probabilities).astype(int), 9)
    return float(np.abs(np.bincount(bins, probabilities - right)).sum() / len(right))
