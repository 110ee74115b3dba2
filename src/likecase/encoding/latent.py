"""Cases as mixtures of a dictionary's latent topics."""

from dataclasses import dataclass

import numpy as np

from likecase.arrays import FloatArray, Model
from likecase.encoding.dictionary import Counts, Dictionary
from likecase.encoding.training import Training
from likecase.settings import setting

FOLDING_STEPS = 50


@dataclass(frozen=True)
class LatentTopics(Dictionary):
    """pLSA-F: a case is its mixture of topics, P(z|d)."""

    latent_topics: int = setting(50, "the number of latent topics, H", 1, 2000)

    def fit(self, training: Training) -> Model:
        from likecase.encoding.plsa import plsa  # SciPy's import is slower than a search.

        counts = training.fitted(Counts.step_of(self))["counts"]
        topics = plsa(counts, self.latent_topics, self.seed).words
        return {**training.fitted(Dictionary.step_of(self)), "word_given_topic": topics}

    def vectors(self, model: Model, counts: FloatArray) -> FloatArray:
        return folded_in(counts, model["word_given_topic"])


def folded_in(counts: FloatArray, word_given_topic: FloatArray) -> FloatArray:
    """P(z|d) of any cases, by EM with the topics held still."""
    topics = word_given_topic.shape[1]
    mixtures = np.full((len(counts), topics), 1 / topics, np.float32)
    for _ in range(FOLDING_STEPS):
        mixtures *= counts / (mixtures @ word_given_topic.T) @ word_given_topic
        mixtures /= np.maximum(mixtures.sum(1, keepdims=True), 1e-15)
        np.maximum(mixtures, 1e-15, out=mixtures)
    return mixtures
