"""Score pictures by words, through the image-text network that described them."""

from functools import cached_property

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray, Model, unit
from likecase.features.network.network import Network
from likecase.features.text.text_tower import text_tower
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.method import Method
from likecase.ranking.neighbours import best_among
from likecase.ranking.smoothing import smoothed, standardised
from likecase.searching.studies.grouping import Studies
from likecase.store.blocks import SIZE, Blocks
from likecase.store.store import DESCRIPTORS, Store
from likecase.store.studies import first_cases

BACKGROUND = "a medical image"
"""Some pictures suit any medical words. A picture's likeness to these is taken off its score."""

STUDY_SHARE = 0.6
"""So much of a case's score is the mean of its study's, whose images have one subject."""

MOST_SMOOTHED = 1500
"""How many of the best cases have their scores smoothed over their neighbours."""


def has_text_tower(method: Method) -> bool:
    return isinstance(method.features, Network) and bool(method.features.image_text_weights)


class PictureSearch:
    """The image embeddings of one revision of a collection. The method `has_text_tower`."""

    def __init__(self, store: Store, method: Method) -> None:
        assert isinstance(method.features, Network)
        self._store, self._key, self._network = store, method.features_key, method.features
        self._method = method

    @cached_property
    def has(self) -> BoolArray:
        """A mask of the cases that it can score."""
        found = np.zeros(self._store.cases.span, bool)
        found[self._store.described(self._key)] = True
        return found

    def scores(self, text: str) -> FloatArray:
        """By number, in standard deviations above the mean of the cases."""
        tower = text_tower(str(self._network.image_text_weights))
        query = tower(text) - tower(BACKGROUND)
        products = self._embeddings[:, : len(query)] @ query
        scores = standardised(products, products[self.has])
        # Words place a picture only roughly, and its neighbours have much the same subject.
        if len(best := best_among(scores, self._is_encoded, MOST_SMOOTHED)):
            scores[best] = smoothed(scores[best], self._appearance(best))
        return (1 - STUDY_SHARE) * scores + STUDY_SHARE * self._studies.mean_for_cases(scores)

    @cached_property
    def _studies(self) -> Studies:
        return Studies(first_cases(self._store.database), np.flatnonzero(self.has))

    @cached_property
    def _embeddings(self) -> FloatArray:
        blocks = Blocks(self._store.database, DESCRIPTORS + self._key, self._derive)
        return np.concatenate([block[""] for block in blocks], dtype=np.float32)

    @cached_property
    def _is_encoded(self) -> BoolArray:
        return np.isin(np.arange(len(self.has)), self._store.methods.encoded(self._method.name))

    @cached_property
    def _model(self) -> Model:
        return self._store.methods.model(self._method.name)

    def _appearance(self, numbers: IntArray) -> FloatArray:
        """The method's first view of these cases, which tells neighbours better than SigLIP's."""
        rows, sizes = self._store.methods.vectors(self._method.name, numbers)
        view, *_ = Embeddings(self._method, self._model, rows, sizes).views.values()
        return unit(view)

    def _derive(self, numbers: IntArray) -> dict[str, Array]:
        [any_case] = self._store.descriptors(self._key, [int(self.has.argmax())])
        block = np.zeros((SIZE, len(self._embedding(any_case))), np.float16)
        for page in self._store.pages(self._key, numbers):
            block[page % SIZE] = list(
                map(self._embedding, self._store.descriptors(self._key, page))
            )
        return {"": block}

    def _embedding(self, descriptors: Array) -> FloatArray:
        """That of a series is the mean of its slices'."""
        return unit(unit(self._network.image_embeddings(descriptors).astype(np.float32)).mean(0))
