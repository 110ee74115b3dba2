"""Short stand-ins for vectors, by which the nearest of millions are found in milliseconds.

Each row has the signs of its projections on some random directions (Charikar 2002), and a copy at
one byte a value. Two rows at an angle θ differ in each sign with the chance θ/π, whatever the
data. So the signs tell which rows could be nearer than those found so far, and only those are
compared. A query that has close neighbours costs little, and one that has none is still right.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from likecase.arrays import BoolArray, ByteArray, FloatArray, IntArray, directions, unit

LARGE = 50_000
"""From this many cases, or eight times as many rows, a search goes by sketches."""

BITS = 256
DEVIATIONS = 1.5
"""How far past the expected number of differing signs a row is still compared."""

FIRST, STRIDE, PAGE = 1000, 61, 512


def is_large(cases: int, rows: int) -> bool:
    return max(cases, rows // 8) >= LARGE


@dataclass(frozen=True, eq=False)
class Sketches:
    owners: IntArray
    """Each row's case. They ascend."""
    signs: ByteArray
    values: np.ndarray[Any, np.dtype[np.int8]]
    steps: FloatArray
    """What makes a row of `values` a unit vector."""
    lengths: FloatArray

    @classmethod
    def of(cls, rows: FloatArray, owners: IntArray) -> Sketches:
        values = np.rint(rows * (127 / np.maximum(abs(rows).max(1, keepdims=True), 1e-30)))
        steps = 1 / np.maximum(np.linalg.norm(values, axis=1), 1)
        return cls(owners, _signs(rows), values.astype("i1"), steps, np.linalg.norm(rows, axis=1))

    @classmethod
    def joined(cls, blocks: Iterable[Any], rows: int) -> Sketches:
        """From blocks that give their arrays by name, without holding two copies of all."""
        whole: dict[str, Any] = {}
        start = 0
        for block in blocks:
            if count := len(block["owners"]):
                for name in (field.name for field in fields(cls)):
                    part = block[name]
                    if not start:
                        whole[name] = np.empty((rows, *part.shape[1:]), part.dtype)
                    whole[name][start : start + count] = part
            start += count
        return cls(**whole)

    def rough(self, cases: IntArray) -> tuple[FloatArray, IntArray]:
        """All their rows, nearly as they were, and how many each has."""
        starts, ends = (np.searchsorted(self.owners, cases, side) for side in ("left", "right"))
        sizes = ends - starts
        rows = np.repeat(ends - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
        return self.values[rows] * (self.steps[rows] * self.lengths[rows])[:, None], sizes

    def nearest(
        self, query: FloatArray, among: BoolArray, count: int, *, by_angle: bool
    ) -> IntArray:
        """The cases with the nearest rows, by angle or else by distance. `among` goes by case."""
        differing = self._differing(_signs(query[None]))
        direction, length = unit(query).astype(np.float32), np.linalg.norm(query)
        sample = differing[::STRIDE][among[self.owners[::STRIDE]]]
        rank = max(FIRST, 4 * count) // STRIDE
        done, limit = -1, np.partition(sample, rank)[rank] if rank < len(sample) else BITS
        best, cosines = np.zeros(0, int), np.zeros(0, np.float32)
        while limit > done:
            rows = np.flatnonzero(differing <= limit)
            rows = rows[(differing[rows] > done) & among[self.owners[rows]]]
            cosines = np.concatenate([cosines, self._cosines(rows, direction)])
            rows = np.concatenate([best, rows])
            lengths = self.lengths[rows]
            scores = cosines if by_angle else lengths * (2 * length * cosines - lengths)
            kept = _best_of_each(scores, self.owners[rows], count)
            best, cosines, done = rows[kept], cosines[kept], limit
            limit = _reach(float(cosines.min())) if len(best) == count else BITS
        return self.owners[best]

    def _differing(self, signs: ByteArray) -> IntArray:
        import faiss

        found = np.empty(len(self.signs), np.int32)
        pointer = faiss.swig_ptr
        faiss.hammings(
            pointer(signs), pointer(self.signs), 1, len(found), BITS // 8, pointer(found)
        )
        return found

    def _cosines(self, rows: IntArray, direction: FloatArray) -> FloatArray:
        found = np.empty(len(rows), np.float32)
        for at in range(0, len(rows), PAGE):  # Each page stays in the cache.
            found[at : at + PAGE] = (
                self.values.take(rows[at : at + PAGE], 0).astype("f") @ direction
            )
        return found * self.steps[rows]


def _signs(rows: FloatArray) -> ByteArray:
    return np.packbits(rows @ directions(rows.shape[1], BITS) > 0, axis=1)


def _reach(cosine: float) -> int:
    share = np.arccos(np.clip(cosine, -1, 1)) / np.pi
    return min(BITS, int(BITS * share + DEVIATIONS * np.sqrt(BITS * share * (1 - share))) + 1)


def _best_of_each(scores: FloatArray, owners: IntArray, count: int) -> IntArray:
    """The places of the best rows, one for each of the best `count` owners."""
    depth = count
    while True:
        places = np.argpartition(-scores, depth)[:depth] if depth < len(scores) else None
        order = np.argsort(-scores) if places is None else places[np.argsort(-scores[places])]
        firsts = np.sort(np.unique(owners[order], return_index=True)[1])
        if len(firsts) >= count or places is None:
            return np.asarray(order[firsts[:count]])
        depth *= 8
