"""PD-LST: a dictionary pruned by latent semantic topics (Zhang et al. 2016)."""

from dataclasses import dataclass

import numpy as np

from likecase.arrays import FloatArray, IntArray, Model, unit
from likecase.encoding.dictionary import Dictionary, word_counts
from likecase.encoding.training import Training
from likecase.progress import counted, notify
from likecase.settings import setting


@dataclass(frozen=True)
class PrunedDictionary(Dictionary):
    """A histogram over the most significant words, to which all descriptors are reassigned."""

    latent_topics: int = setting(50, "the number of latent topics, H", 1, 2000)
    links: float = setting(0.2, "the share of words linked to each topic, twth", 0.0001, 1)
    iterations: int = setting(20, "rounds of the ranking, T", 1, 10_000)
    keep: float = setting(0.2, "the share of words kept, p", 0.0001, 1)

    def fit(self, training: Training) -> Model:
        from likecase.encoding.plsa import plsa  # SciPy's import is slower than a search.

        words = training.fitted(Dictionary(self.words, self.seed))["words"]
        topics = plsa(word_counts(training.descriptors, words), self.latent_topics, self.seed)
        links = topic_links(topics.words, self.links)
        kept = ranked_words(topics.words, links, self.iterations)[: _share(self.keep, len(words))]
        if unlinked := int(np.count_nonzero(~links[kept].any(1))):
            notify(
                f"pd-lst keeps {counted(unlinked, 'word')} linked to no topic. "
                "Raise links or lower keep to avoid that."
            )
        return {"words": words[kept]}


def topic_links(word_given_topic: FloatArray, share: float) -> FloatArray:
    """B, words × topics: 1 where a word is in the topic's most probable `share` (Eq. 3)."""
    order = np.argsort(-word_given_topic, axis=0, kind="stable")
    links = np.zeros(word_given_topic.shape)
    np.put_along_axis(links, order[: _share(share, len(links))], 1, axis=0)
    return links


def word_significance(links: FloatArray, iterations: int = 20) -> tuple[FloatArray, FloatArray]:
    """Score words and topics by each other (Algorithm 1): significance S and contribution C.

    S approaches the principal eigenvector of BBᵀ.
    """
    contribution: FloatArray = np.ones(links.shape[1])
    for _ in range(iterations):
        significance = unit(links @ contribution)
        contribution = unit(links.T @ significance)
    return significance, contribution


def ranked_words(word_given_topic: FloatArray, links: FloatArray, iterations: int) -> IntArray:
    """Words from the most significant down. Ties go to the word that weighty topics use more."""
    significance, contribution = word_significance(links, iterations)
    # Words with the same links must tie, in whatever order their sums were rounded.
    return np.lexsort((-(word_given_topic @ contribution), -significance.round(12)))


def _share(share: float, total: int) -> int:
    return max(1, round(share * total))
