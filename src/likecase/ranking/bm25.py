"""Okapi BM25 and phrase matching over positional postings.

A word's postings are one sorted array with a number for each time that it occurs:
the case's number times 2**POSITION_BITS, plus the word's position in the case.
"""

from collections.abc import Sequence

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray

POSITION_BITS = 22
K1, B = 1.2, 0.75


class Bm25:
    """`lengths` gives each case's count of words, by number. Cases with none are no documents."""

    def __init__(self, lengths: IntArray) -> None:
        self._documents = int(np.count_nonzero(lengths))
        mean_length = max(lengths.sum(), 1) / max(self._documents, 1)
        self._saturation = K1 * (1 - B + B * lengths / mean_length)

    def idf(self, documents: int) -> float:
        """The weight of a word that so many cases have. It is never negative, as in Lucene."""
        return float(np.log1p((max(self._documents - documents, 0) + 0.5) / (documents + 0.5)))

    def add(self, scores: FloatArray, postings: IntArray, weight: float = 1) -> float:
        """Add one word's share to `scores`. Gives its idf, which is the most that it could add."""
        if not len(postings):
            return 0
        owners = cases_of(postings)
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        cases, counts = owners[starts], np.diff(starts, append=len(owners))
        idf = self.idf(len(cases))
        scores[cases] += weight * idf * counts / (counts + self._saturation[cases])
        return idf


def cases_of(postings: IntArray) -> IntArray:
    return postings >> POSITION_BITS


def in_sequence(words: Sequence[IntArray], positions: Sequence[int]) -> IntArray:
    """The postings of the first word at which all the words stand as far apart as `positions`."""
    starts = words[0]
    for word, position in zip(words[1:], positions[1:], strict=True):
        starts = starts[_is_among(starts + (position - positions[0]), word)]
    return starts


def near(first: IntArray, second: IntArray, reach: int) -> IntArray:
    """The postings of the rarer word that have the other within `reach` positions, either side."""
    rare, common = sorted((first, second), key=len)
    before, after = (np.searchsorted(common, rare + offset) for offset in (-reach, reach + 1))
    return np.asarray(rare[after > before])


def _is_among(values: IntArray, ordered: IntArray) -> BoolArray:
    return np.asarray(np.searchsorted(ordered, values + 1) > np.searchsorted(ordered, values))
