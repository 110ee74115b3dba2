"""Fit methods to stored descriptors, and keep a collection's vectors up to date."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from likecase.arrays import Array, IntArray, Model
from likecase.encoding.training import Training
from likecase.errors import LikecaseError
from likecase.parallel import threaded
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.method import Method
from likecase.pipeline.quantising import store_sketches
from likecase.progress import progress
from likecase.ranking.out_of_distribution import familiar_from, outlines
from likecase.ranking.sketches import is_large
from likecase.store.cases import CaseSet
from likecase.store.methods import HeldMethod
from likecase.store.store import DESCRIPTORS, Store

SAMPLE = 4000
"""The most cases that a model is fitted on, which bounds its time and memory."""

CROWD = 5 * SAMPLE

OUTGROWN = 3
"""A model is fitted again when the collection is this many times its size at the last fit.

An encoding may set its own `outgrown`.
"""

INTERIM = 10
"""The same, for a model that only serves until a run of indexing ends."""

FEWEST_ROWS = 8
"""Of each series in the sample."""


class Fitter:
    """Fits methods on the same cases, by default all, sharing what they have in common."""

    def __init__(self, store: Store, cases: CaseSet | None = None) -> None:
        self._store, self._cases = store, cases
        self._trainings: dict[str, Training] = {}

    def __call__(self, method: Method) -> Model:
        return self.training(method).fitted(method.encoding)

    def sample(self, method: Method, size: int = SAMPLE) -> CaseSet:
        """The start of the roster, whose order is random."""
        described = self._store.described(method.features_key)
        if self._cases is not None:
            return self._cases[np.isin(self._cases.numbers, described)][:size]
        numbers, patients = self._store.cases.ordered(described, size)
        return CaseSet(numbers, patients, np.full(len(numbers), None))

    def training(self, method: Method) -> Training:
        key = method.features_key
        if key not in self._trainings:
            is_crowded = is_large(*self._store.parts.extent(DESCRIPTORS + key))
            crowd = partial(self._drawn, method, CROWD) if is_crowded else None
            self._trainings[key] = replace(self._drawn(method, SAMPLE), crowd=crowd)
        return self._trainings[key]

    def space(self, method: Method, numbers: IntArray) -> Embeddings:
        return Embeddings.joined(
            [part for _, part in encoded(self._store, method, self(method), numbers)]
        )

    def _drawn(self, method: Method, size: int) -> Training:
        key, sample = method.features_key, self.sample(method, size)
        share = max(FEWEST_ROWS, size // max(len(sample), 1))
        parts = [
            spread(method.rows(case), share)
            for page in self._store.pages(key, sample.numbers)
            for case in self._store.descriptors(key, page)
        ]
        rows = [row for part in parts for row in part][:size]
        return Training(rows, np.repeat(sample.patients, list(map(len, parts)))[:size])


def spread(rows: Sequence[Array], most: int) -> Sequence[Array]:
    if len(rows) <= most:
        return rows
    return [rows[len(rows) * (2 * n + 1) // (2 * most)].copy() for n in range(most)]


def encoded(
    store: Store, method: Method, model: Model, numbers: IntArray
) -> Iterator[tuple[IntArray, Embeddings]]:
    """Cases and their vectors, a page at a time."""
    key = method.features_key
    pages = ((page, store.descriptors(key, page)) for page in store.pages(key, numbers))

    def encode(page: tuple[IntArray, list[Array]]) -> tuple[IntArray, Embeddings]:
        return page[0], Embeddings.of(method, model, page[1])

    return threaded(encode, pages, ahead=1) if len(numbers) > SAMPLE else map(encode, pages)


def update(
    store: Store, methods: Sequence[Method], *, refit: Container[str] = (), interim: bool = False
) -> list[str]:
    """Encode the cases that lack a vector, fitting first where due. Names the methods fitted.

    An `interim` update, during a run or after one that broke off, fits as little as it can.
    """
    fitted, fit = [], Fitter(store)
    with store.database.transaction(write=True):
        for method in methods:
            numbers, last = store.described(method.features_key), store.methods.held()[method.name]
            is_new = (last.features, last.settings) != (method.features_key, method.settings)
            if not len(numbers) or (is_new and interim):
                continue
            missing = np.setdiff1d(numbers, store.methods.encoded(method.name), assume_unique=True)
            if is_new or method.name in refit or _is_due(method, last, numbers, missing, interim):
                _fit(store, method, fit, replace(holding(method, len(numbers)), is_interim=interim))
                store.drop_descriptors(last.features, method.features_key)
                fitted.append(method.name)
                missing = numbers
            if len(missing):
                with progress(f"Encoding {method.name}", len(missing)) as advance:
                    for page, space in encoded(
                        store, method, store.methods.model(method.name), missing
                    ):
                        store.methods.save_vectors(method.name, page, space.rows, space.sizes)
                        advance(len(page))
            if method.is_sketched and is_large(*store.methods.extent(method.name)):
                store_sketches(store, method.name)
    return fitted


def holding(method: Method, cases: int = 0) -> HeldMethod:
    return HeldMethod(method.name, method.name, method.features_key, method.settings, cases)


def _is_due(
    method: Method, last: HeldMethod, cases: IntArray, missing: IntArray, interim: bool
) -> bool:
    if not last.fitted_on:
        return True
    growth = len(cases) / last.fitted_on
    if interim:
        return last.is_interim and growth >= INTERIM
    has_news = len(missing) or growth > 1
    outgrown = has_news and growth >= getattr(method.encoding, "outgrown", OUTGROWN)
    return bool(last.is_interim or outgrown or growth <= 1 / OUTGROWN)


def _fit(store: Store, method: Method, fit: Fitter, held: HeldMethod) -> None:
    with progress(f"Fitting {method.name}"):
        training, model = fit.training(method), dict(fit(method))
        if not model and len({case.shape for case in training.descriptors}) > 1:
            raise LikecaseError(
                f"The features of {method.name} differ in shape, so they need an encoding."
            )
        # A word or an anchor can be one case's own data, so a model must not outlive its cases.
        members = fit.sample(method).numbers if model and "is_pooled" not in model else ()
        if method.flags_strangers:
            model["familiar"] = np.array(
                familiar_from(outlines(training.descriptors), training.patients)
            )
        store.methods.save(held, model, members)
