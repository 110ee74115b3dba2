"""Find the stored cases that are near copies of a query."""

from typing import NamedTuple

import numpy as np

from likecase.arrays import FloatArray, IntArray
from likecase.cases.fingerprint import signatures
from likecase.ranking.copies import copies_among
from likecase.store.parts import Numbers
from likecase.store.store import Store


class Copies(NamedTuple):
    """A query's copies, the closest first."""

    numbers: IntArray
    likeness: FloatArray


NO_COPIES = Copies(np.zeros(0, int), np.zeros(0))


class CopyFinder:
    """Compares a query's signature with those of stored cases."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def __call__(self, signature: FloatArray, numbers: IntArray) -> Copies:
        """Those of these cases that are copies of the picture with this signature."""
        if not len(numbers):
            return NO_COPIES
        places, likeness = copies_among(self._products(signature, numbers))
        return Copies(numbers[places], likeness)

    def signatures(self, numbers: Numbers) -> FloatArray:
        """Those of stored cases."""
        return signatures(self._store.fingerprints(numbers))

    def _products(self, signature: FloatArray, numbers: IntArray) -> FloatArray:
        return self.signatures(numbers) @ signature


class CachingCopyFinder(CopyFinder):
    """Reads each case once, for thousands of queries on a collection that does not change."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._kept: dict[int, FloatArray] = {}

    def signatures(self, numbers: Numbers) -> FloatArray:
        return np.array(self._rows(numbers))

    def _products(self, signature: FloatArray, numbers: IntArray) -> FloatArray:
        # Row by row is quicker than copying the rows into one matrix first.
        return np.array(list(map(signature.dot, self._rows(numbers))))

    def _rows(self, numbers: Numbers) -> list[FloatArray]:
        wanted = np.asarray(numbers).tolist()
        if missing := [number for number in wanted if number not in self._kept]:
            self._kept.update(zip(missing, super().signatures(missing), strict=True))
        return [self._kept[number] for number in wanted]
