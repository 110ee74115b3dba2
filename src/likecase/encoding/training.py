"""The sample of cases that an encoding is fitted on."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from likecase.arrays import Array, IntArray, Model


class Fittable(Protocol):
    """An encoding, or one step of it. It is hashable, and equal ones share one fit."""

    def fit(self, training: Training) -> Model: ...


@dataclass(frozen=True)
class Training:
    """A random sample of a collection's cases, without their labels."""

    descriptors: Sequence[Array]
    """One array for each sampled part: a picture, or a slice of a series."""
    patients: IntArray
    """A number for each of those, equal where the patient is the same."""
    larger_sample: Callable[[], Training] | None = None
    """In a large collection, draws a sample of several times this size.

    A model that has the key `is_pooled` holds only means of several patients, and so is kept when
    cases are removed.
    """
    whole_share: float = 1
    """For a network's features, the share of cases that are not a marked lesion or its crop."""
    _models: dict[Fittable, Model] = field(default_factory=dict)
    _derived: dict[Hashable, Training] = field(default_factory=dict)

    def fitted(self, encoding: Fittable) -> Model:
        """The encoding's model on these cases, fitted once however many methods ask."""
        if encoding not in self._models:
            self._models[encoding] = encoding.fit(self)
        return self._models[encoding]

    def derived(self, key: Hashable, convert: Callable[[Array], Array]) -> Training:
        """The same cases with converted descriptors. Callers with one `key` share their fits."""
        if key not in self._derived:
            converted = list(map(convert, self.descriptors))
            self._derived[key] = Training(converted, self.patients, whole_share=self.whole_share)
        return self._derived[key]
