"""PD-LST's pruned dictionary, and the other ways of choosing words that it is compared with."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from likecase.arrays import FloatArray, IntArray, Model
from likecase.encoding.dictionary import Counts, Dictionary
from likecase.encoding.latent import LatentTopics
from likecase.encoding.significance import Significance, portion
from likecase.encoding.training import Training
from likecase.progress import counted, notify
from likecase.settings import setting


@dataclass(frozen=True)
class Selection(Dictionary):
    """Keeps the best words. Descriptors move to the nearest one kept, or lose their bin."""

    keep: float = setting(0.2, "the share of words kept, p", 0.0001, 1)
    reassigns: ClassVar[bool] = False

    @abstractmethod
    def order(self, training: Training) -> IntArray:
        """All words, the best first."""

    def fit(self, training: Training) -> Model:
        full = training.fitted(Dictionary.step_of(self))
        kept = np.sort(self.order(training)[: portion(self.keep, len(full["words"]))])
        if self.reassigns:
            return {**full, "words": full["words"][kept], "kept": kept}
        return {**full, "bins": kept}

    def vectors(self, model: Model, counts: FloatArray) -> FloatArray:
        """A histogram, also in a subclass that uses latent topics to choose its words."""
        return Dictionary.vectors(self, model, counts)


@dataclass(frozen=True)
class PrunedDictionary(Selection, Significance):
    """PD-LST: the most significant words."""

    reassigns: ClassVar[bool] = True

    def order(self, training: Training) -> IntArray:
        ranking = training.fitted(Significance.step_of(self))
        kept = ranking["ranked"][: portion(self.keep, len(ranking["ranked"]))]
        if unlinked := int(np.count_nonzero(ranking["significance"][kept] == 0)):
            notify(
                f"The pruned dictionary keeps {counted(unlinked, 'word')} linked to no topic. "
                "Raise links or lower keep to avoid that."
            )
        return ranking["ranked"]


@dataclass(frozen=True)
class Truncated(PrunedDictionary):
    """TD: PD-LST's words, with the other bins deleted."""

    reassigns: ClassVar[bool] = False


@dataclass(frozen=True)
class Meaningful(Selection, LatentTopics):
    """pLSA-P: the words that stand highest in any one topic."""

    def order(self, training: Training) -> IntArray:
        topics = training.fitted(LatentTopics.step_of(self))["word_given_topic"]
        # For each topic and word, how many words are no more probable.
        ranks = [np.searchsorted(np.sort(topic), topic, side="right") for topic in topics.T]
        return np.lexsort((-topics.max(1), -np.max(ranks, 0)))


@dataclass(frozen=True)
class Infrequent(Selection):
    """OCC: the words that occur least."""

    def order(self, training: Training) -> IntArray:
        return np.argsort(training.fitted(Counts.step_of(self))["counts"].sum(0), kind="stable")


@dataclass(frozen=True)
class Rare(Selection):
    """IDF: the words with the highest ln(N / df), which are those in the fewest cases."""

    def order(self, training: Training) -> IntArray:
        cases = np.count_nonzero(training.fitted(Counts.step_of(self))["counts"], axis=0)
        return np.argsort(np.where(cases, cases, np.inf), kind="stable")


@dataclass(frozen=True)
class RandomWords(Selection):
    """A control: as many words as PD-LST keeps, picked blindly."""

    reassigns: ClassVar[bool] = True

    def order(self, training: Training) -> IntArray:
        words = training.fitted(Dictionary.step_of(self))["words"]
        return np.random.default_rng([self.seed, 1]).permutation(len(words))


@dataclass(frozen=True)
class SmallDictionary(Dictionary):
    """A control: a fresh k-means with as many words as PD-LST keeps."""

    keep: float = setting(0.2, "the share of words kept, p", 0.0001, 1)

    def fit(self, training: Training) -> Model:
        full = training.fitted(Dictionary.step_of(self))["words"]
        return training.fitted(Dictionary(portion(self.keep, len(full)), self.seed))


@dataclass(frozen=True)
class WeightedWords(Significance):
    """VWW: all words, each weighted by its significance."""

    weighting: str = setting("presence", "what is weighted", choices=("presence", "frequency"))

    def fit(self, training: Training) -> Model:
        weights = training.fitted(Significance.step_of(self))["significance"].astype(np.float32)
        return {**training.fitted(Dictionary.step_of(self)), "significance": weights}

    def vectors(self, model: Model, counts: FloatArray) -> FloatArray:
        shares = Dictionary.vectors(self, model, counts)
        amounts = shares > 0 if self.weighting == "presence" else shares
        return np.asarray(model["significance"] * amounts)
