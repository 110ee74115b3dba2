"""Encode the same cases under many settings, measuring their distances to a dictionary once."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray, squared_distances
from likecase.encoding.dictionary import Dictionary, word_counts
from likecase.encoding.kmeans import nearest
from likecase.encoding.protocol import Encoding
from likecase.encoding.regions import RegionBags
from likecase.encoding.training import Training
from likecase.encoding.vocabulary import word_finder
from likecase.parallel import threaded

SHORTLIST = 24
PAGE = 512


class Shortlist:
    """Each descriptor's nearest words in order, from which any pruning is looked up."""

    def __init__(self, cases: Sequence[Array], words: FloatArray) -> None:
        self._descriptors, self._words = np.concatenate(cases), words
        self._owners = np.repeat(np.arange(len(cases)), [len(case) for case in cases])
        pages = np.split(self._descriptors, range(PAGE, len(self._descriptors), PAGE))
        nearest_words = np.concatenate(list(threaded(self._nearest_words, pages)))
        self._by_rank = np.ascontiguousarray(nearest_words.T)

    def counts(self, kept: IntArray) -> FloatArray:
        """Cases × kept words, with each descriptor on the nearest word that is kept."""
        places = np.full(len(self._words), -1)
        places[kept] = np.arange(len(kept))
        found = places.take(self._by_rank[0])
        unassigned = np.flatnonzero(found < 0)
        for words in self._by_rank[1:]:
            moved = places.take(words.take(unassigned))
            found[unassigned] = moved
            unassigned = unassigned[moved < 0]
        if len(unassigned):
            found[unassigned] = nearest(self._descriptors[unassigned], self._words[kept])
        cases = self._owners[-1] + 1
        counts = np.bincount(self._owners * len(kept) + found, minlength=cases * len(kept))
        return counts.reshape(cases, -1).astype(np.float32)

    def _nearest_words(self, descriptors: Array) -> IntArray:
        """Descriptors × ranks. Of equally near words, the first in the dictionary comes first."""
        length = min(SHORTLIST, len(self._words))
        distances = squared_distances(descriptors.astype(np.float32), self._words)
        top = np.sort(np.argpartition(distances, length - 1)[:, :length])
        order = np.argsort(np.take_along_axis(distances, top, 1), kind="stable")
        return np.take_along_axis(top, order, 1).astype(np.int32)


class Recounter:
    """Fits encodings on `training` and gives the vectors of `cases`."""

    def __init__(self, training: Training, cases: Sequence[Array]) -> None:
        self._training, self._cases = training, cases
        self._shortlist = cache(lambda full: Shortlist(cases, training.fitted(full)["words"]))
        self._counts: dict[bytes, FloatArray] = {}

    def __call__(self, encoding: Encoding) -> FloatArray:
        if isinstance(encoding, RegionBags):
            return self._of_bags(encoding.inner)
        model = encoding.fit(self._training)  # Not kept: a sweep has thousands.
        if not isinstance(encoding, Dictionary) or "branches" in model:
            return encoding.encoder(model)(self._cases)
        if "kept" in model:
            shortlist = self._shortlist(Dictionary.step_of(encoding))
            return encoding.vectors(model, shortlist.counts(model["kept"]))
        words = model["words"].tobytes()
        if words not in self._counts:
            self._counts[words] = word_counts(self._cases, word_finder(model), len(model["words"]))
        return encoding.vectors(model, self._counts[words])

    @cached_property
    def _of_bags(self) -> "Recounter":
        """The same, for subjects as bags of regions."""
        bag = RegionBags.bagger(self._training)
        return Recounter(self._training.derived(RegionBags, bag), list(map(bag, self._cases)))
