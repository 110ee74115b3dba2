"""Histograms over a large dictionary, kept as the few words that each case has."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likecase.arrays import Array, FloatArray, Model
from likecase.encoding.protocol import Encoder, Encoding
from likecase.encoding.training import Training

LEAST_ROOM = 256
SKETCH = 1024


@dataclass(frozen=True)
class WordLists(Encoding):
    """A vector's first half is words, and its second half their shares, both padded with 0."""

    inner: Encoding

    def fit(self, training: Training) -> Model:
        room = max(LEAST_ROOM, *map(len, training.descriptors))
        return {**training.fitted(self.inner), "room": np.array(room)}

    def encoder(self, model: Model) -> Encoder:
        encode, room = self.inner.encoder(model), int(model["room"])

        def lists(cases: Sequence[Array]) -> FloatArray:
            found = np.zeros((len(cases), 2, room), np.float32)
            for row, shares in zip(found, encode(cases), strict=True):
                words = np.flatnonzero(shares)
                # A case can have more than any that was fitted on, and then loses its rarest.
                words = words[np.argsort(-shares[words], kind="stable")[:room]]
                row[:, : len(words)] = words, shares[words]
            return found.reshape(len(cases), -1)

        return lists

    def points(self, model: Model, vectors: FloatArray) -> FloatArray:
        """A count sketch, which keeps distances nearly as they are."""
        words, shares = np.hsplit(vectors, 2)
        rounds, bins = np.divmod(words.astype(np.int64), SKETCH)
        signs = np.random.default_rng(0).choice([-1, 1], (64, SKETCH))[rounds % 64, bins]
        sketches = np.zeros((len(vectors), SKETCH), np.float32)
        np.add.at(sketches, (np.arange(len(vectors))[:, None], bins), signs * shares)
        return sketches
