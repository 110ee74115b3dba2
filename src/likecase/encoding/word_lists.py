"""Histograms over a large dictionary, kept as the few words that each case has."""

from dataclasses import dataclass

import numpy as np

from likecase.arrays import FloatArray, Model
from likecase.encoding.protocol import Encoder, Encoding
from likecase.encoding.training import Training

SHORTEST_LIST = 256
SKETCH = 1024


@dataclass(frozen=True)
class WordLists(Encoding):
    """A vector's first half is words, and its second half their shares, both padded with 0."""

    inner: Encoding

    def fit(self, training: Training) -> Model:
        length = max(SHORTEST_LIST, *map(len, training.descriptors))
        return {**training.fitted(self.inner), "room": np.array(length)}

    def encoder(self, model: Model) -> Encoder:
        encode, length = self.inner.encoder(model), int(model["room"])
        return lambda cases: word_lists(encode(cases), length)

    def points(self, model: Model, vectors: FloatArray) -> FloatArray:
        """A count sketch, which keeps distances nearly as they are."""
        words, shares = np.hsplit(vectors, 2)
        rounds, bins = np.divmod(words.astype(np.int64), SKETCH)
        signs = np.random.default_rng(0).choice([-1, 1], (64, SKETCH))[rounds % 64, bins]
        sketches = np.zeros((len(vectors), SKETCH), np.float32)
        np.add.at(sketches, (np.arange(len(vectors))[:, None], bins), signs * shares)
        return sketches


def word_lists(histograms: FloatArray, length: int) -> FloatArray:
    """Each histogram's commonest words, at most `length` of them, and then their shares."""
    lists = np.zeros((len(histograms), 2, length), np.float32)
    for row, shares in zip(lists, histograms, strict=True):
        words = np.flatnonzero(shares)
        words = words[np.argsort(-shares[words], kind="stable")[:length]]
        row[:, : len(words)] = words, shares[words]
    return lists.reshape(len(histograms), -1)
