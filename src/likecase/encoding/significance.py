"""The heart of PD-LST: words and latent topics that score each other (Zhang et al. 2016)."""

from dataclasses import dataclass

import numpy as np

from likecase.arrays import FloatArray, IntArray, Model, unit
from likecase.encoding.latent import LatentTopics
from likecase.encoding.training import Training
from likecase.settings import setting


@dataclass(frozen=True)
class _WordPlaces(LatentTopics):
    """Each word's place in each topic, which every threshold on the links starts from."""

    def fit(self, training: Training) -> Model:
        topics = training.fitted(LatentTopics.step_of(self))["word_given_topic"]
        return {"places": word_places(topics)}


@dataclass(frozen=True)
class Significance(LatentTopics):
    """The step of PD-LST that scores and ranks a dictionary's words."""

    links: float = setting(0.2, "the share of words linked to each topic, twth", 0.0001, 1)
    iterations: int = setting(20, "rounds of the ranking, T", 1, 10_000)

    def fit(self, training: Training) -> Model:
        topics = training.fitted(LatentTopics.step_of(self))["word_given_topic"]
        links = topic_links(training.fitted(_WordPlaces.step_of(self))["places"], self.links)
        significance, contribution = word_significance(links, self.iterations)
        return {
            "significance": significance,
            "contribution": contribution,
            "ranked": ranked_words(topics, significance, contribution),
        }


def word_places(word_given_topic: FloatArray) -> IntArray:
    """Words × topics: 0 for a topic's most probable word, 1 for the next. Ties go by index."""
    return np.argsort(-word_given_topic, axis=0, kind="stable").argsort(0).astype(np.int32)


def topic_links(places: IntArray, share: float) -> FloatArray:
    """B, words × topics: 1 where a word is in the topic's most probable `share` (Eq. 3)."""
    return (places < portion(share, len(places))).astype(float)


def word_significance(links: FloatArray, iterations: int = 20) -> tuple[FloatArray, FloatArray]:
    """Score words and topics by each other (Algorithm 1): significance S and contribution C.

    S approaches the principal eigenvector of BBᵀ.
    """
    contribution: FloatArray = np.ones(links.shape[1])
    for _ in range(iterations):
        significance = unit(links @ contribution)
        contribution = unit(links.T @ significance)
    return significance, contribution


def ranked_words(
    word_given_topic: FloatArray, significance: FloatArray, contribution: FloatArray
) -> IntArray:
    """Words from the most significant down. Ties go to the word that weighty topics use more."""
    # Words with the same links must tie, in whatever order their sums were rounded.
    return np.lexsort((-(word_given_topic @ contribution), -significance.round(12)))


def portion(share: float, total: int) -> int:
    """That share of the total, rounded, and at least 1."""
    return max(1, round(share * total))
