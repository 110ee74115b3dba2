"""Fit methods to stored descriptors, and keep a collection's vectors up to date."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

import numpy as np

from likecase.arrays import Array, IntArray, Model
from likecase.encoding.training import Training
from likecase.errors import LikecaseError
from likecase.method import Method
from likecase.progress import progress
from likecase.ranking.novelty import familiar_from, outlines
from likecase.space import Space
from likecase.store.cases import Roster
from likecase.store.store import Held, Store

SAMPLE = 4000
"""The most cases that a model is fitted on, which bounds its time and memory."""

OUTGROWN = 3
"""A model is fitted again when the collection is this many times its size at the last fit.

An encoding may set its own `outgrown`.
"""

FEWEST_ROWS = 8
"""Of each series in the sample."""


class Fitter:
    """Fits methods on the same cases, sharing what they have in common."""

    def __init__(self, store: Store, cases: Roster) -> None:
        self._store, self._cases = store, cases
        self._trainings: dict[str, Training] = {}

    def __call__(self, method: Method) -> Model:
        return self.training(method).fitted(method.encoding)

    def sample(self, method: Method) -> Roster:
        # The roster's order is that of a hash, so its start is a random sample.
        return self._cases[self._store.described(method.features_key, self._cases.numbers)][:SAMPLE]

    def training(self, method: Method) -> Training:
        key = method.features_key
        if key not in self._trainings:
            sample = self.sample(method)
            share = max(FEWEST_ROWS, SAMPLE // max(len(sample), 1))
            parts = [
                spread(method.rows(case), share)
                for page in self._store.pages(key, sample.numbers)
                for case in self._store.descriptors(key, page)
            ]
            rows = [row for part in parts for row in part][:SAMPLE]
            self._trainings[key] = Training(
                rows, np.repeat(sample.patients, list(map(len, parts)))[:SAMPLE]
            )
        return self._trainings[key]

    def space(self, method: Method, numbers: IntArray) -> Space:
        return Space.joined(
            [part for _, part in encoded(self._store, method, self(method), numbers)]
        )


def spread(rows: Sequence[Array], most: int) -> Sequence[Array]:
    if len(rows) <= most:
        return rows
    return [rows[len(rows) * (2 * n + 1) // (2 * most)].copy() for n in range(most)]


def encoded(
    store: Store, method: Method, model: Model, numbers: IntArray
) -> Iterator[tuple[IntArray, Space]]:
    """Cases and their vectors, a page at a time."""
    for page in store.pages(method.features_key, numbers):
        yield page, Space.of(method, model, store.descriptors(method.features_key, page))


def update(store: Store, methods: Sequence[Method], *, refit: Container[str] = ()) -> list[str]:
    """Encode the cases that lack a vector, fitting first where due. Names the methods fitted."""
    fitted = []
    with store.database.transaction(write=True):
        roster, held = store.cases.roster(), store.methods()
        fit = Fitter(store, roster)
        for method in methods:
            numbers = roster.numbers[store.described(method.features_key, roster.numbers)]
            wanted, last = holding(method), held[method.name]
            if not len(numbers):
                continue
            missing = numbers[~store.encoded(method.name, numbers)]
            limit = getattr(method.encoding, "outgrown", OUTGROWN) * last.fitted_on
            outgrown = len(missing) and len(numbers) >= limit
            if method.name in refit or outgrown or replace(last, fitted_on=0) != wanted:
                _fit(store, method, fit, len(numbers))
                store.drop_descriptors(last.features, wanted.features)
                fitted.append(method.name)
                missing = numbers
            if not len(missing):
                continue
            with progress(f"Encoding {method.name}", len(missing)) as advance:
                for page, space in encoded(store, method, store.model(method.name), missing):
                    store.save_vectors(method.name, page, space.rows, space.sizes)
                    advance(len(page))
    return fitted


def holding(method: Method) -> Held:
    return Held(method.name, method.features_key, method.settings)


def _fit(store: Store, method: Method, fit: Fitter, cases: int) -> None:
    with progress(f"Fitting {method.name}"):
        training, model = fit.training(method), dict(fit(method))
        if not model and len({case.shape for case in training.descriptors}) > 1:
            raise LikecaseError(
                f"The features of {method.name} differ in shape, so they need an encoding."
            )
        # A word or an anchor can be one case's own data, so a model must not outlive its cases.
        members = fit.sample(method).numbers if model else ()
        if method.flags_strangers:
            model["familiar"] = np.array(
                familiar_from(outlines(training.descriptors), training.patients)
            )
        store.save_method(replace(holding(method), fitted_on=cases), model, members)
