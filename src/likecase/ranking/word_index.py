"""An inverted index over lists of words: a query touches only the cases that share one."""

import numpy as np

from likecase.arrays import FloatArray
from likecase.ranking.neighbours import closeness


class WordIndex:
    """Euclidean scores for vectors whose first half is words, and second half their shares."""

    def __init__(self, vectors: FloatArray) -> None:
        words, shares = np.hsplit(vectors, 2)
        cases, slots = np.nonzero(shares)
        by_word = np.argsort(words[cases, slots], kind="stable")
        cases, slots = cases[by_word], slots[by_word]
        # One posting for each word of each case, in the order of the words.
        self._cases, self._words, self._shares = cases, words[cases, slots], shares[cases, slots]
        self._squares = np.square(shares).sum(1)

    def __call__(self, queries: FloatArray) -> FloatArray:
        """Scores, queries × cases."""
        words, shares = np.hsplit(queries, 2)
        products = np.zeros((len(queries), len(self._squares)), np.float32)
        for n, is_used in enumerate(shares > 0):
            products[n] = self._products(words[n, is_used], shares[n, is_used])
        return closeness(np.square(shares).sum(1), products, self._squares)

    def _products(self, words: FloatArray, shares: FloatArray) -> FloatArray:
        """The dot product of one query's histogram with each case's."""
        products = np.zeros(len(self._squares), np.float32)
        starts = np.searchsorted(self._words, words, "left")
        ends = np.searchsorted(self._words, words, "right")
        for start, end, share in zip(starts, ends, shares, strict=True):
            products[self._cases[start:end]] += share * self._shares[start:end]
        return products
