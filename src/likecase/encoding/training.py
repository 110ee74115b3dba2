"""What an encoding is, and what it is fitted on."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray, Model
from likecase.errors import UsageError

Encoder = Callable[[Sequence[Array]], FloatArray]
"""Some cases' descriptors → one row a case, which does not depend on the other cases."""


class Encoding(Protocol):
    """A hashable value, such as a frozen dataclass. Equal encodings share one fit."""

    def fit(self, training: Training) -> Model: ...

    def encoder(self, model: Model) -> Encoder: ...


def points_of(encoding: Encoding, model: Model, vectors: FloatArray) -> FloatArray:
    """The vectors as points among which labels can be learnt: an encoding may have `points`."""
    own = getattr(encoding, "points", None)
    return vectors if own is None else np.asarray(own(model, vectors), np.float32)


@dataclass(frozen=True)
class Training:
    """A sample of a collection's cases, without their labels."""

    descriptors: Sequence[Array]
    patients: IntArray
    """Equal for cases of one patient."""
    crowd: Callable[[], Training] | None = None
    """In a large collection, a sample several times this size.

    A model that has a key `is_pooled` holds only means of several patients, and so is kept when
    cases are removed.
    """
    _models: dict[Encoding, Model] = field(default_factory=dict)
    _derived: dict[Hashable, Training] = field(default_factory=dict)

    def fitted(self, encoding: Encoding) -> Model:
        """The encoding's model on these cases, fitted once however many methods ask."""
        if encoding not in self._models:
            self._models[encoding] = encoding.fit(self)
        return self._models[encoding]

    def derived(self, key: Hashable, convert: Callable[[Array], Array]) -> Training:
        """The same cases with converted descriptors. Callers with one `key` share their fits."""
        if key not in self._derived:
            self._derived[key] = Training(list(map(convert, self.descriptors)), self.patients)
        return self._derived[key]


@dataclass(frozen=True)
class AsIs:
    """The descriptors are the vector."""

    def fit(self, training: Training) -> Model:
        return {}

    def encoder(self, model: Model) -> Encoder:
        def encode(cases: Sequence[Array]) -> FloatArray:
            if len({case.size for case in cases}) > 1:
                raise UsageError("A method's features differ in shape, so they need an encoding.")
            return np.array([case.ravel() for case in cases], np.float32)

        return encode
