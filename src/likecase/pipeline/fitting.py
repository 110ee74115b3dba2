"""Fit methods to a collection's stored descriptors, and encode its cases."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from likecase.arrays import Array, IntArray, Model
from likecase.encoding.training import Training
from likecase.parallel import threaded
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.method import Method
from likecase.ranking.sketches import is_large
from likecase.store.cases import CaseSet
from likecase.store.store import DESCRIPTORS, PATCHES, Store

SAMPLE = 4000
"""The most cases that a model is fitted on, which bounds its time and memory."""

LARGER_SAMPLE = 5 * SAMPLE

FEWEST_PARTS = 8
"""However many cases are sampled, so many of each series' slices may be among them."""


class Fitter:
    """Fits methods on the same cases, by default all, sharing what they have in common."""

    def __init__(self, store: Store, cases: CaseSet | None = None) -> None:
        self._store, self._cases = store, cases
        self._trainings: dict[str, Training] = {}

    def __call__(self, method: Method) -> Model:
        return self.training(method).fitted(method.encoding)

    def sample(self, method: Method, size: int = SAMPLE) -> CaseSet:
        """The first cases that have the method's features. The store's order is a random one."""
        described = self._store.described(method.features_key)
        if self._cases is not None:
            return self._cases[np.isin(self._cases.numbers, described)][:size]
        numbers, patients = self._store.cases.ordered(described, size)
        return CaseSet(numbers, patients, np.full(len(numbers), None))

    def training(self, method: Method) -> Training:
        """The training sample, which all methods with the same features share."""
        key = method.features_key
        if key not in self._trainings:
            training = self._drawn(method, SAMPLE)
            if is_large(*self._store.parts.extent(DESCRIPTORS + key)):
                draw_more = partial(self._drawn, method, LARGER_SAMPLE)
                training = replace(training, larger_sample=draw_more)
            self._trainings[key] = training
        return self._trainings[key]

    def embeddings(self, method: Method, numbers: IntArray) -> Embeddings:
        """The embeddings of these cases under the model that is fitted here."""
        pages = encoded(self._store, method, self(method), numbers)
        return Embeddings.joined([embeddings for _, embeddings in pages])

    def _drawn(self, method: Method, size: int) -> Training:
        """At most `size` parts, from as many cases as there are."""
        key, sample = method.features_key, self.sample(method, size)
        most_of_each = max(FEWEST_PARTS, size // max(len(sample), 1))
        by_case = [
            evenly_spaced(method.features.parts(case), most_of_each)
            for page in self._store.pages(key, sample.numbers)
            for case in self._store.descriptors(key, page)
        ]
        parts = [part for case in by_case for part in case]
        patients = np.repeat(sample.patients, [len(case) for case in by_case])
        # Patch tokens are stored of just the whole pictures and series.
        is_whole = np.isin(sample.numbers, self._store.parts.holders(PATCHES + key))
        whole_share = float(is_whole.sum() / max(len(sample), 1))
        return Training(parts[:size], patients[:size], whole_share=whole_share)


def evenly_spaced(parts: Sequence[Array], most: int) -> Sequence[Array]:
    """The middle part of each of `most` equal stretches. They are copies, to free the rest."""
    if len(parts) <= most:
        return parts
    return [parts[len(parts) * (2 * n + 1) // (2 * most)].copy() for n in range(most)]


def encoded(
    store: Store, method: Method, model: Model, numbers: IntArray
) -> Iterator[tuple[IntArray, Embeddings]]:
    """Cases and their embeddings, a page at a time."""
    key = method.features_key
    pages = ((page, store.descriptors(key, page)) for page in store.pages(key, numbers))

    def encode(page: tuple[IntArray, list[Array]]) -> tuple[IntArray, Embeddings]:
        cases, descriptors = page
        return cases, Embeddings.of(method, model, descriptors)

    return threaded(encode, pages, ahead=1) if len(numbers) > SAMPLE else map(encode, pages)
