"""The bag of visual words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray, Model
from likecase.encoding.protocol import Encoder, Encoding
from likecase.encoding.training import Training
from likecase.encoding.vocabulary import vocabulary, word_finder
from likecase.settings import setting

# With fewer descriptors than this to a word, cases share no words and all are equally far apart.
DESCRIPTORS_A_WORD = 10


@dataclass(frozen=True)
class Dictionary(Encoding):
    """A histogram over k-means centres."""

    words: int = setting(1000, "the dictionary's size, M", 2, 50_000)
    seed: int = setting(0, "the start of all random choices", 0, 2**32 - 1)

    @classmethod
    def step_of(cls, encoding: "Dictionary") -> Self:
        """This class with the settings of an encoding that builds on it, so as to share its fit."""
        settings = vars(encoding)
        return cls(**{field.name: settings[field.name] for field in fields(cls)})

    def fit(self, training: Training) -> Model:
        descriptors = np.concatenate(training.descriptors)
        size = min(self.words, max(2, len(descriptors) // DESCRIPTORS_A_WORD))
        return vocabulary(descriptors, size, self.seed)

    def encoder(self, model: Model) -> Encoder:
        find, size = word_finder(model), len(model["words"])
        return lambda cases: self.vectors(model, word_counts(cases, find, size))

    def vectors(self, model: Model, counts: FloatArray) -> FloatArray:
        """The cases' vectors, from their counts of the model's words."""
        shares: FloatArray = counts / np.maximum(counts.sum(1, keepdims=True), 1)
        return shares[:, model["bins"]] if "bins" in model else shares


@dataclass(frozen=True)
class Counts(Dictionary):
    """The training cases' own counts, OCC in the paper: as many as fit in 128 MB."""

    def fit(self, training: Training) -> Model:
        model = training.fitted(Dictionary.step_of(self))
        size = len(model["words"])
        cases = training.descriptors[: 2**25 // size]
        return {"counts": word_counts(cases, word_finder(model), size)}


def word_counts(cases: Sequence[Array], find: Callable[[Array], IntArray], size: int) -> FloatArray:
    """How many of each case's descriptors fall on each word: cases × words."""
    owners = np.repeat(np.arange(len(cases)), [len(case) for case in cases])
    counts = np.zeros(len(cases) * size, np.float32)
    np.add.at(counts, owners * size + find(np.concatenate(cases)), np.float32(1))
    return counts.reshape(len(cases), size)
