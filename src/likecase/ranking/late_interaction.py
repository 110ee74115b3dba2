"""Cases of several parts, such as the slices of a series, compared part by part."""

from itertools import pairwise

import numpy as np

from likecase.arrays import FloatArray, IntArray

IN_ORDER = 0.1
"""The share of a score that comes from comparing two series from end to end.

Best matches alone cannot tell a copy from a longer series that holds it, nor from its slices in
reverse, which is what the mirror image of a sagittal series is.
"""

MOST_COSINES = 1 << 22


class LateInteraction:
    """Matches each part of a query with its best part in each case. A part is one row."""

    def __init__(self, vectors: FloatArray, offsets: IntArray) -> None:
        """Case i has the unit vectors from offsets[i] up to offsets[i + 1], one at least."""
        self._vectors, self._offsets = vectors, offsets
        self._sizes = np.diff(offsets)

    def __call__(self, query: FloatArray) -> FloatArray:
        """Each case's score: the mean, over the query's unit rows, of their best cosine in it."""
        query = query.astype(np.float32, copy=False)
        if len(query) == 1:
            cosines = self._vectors @ query[0]
            if len(cosines) > len(self._sizes):
                cosines = np.maximum.reduceat(cosines, self._offsets[:-1])
            return np.asarray(np.minimum(cosines, 1))
        scores = np.empty(len(self._sizes), np.float32)
        # The cases go in blocks, each of which has a bounded number of cosines.
        blocks = self._offsets[:-1] // (MOST_COSINES // len(query))
        firsts = np.flatnonzero(np.diff(blocks, prepend=-1, append=-1))
        for first, stop in pairwise(firsts.tolist()):
            scores[first:stop] = self._series_scores(query, first, stop)
        return np.minimum(scores, 1)

    def best_row(self, query: FloatArray, case: int) -> int:
        """The case's row, counted from its first, that is most like any of the query's."""
        rows = self._vectors[self._offsets[case] : self._offsets[case + 1]]
        cosines = (rows @ query.T).max(1)
        # Copies tie on every row, and their middle shows more than their ends.
        tied = np.flatnonzero(cosines >= cosines.max() - 1e-5)
        return int(tied[len(tied) // 2])

    def _series_scores(self, query: FloatArray, first: int, stop: int) -> FloatArray:
        """The scores of the cases from `first` up to `stop`, for a query of several parts."""
        offsets, sizes = self._offsets[first : stop + 1], self._sizes[first:stop]
        cosines = query @ self._vectors[offsets[0] : offsets[-1]].T
        starts = offsets[:-1] - offsets[0]
        best = np.maximum.reduceat(cosines, starts, axis=1).mean(0)
        shares = (np.arange(len(query))[:, None] + 0.5) / len(query)
        at_same_share = starts + (shares * sizes).astype(int)
        in_order = np.take_along_axis(cosines, at_same_share, 1).mean(0)
        return np.asarray((1 - IN_ORDER) * best + IN_ORDER * in_order)
