"""How far each case lies from the other patients' cases."""

import numpy as np

from likecase.arrays import FloatArray, IntArray, squared_distances
from likecase.audit.quality import deviations
from likecase.audit.vectors import Reader

REFERENCES = 2000
RANK = 15
"""The distance to this neighbour counts, so that a few strays of one kind are still far."""

FEWEST = 10


def outlier_scores(read: Reader, numbers: IntArray, groups: IntArray) -> FloatArray:
    """In robust standard deviations. Give the cases in a random order.

    There must be FEWEST groups at least.
    """
    chosen = np.sort(np.unique(groups, return_index=True)[1])[:REFERENCES]
    references = np.concatenate(list(read(numbers[chosen])))
    rank, distances, done = min(RANK, len(chosen) // 4), [], 0
    for page in read(numbers):
        squares = squared_distances(page, references)
        squares[groups[done : done + len(page), None] == groups[chosen]] = np.inf
        distances.append(np.sqrt(np.partition(squares, rank)[:, rank].clip(0)))
        done += len(page)
    return deviations(np.concatenate(distances))
