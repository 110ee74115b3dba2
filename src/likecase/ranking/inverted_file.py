"""GIFT's ranking: a text search engine whose words are a block's colour or texture."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from likecase.arrays import Array, FloatArray
from likecase.ranking.protocol import FeedbackScorer, Ranking

EVALUATED_PERCENT = 70
NEGATIVE_WEIGHT = 0.5


@dataclass(frozen=True)
class InvertedFile(Ranking):
    """The ranking for vectors of the `Gift` features."""

    split: Callable[[Array], list[Array]]
    """Splits vectors into block colours, colour shares, block bands and band shares."""
    bands: int
    """Into how many bands a texture filter's energy is quantised."""

    def __call__(self, vectors: FloatArray) -> "InvertedFileScorer":
        return InvertedFileScorer(self, vectors)


class InvertedFileScorer(FeedbackScorer):
    """A case's score is the mean of its normalised scores in the four groups of features."""

    def __init__(self, ranking: InvertedFile, vectors: FloatArray) -> None:
        self._cases, self._split = len(vectors), ranking.split
        colours, colour_shares, bands, band_shares = ranking.split(vectors)
        self._groups: tuple[_Blocks | _Histogram, ...] = (
            _Blocks(colours, range(colour_shares.shape[1])),
            _Histogram(colour_shares),
            # The lowest band is the absence of texture, and no feature.
            _Blocks(bands, range(1, ranking.bands)),
            _Histogram(band_shares),
        )

    def __call__(self, queries: FloatArray) -> FloatArray:
        """Scores from 0 to 1, queries × cases."""
        scores = np.empty((len(queries), self._cases), np.float32)
        for row, query in zip(scores, queries, strict=True):
            row[:] = self.feedback(query[None], np.ones(1))
        return scores

    def feedback(self, examples: FloatArray, relevance: FloatArray) -> FloatArray:
        """Each case's score for one query made of examples with relevance from −1 to 1.

        Negative examples lower the divisors, so with them a score can pass 1.
        """
        relevance = np.asarray(relevance, float)
        liked, unliked = np.maximum(relevance, 0), np.maximum(-relevance, 0)
        mix = liked / (liked.sum() or 1) - NEGATIVE_WEIGHT * unliked / (unliked.sum() or 1)
        normalised = []
        for group, values in zip(self._groups, self._split(examples), strict=True):
            gains, weights = group.gains(values, mix)
            # Weights that cancel leave rounding error, not zero.
            if abs(weights.sum()) > 1e-9 * np.abs(weights).sum():
                normalised.append(gains / abs(weights.sum()))
        return np.asarray(np.mean(normalised or [np.zeros(self._cases)], axis=0), np.float32)


class _Blocks:
    """For each feature, a block with one value in it, the list of the cases that hold it."""

    def __init__(self, table: FloatArray, values: range) -> None:
        self._cases = len(table)
        self._values = values
        by_block = _transposed(table)
        counts = np.array([np.bincount(row, minlength=values.stop) for row in by_block])
        counts[:, : values.start] = 0
        self._counts = counts.ravel()
        self._starts = np.cumulative_sum(self._counts, include_initial=True)
        self._holders = np.empty(self._starts[-1], np.min_scalar_type(self._cases))
        bounds = self._starts[:: values.stop]
        for row, start, end in zip(by_block, bounds[:-1], bounds[1:], strict=True):
            # A stable sort of bytes is a counting sort, in linear time.
            self._holders[start:end] = row.argsort(kind="stable")[self._cases - (end - start) :]

    def gains(self, examples: FloatArray, mix: FloatArray) -> tuple[FloatArray, FloatArray]:
        """What each case gains, and the weights q (ln cf)² of the features evaluated."""
        blocks = examples.shape[1]
        held = examples.astype(int) + self._values.stop * np.arange(blocks)
        query = np.bincount(held.ravel(), np.repeat(mix, blocks), len(self._counts))
        features = np.flatnonzero((np.abs(query) > 1e-12) & (self._counts > 0))
        weights = query[features] * np.log(self._counts[features] / self._cases) ** 2
        count = -(-len(features) * EVALUATED_PERCENT // 100)
        kept = np.argsort(-np.abs(weights), kind="stable")[:count]
        features, weights = features[kept], weights[kept]
        gains = np.zeros(self._cases)
        starts, ends = self._starts[features].tolist(), self._starts[features + 1].tolist()
        for start, end, weight in zip(starts, ends, weights, strict=True):
            np.add.at(gains, self._holders[start:end], weight)
        return gains, weights


class _Histogram:
    """For each bin, every case's share. A byte a case is less than a list of its holders."""

    def __init__(self, table: FloatArray) -> None:
        self._shares = _transposed(table)

    def gains(self, examples: FloatArray, mix: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each case's signed intersection with the query's histogram, and that histogram."""
        query = mix @ examples
        gains = np.zeros(self._shares.shape[1])
        for feature in np.flatnonzero(query):
            common = np.minimum(self._shares[feature], abs(query[feature]))
            gains += common if query[feature] > 0 else -common
        return gains, query


def _transposed(table: FloatArray) -> Array:
    """The transposed table as bytes, copied a few cases at a time to stay within the cache."""
    columns = np.empty(table.shape[::-1], np.uint8)
    for start in range(0, len(table), 256):
        columns[:, start : start + 256] = table[start : start + 256].astype(np.uint8).T
    return columns
