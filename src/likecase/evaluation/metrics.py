"""Measures of one ranking, as trec_eval defines them, and their values for a random ranking."""

from collections.abc import Sequence

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray

PRECISION_AT = (1, 5, 10)
RECALL_AT = (10, 100)
NDCG_AT = 10
METRICS = (
    "map",
    *(f"p@{k}" for k in PRECISION_AT),
    *(f"recall@{k}" for k in RECALL_AT),
    f"ndcg@{NDCG_AT}",
    "ndcg",
    "mrr",
)
CURVE_DEPTHS = np.arange(1, 51)
CURVE_RECALLS = np.linspace(0, 1, 11)


def measures(gains: IntArray) -> FloatArray:
    """METRICS of a full ranking, from each hit's gain: how many labels it shares with the query.

    A hit is relevant if its gain is above 0. Only nDCG heeds how far above.
    """
    ranks = relevant_ranks(gains)
    found = np.arange(1, len(ranks) + 1)
    others = _expected(ranks, np.ones(len(ranks)), found, gains[ranks - 1], gains[ranks - 1])
    return np.append(others, 1 / ranks[0])


def relevant_ranks(gains: IntArray | BoolArray) -> IntArray:
    """The ranks, from 1, of a ranking's relevant hits."""
    return np.flatnonzero(gains) + 1


def random_measures(*blocks: tuple[int, ...]) -> FloatArray:
    """The expected METRICS of a ranking that is some blocks in turn, each in random order.

    A block is how many of its cases have the gain 0, 1, 2 and so on.
    """
    chances, found, mean_gains, all_gains = [], [], [], []
    found_before = 0
    for block in filter(any, blocks):
        gains = np.repeat(np.arange(len(block)), block)
        size, relevant = len(gains), sum(block[1:])
        others_a_place = (relevant - 1) / max(size - 1, 1)
        chances.append(np.full(size, relevant / size))
        found.append(found_before + 1 + np.arange(size) * others_a_place)
        mean_gains.append(np.full(size, gains.mean()))
        all_gains.append(gains[gains > 0])
        found_before += relevant
    ranks = np.arange(1, sum(map(len, chances)) + 1)
    others = _expected(ranks, *map(np.concatenate, (chances, found, mean_gains, all_gains)))
    return np.append(others, _expected_reciprocal_rank(blocks))


def _expected_reciprocal_rank(blocks: Sequence[tuple[int, ...]]) -> float:
    """The first relevant hit lies in the first block that has any."""
    first = next(place for place, block in enumerate(blocks) if any(block[1:]))
    before, size, relevant = (
        sum(map(sum, blocks[:first])),
        sum(blocks[first]),
        sum(blocks[first][1:]),
    )
    misses = np.arange(size - relevant + 1)
    if_reached = relevant / (size - misses)
    is_reached = np.cumprod(np.append(1, 1 - if_reached[:-1]))
    return float((is_reached * if_reached / (before + misses + 1)).sum())


def _expected(
    ranks: IntArray, chance: Array, found: Array, gain: Array, gains: Array
) -> FloatArray:
    """Each rank is relevant by `chance`, is then the `found`-th such, and has the mean `gain`.

    `gains` are those of all the relevant cases.
    """
    relevant = len(gains)
    discounted = gain / np.log2(ranks + 1)
    ideal = np.sort(gains)[::-1] / np.log2(np.arange(relevant) + 2)
    return np.array(
        [
            (chance * found / ranks).sum() / relevant,
            *(chance[ranks <= k].sum() / k for k in PRECISION_AT),
            *(chance[ranks <= k].sum() / relevant for k in RECALL_AT),
            discounted[ranks <= NDCG_AT].sum() / ideal[:NDCG_AT].sum(),
            discounted.sum() / ideal.sum(),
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


def area_under_roc(scores: FloatArray, positive: BoolArray) -> float | None:
    """The chance that a positive scores above a negative. None unless there are both."""
    if positive.all() or not positive.any():
        return None
    negatives = np.sort(scores[~positive])
    below = np.searchsorted(negatives, scores[positive], side="left")
    below_or_tied = np.searchsorted(negatives, scores[positive], side="right")
    return float((below + below_or_tied).mean() / 2 / len(negatives))
