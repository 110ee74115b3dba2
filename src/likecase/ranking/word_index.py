"""An inverted index over lists of words: a query touches only the cases that share one."""

import numpy as np

from likecase.arrays import FloatArray
from likecase.ranking.neighbours import closeness
from likecase.ranking.protocol import Scorer


def word_index(vectors: FloatArray) -> Scorer:
    """Euclidean scores for vectors whose halves are words and their shares."""
    words, shares = np.hsplit(vectors, 2)
    cases, slots = np.nonzero(shares)
    order = np.argsort(words[cases, slots], kind="stable")
    cases, slots = cases[order], slots[order]
    posted, weights = words[cases, slots], shares[cases, slots]
    squares = np.square(shares).sum(1)

    def score(queries: FloatArray) -> FloatArray:
        products = np.zeros((len(queries), len(squares)), np.float32)
        own_words, own_shares = np.hsplit(queries, 2)
        for row, theirs, amounts in zip(products, own_words, own_shares, strict=True):
            starts, ends = (
                np.searchsorted(posted, theirs[amounts > 0], side) for side in ("left", "right")
            )
            for start, end, amount in zip(starts, ends, amounts[amounts > 0], strict=True):
                row[cases[start:end]] += amount * weights[start:end]
        return closeness(np.square(own_shares).sum(1), products, squares)

    return score
