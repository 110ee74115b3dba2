"""The pictures that a collection keeps of some cases: one a case, or for a series one a slice."""

import numpy as np

from likecase.arrays import IntArray
from likecase.audit.previews import Preview
from likecase.store.store import Store


class Pictures:
    def __init__(self, store: Store, numbers: IntArray) -> None:
        self._store, self._numbers = store, numbers
        self.is_shown = np.isin(numbers, store.with_thumbnails())
        """For each case, whether it has a thumbnail. If not, its fingerprint stands for it."""
        is_series = self.is_shown & np.isin(numbers, store.with_slices())
        self.counts = np.ones(len(numbers), int)
        self.counts[is_series] = [len(store.slice_numbers(n)) for n in numbers[is_series].tolist()]
        self.cases = np.arange(len(numbers)).repeat(self.counts)
        """For each picture, the place of its case."""
        self.firsts = np.cumsum(self.counts) - self.counts
        """For each case, the place of its first picture."""

    def previews(self, places: IntArray) -> list[Preview]:
        found = []
        for place, case in zip(places.tolist(), self.cases[places].tolist(), strict=True):
            number = int(self._numbers[case])
            thumbnail = self._store.thumbnail_of_row(number, place - self.firsts[case])
            found.append(Preview(thumbnail or self._store.fingerprints([number])[0]))
        return found
