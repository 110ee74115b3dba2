"""The bag of visual words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likecase.arrays import Array, FloatArray, Model
from likecase.encoding.kmeans import kmeans, nearest
from likecase.encoding.training import Encoder, Training
from likecase.settings import setting

# With fewer descriptors than this to a word, cases share no words and all are equally far apart.
DESCRIPTORS_A_WORD = 10


@dataclass(frozen=True)
class Dictionary:
    """A histogram over k-means centres."""

    words: int = setting(1000, "the dictionary's size, M", 2, 20_000)
    seed: int = setting(0, "the start of all random choices", 0, 2**32 - 1)

    def fit(self, training: Training) -> Model:
        descriptors = np.concatenate(training.descriptors)
        size = min(self.words, max(2, len(descriptors) // DESCRIPTORS_A_WORD))
        return {"words": kmeans(descriptors, size, self.seed)}

    def encoder(self, model: Model) -> Encoder:
        def histograms(cases: Sequence[Array]) -> FloatArray:
            counts = word_counts(cases, model["words"])
            counts /= np.maximum(counts.sum(1, keepdims=True), 1)
            return counts

        return histograms


def word_counts(cases: Sequence[Array], words: FloatArray) -> FloatArray:
    """How many of each case's descriptors fall on each word: cases × words."""
    owners = np.repeat(np.arange(len(cases)), [len(case) for case in cases])
    cells = owners * len(words) + nearest(np.concatenate(cases), words)
    counts = np.bincount(cells, minlength=len(cases) * len(words))
    return counts.reshape(len(cases), len(words)).astype(np.float32)
