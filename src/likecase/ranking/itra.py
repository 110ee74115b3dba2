"""ITRA-style reranking. The paper gives the main steps and sizes; the details are ours."""

import numpy as np

from likecase.arrays import FloatArray, unit
from likecase.ranking.neighbours import best, euclidean

FIRST = 10
NEIGHBOURS = 10
ITERATIONS = 20


def itra(scores: FloatArray, vectors: FloatArray) -> FloatArray:
    """Let the first hits and their neighbours among the other candidates score each other.

    The first hits come in the new order, then those neighbours, then the rest as they were.
    """
    order = best(scores, len(scores))
    first, rest = order[:FIRST], order[FIRST:]
    if not len(rest):
        return scores
    links = np.zeros((len(first), len(rest)))
    for row, closeness in zip(links, euclidean(vectors[rest])(vectors[first]), strict=True):
        row[best(closeness, NEIGHBOURS)] = 1
    linked = np.flatnonzero(links.any(0))
    links = links[:, linked]
    of_first: FloatArray = np.ones(len(first))
    for _ in range(ITERATIONS):
        of_linked = unit(of_first @ links)
        of_first = unit(links @ of_linked)
    first = first[best(of_first.round(12), FIRST)]
    neighbours = rest[linked[best(of_linked.round(12), len(linked))]]
    new_order = np.concatenate([first, neighbours, np.delete(rest, linked)])
    reranked = np.empty(len(scores))
    reranked[new_order] = 1 - np.arange(len(scores)) / len(scores)
    return reranked
