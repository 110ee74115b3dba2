"""Quantised vectors, by which the nearest of millions are found in milliseconds.

Each row has the signs of its projections on some random directions (Charikar 2002), and a copy at
one byte a value. Two rows at an angle θ differ in each sign with the chance θ/π, whatever the
data. So the signs tell which rows could be nearer than those found so far, and only those are
compared. A query that has close neighbours costs little, and one that has none is still right.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from likecase.arrays import BoolArray, ByteArray, FloatArray, IntArray, directions, runs, unit
from likecase.parallel import in_slices

LARGE = 50_000
"""From this many cases, or eight times as many rows, a search goes by sketches."""

BITS = 256
DEVIATIONS = 1.5
"""How far past the expected number of differing signs a row is still compared."""

FIRST_ROUND = 1000
"""About so many rows, those with the fewest differing signs, are compared first."""

STRIDE = 61
"""That round is planned on a sample of one row in so many."""

PAGE = 512
"""So many rows, as floats, stay in the processor's cache."""


def is_large(cases: int, rows: int) -> bool:
    return max(cases, rows // 8) >= LARGE


@dataclass(frozen=True, eq=False)
class Sketches:
    """Quantised vectors, one row for each part of each case."""

    owners: IntArray
    """Each row's case. They ascend."""
    signs: ByteArray
    """The signs of each row's random projections, eight to a byte."""
    values: NDArray[np.int8]
    """Each row, scaled so that its largest value is ±127."""
    steps: FloatArray
    """The factor that makes a row of `values` a unit vector."""
    lengths: FloatArray
    """Each row's length before it was quantised."""

    @classmethod
    def of(cls, rows: FloatArray, owners: IntArray) -> Sketches:
        largest = np.maximum(abs(rows).max(1, keepdims=True), 1e-30)
        values = np.rint(rows * (127 / largest))
        steps = 1 / np.maximum(np.linalg.norm(values, axis=1), 1)
        lengths = np.linalg.norm(rows, axis=1)
        return cls(owners, _signs(rows), values.astype(np.int8), steps, lengths)

    @classmethod
    def joined(cls, blocks: Iterable[Any], rows: int) -> Sketches:
        """Join blocks that give their arrays by name, and have so many `rows` in all.

        They are copied in one at a time, so that two copies of all are never in memory.
        """
        arrays: dict[str, Any] = {}
        start = 0
        for block in blocks:
            count = len(block["owners"])
            if not count:
                continue
            for field in fields(cls):
                part = block[field.name]
                if field.name not in arrays:
                    arrays[field.name] = np.empty((rows, *part.shape[1:]), part.dtype)
                arrays[field.name][start : start + count] = part
            start += count
        return cls(**arrays)

    def rough(self, cases: IntArray) -> tuple[FloatArray, IntArray]:
        """These cases' rows as floats again, and how many each case has."""
        starts = np.searchsorted(self.owners, cases, "left")
        sizes = np.searchsorted(self.owners, cases, "right") - starts
        rows = runs(starts, sizes)
        return self.values[rows] * (self.steps[rows] * self.lengths[rows])[:, None], sizes

    def nearest(
        self, query: FloatArray, among: BoolArray, count: int, *, by_angle: bool
    ) -> IntArray:
        """The `count` cases with the nearest rows, by angle or else by distance.

        `among` is a mask by case. Each round compares the rows within a Hamming distance of the
        query, and the worst of the best so far says how far the next round has to reach.
        """
        hamming = self._remembered_distances(_signs(query[None]).tobytes())
        direction, length = unit(query).astype(np.float32), np.linalg.norm(query)
        done, reach = -1, self._first_reach(hamming, among, count)
        best, cosines = np.zeros(0, int), np.zeros(0, np.float32)
        while reach > done:
            new = np.flatnonzero(hamming <= reach)
            new = new[(hamming[new] > done) & among[self.owners[new]]]
            rows = np.concatenate([best, new])
            cosines = np.concatenate([cosines, self._cosines(new, direction)])
            lengths = self.lengths[rows]
            # By distance, the score is |query|² − |query − row|².
            scores = cosines if by_angle else lengths * (2 * length * cosines - lengths)
            kept = _best_of_each(scores, self.owners[rows], count)
            best, cosines, done = rows[kept], cosines[kept], reach
            reach = _reach(float(cosines.min())) if len(best) == count else BITS
        return self.owners[best]

    def _first_reach(self, hamming: IntArray, among: BoolArray, count: int) -> int:
        sample = hamming[::STRIDE][among[self.owners[::STRIDE]]]
        rank = max(FIRST_ROUND, 4 * count) // STRIDE
        return int(np.partition(sample, rank)[rank]) if rank < len(sample) else BITS

    @cached_property
    def _remembered_distances(self) -> Callable[[bytes], IntArray]:
        """One search asks for a query's nearest under several masks."""
        return lru_cache(1)(self._hamming_distances)

    def _hamming_distances(self, packed: bytes) -> IntArray:
        """In how many signs each row differs from these."""
        import faiss

        signs = np.frombuffer(packed, np.uint8).copy()
        distances = np.empty(len(self.signs), np.int32)
        query, rows, out = map(faiss.swig_ptr, (signs, self.signs, distances))
        faiss.hammings(query, rows, 1, len(distances), BITS // 8, out)
        return distances

    def _cosines(self, rows: IntArray, direction: FloatArray) -> FloatArray:
        products = np.empty(len(rows), np.float32)

        def multiply(page: slice) -> None:
            products[page] = self.values.take(rows[page], 0).astype(np.float32) @ direction

        in_slices(multiply, len(rows), PAGE, per_thread=32)
        return products * self.steps[rows]


def _signs(rows: FloatArray) -> ByteArray:
    return np.packbits(rows @ directions(rows.shape[1], BITS) > 0, axis=1)


def _reach(cosine: float) -> int:
    """The Hamming distance within which most rows of at least this cosine lie."""
    chance = np.arccos(np.clip(cosine, -1, 1)) / np.pi
    deviation = np.sqrt(BITS * chance * (1 - chance))
    return min(BITS, int(BITS * chance + DEVIATIONS * deviation) + 1)


def _best_of_each(scores: FloatArray, owners: IntArray, count: int) -> IntArray:
    """The places of the best rows, one for each of the best `count` owners."""
    depth = count
    while True:
        is_all = depth >= len(scores)
        places = np.arange(len(scores)) if is_all else np.argpartition(-scores, depth)[:depth]
        order = places[np.argsort(-scores[places])]
        firsts = np.sort(np.unique(owners[order], return_index=True)[1])
        if len(firsts) >= count or is_all:
            return np.asarray(order[firsts[:count]])
        depth *= 8
