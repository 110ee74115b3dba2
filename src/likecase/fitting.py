"""Fit methods to stored descriptors, and keep a collection's vectors up to date."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from likecase.arrays import FloatArray, IntArray, Model
from likecase.encoding.training import Training
from likecase.methods import Method
from likecase.progress import progress
from likecase.store.cases import Roster
from likecase.store.store import Held, Store

SAMPLE = 4000
"""The most cases that a model is fitted on, which bounds its time and memory."""

OUTGROWN = 3
"""A model is fitted again when the collection is this many times its size at the last fit."""

PAGE = 1024


class Fitter:
    """Fits methods on the same cases, sharing what they have in common."""

    def __init__(self, store: Store, cases: Roster) -> None:
        self._store, self._cases = store, cases
        self._trainings: dict[str, Training] = {}

    def __call__(self, method: Method) -> Model:
        features = method.features_key
        if features not in self._trainings:
            # The roster's order is that of a hash, so its start is a random sample.
            sample = self._cases[self._store.described(features, self._cases.numbers)][:SAMPLE]
            descriptors = self._store.descriptors(features, sample.numbers)
            self._trainings[features] = Training(descriptors, sample.patients)
        return self._trainings[features].fitted(method.encoding)


def encoded(
    store: Store, method: Method, model: Model, numbers: IntArray
) -> Iterator[tuple[IntArray, FloatArray]]:
    """Cases and their vectors, a page at a time."""
    encode = method.encoding.encoder(model)
    for start in range(0, len(numbers), PAGE):
        page = numbers[start : start + PAGE]
        yield page, encode(store.descriptors(method.features_key, page))


def update(store: Store, methods: Sequence[Method], *, refit: Container[str] = ()) -> list[str]:
    """Encode the cases that lack a vector, fitting first where due. Names the methods fitted."""
    fitted = []
    with store.database.transaction(write=True):
        roster, held = store.cases.roster(), store.methods()
        fit = Fitter(store, roster)
        for method in methods:
            numbers = roster.numbers[store.described(method.features_key, roster.numbers)]
            if not len(numbers):
                continue
            wanted, last = holding(method), held[method.name]
            outgrown = len(numbers) >= OUTGROWN * last.fitted_on
            if method.name in refit or outgrown or replace(last, fitted_on=0) != wanted:
                with progress(f"Fitting {method.name}"):
                    store.save_method(replace(wanted, fitted_on=len(numbers)), fit(method))
                store.drop_descriptors(last.features, wanted.features)
                fitted.append(method.name)
            if not len(missing := numbers[~store.encoded(method.name, numbers)]):
                continue
            with progress(f"Encoding {method.name}", len(missing)) as advance:
                for page, vectors in encoded(store, method, store.model(method.name), missing):
                    store.save_vectors(method.name, page, vectors)
                    advance(len(page))
    return fitted


def holding(method: Method) -> Held:
    return Held(method.name, method.features_key, method.settings)
