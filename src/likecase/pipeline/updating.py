"""Keep the models and vectors of a collection's methods up to date with its cases."""

from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from likecase.arrays import IntArray
from likecase.errors import LikecaseError
from likecase.pipeline.fitting import Fitter, encoded
from likecase.pipeline.method import Method
from likecase.pipeline.quantising import is_quantised, store_sketches
from likecase.progress import notify, progress
from likecase.ranking.out_of_distribution import least_usual_likeness
from likecase.store.methods import HeldMethod
from likecase.store.store import Store

SHRUNK = 1 / 3
"""A model is fitted again when the collection is this share of its size at the last fit."""

INTERIM_GROWTH = 10
"""A model that only serves until a run of indexing ends is fitted again at this growth."""


def hold(store: Store, methods: Sequence[Method]) -> list[Method]:
    """Record the methods that are new to the collection. Returns all, to be passed to `update`."""
    with store.database.transaction(write=True):
        before = store.methods.held()
        for method in methods:
            if method.name not in before:
                store.methods.save(method.to_held(), None)
            elif before[method.name].features != method.features_key:
                notify(f"The features of {method.name} have changed, so all cases are read again.")
        held = store.methods.held()
    return [replace(method, last_held=method.last_held or held[method.name]) for method in methods]


def as_held_now(store: Store, methods: Sequence[Method]) -> list[Method]:
    """The methods as another program may have changed them, but for what this run asked for."""
    held = store.methods.held()
    return [_following(method, held[method.name]) for method in methods]


def update(
    store: Store, methods: Sequence[Method], *, refit: Container[str] = (), interim: bool = False
) -> list[str]:
    """Encode the cases that lack a vector, fitting first where due. Names the methods fitted.

    An `interim` update, during a run or after one that broke off, fits as little as it can.
    """
    fitted, fitter = [], Fitter(store)
    with store.database.transaction(write=True):
        for method in as_held_now(store, methods):
            numbers, held = store.described(method.features_key), store.methods.held()[method.name]
            is_changed = _differ(held, method.to_held())
            if is_changed and interim:
                continue
            if not len(numbers):
                if is_changed and not held.fitted_on:  # Its first cases may be on their way.
                    store.methods.save(method.to_held(), None)
                continue
            missing = np.setdiff1d(numbers, store.methods.encoded(method.name), assume_unique=True)
            is_asked = is_changed or method.name in refit
            if is_asked or _is_due(method, held, len(numbers), len(missing), interim):
                _fit(store, fitter, method, len(numbers), interim)
                store.drop_descriptors(held.features, method.features_key)
                fitted.append(method.name)
                missing = numbers
            if len(missing):
                _encode(store, method, missing)
            if is_quantised(store, method):
                store_sketches(store, method.name)
    return fitted


def _following(method: Method, now: HeldMethod) -> Method:
    then = method.last_held
    if then is None or not _differ(then, now):
        return method
    settings = method.settings.items()
    asked_for = {name: value for name, value in settings if value != then.settings.get(name, value)}
    return method.as_held(now).with_settings(asked_for)


def _differ(one: HeldMethod, other: HeldMethod) -> bool:
    """Whether they would give different vectors."""
    return (one.features, one.settings) != (other.features, other.settings)


def _is_due(method: Method, held: HeldMethod, cases: int, unencoded: int, interim: bool) -> bool:
    """Whether the collection has changed too much for the model that it holds."""
    if not held.fitted_on:
        return True
    growth = cases / held.fitted_on
    if interim:
        return held.is_interim and growth >= INTERIM_GROWTH
    has_new_cases = unencoded > 0 or growth > 1
    is_outgrown = has_new_cases and growth >= method.encoding.refit_growth
    return held.is_interim or is_outgrown or growth <= SHRUNK


def _fit(store: Store, fitter: Fitter, method: Method, cases: int, interim: bool) -> None:
    with progress(f"Fitting {method.name}"):
        training, model = fitter.training(method), dict(fitter(method))
        if not model and len({case.shape for case in training.descriptors}) > 1:
            raise LikecaseError(
                f"The features of {method.name} differ in shape, so they need an encoding."
            )
        # A word or an anchor can be one case's own data, so a model must not outlive its cases.
        members = fitter.sample(method).numbers if model and "is_pooled" not in model else ()
        if method.features.is_embedding:
            aspects = method.aspects(training.descriptors)
            model["familiar"] = least_usual_likeness(aspects, training.patients)
        store.methods.save(replace(method.to_held(cases), is_interim=interim), model, members)


def _encode(store: Store, method: Method, numbers: IntArray) -> None:
    model = store.methods.model(method.name)
    with progress(f"Encoding {method.name}", len(numbers)) as advance:
        for page, embeddings in encoded(store, method, model, numbers):
            store.methods.save_vectors(method.name, page, embeddings.rows, embeddings.sizes)
            advance(len(page))
