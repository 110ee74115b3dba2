"""Find the stored cases that are near copies of a query."""

from typing import NamedTuple

import numpy as np

from likecase.arrays import ByteArray, FloatArray, IntArray
from likecase.cases.fingerprint import signatures
from likecase.ranking.copies import copies_among
from likecase.store.store import Store


class Copies(NamedTuple):
    """A query's copies, the closest first."""

    numbers: IntArray
    likeness: FloatArray


NO_COPIES = Copies(np.zeros(0, int), np.zeros(0))


class CopyFinder:
    """Compares a query's fingerprint with those of stored cases."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def __call__(self, fingerprint: ByteArray, numbers: IntArray) -> Copies:
        """Those of these cases that are copies of the picture with this fingerprint."""
        if not len(numbers):
            return NO_COPIES
        places, likeness = copies_among(self._signatures(numbers), signatures(fingerprint)[0])
        return Copies(numbers[places], likeness)

    def _signatures(self, numbers: IntArray) -> FloatArray:
        return signatures(self._store.fingerprints(numbers))


class CachingCopyFinder(CopyFinder):
    """Reads each case once, for thousands of queries on a collection that does not change."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._kept: dict[int, FloatArray] = {}

    def _signatures(self, numbers: IntArray) -> FloatArray:
        wanted = numbers.tolist()
        if missing := [number for number in wanted if number not in self._kept]:
            self._kept.update(zip(missing, super()._signatures(np.array(missing)), strict=True))
        return np.array([self._kept[number] for number in wanted])
