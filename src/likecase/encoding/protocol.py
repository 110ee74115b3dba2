"""The second stage of a method: what an encoding is."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

from likecase.arrays import Array, FloatArray, Model
from likecase.encoding.training import Training

Encoder = Callable[[Sequence[Array]], FloatArray]
"""The descriptors of some parts → one vector each, which does not depend on the other parts."""

Explainer = Callable[[Array, Array], dict[str, object]]
"""The descriptors of a query and of a hit → where the two agree and differ."""


class BasicEncoding(Protocol):
    """The least that an encoding has. It is hashable, and equal encodings share one fit."""

    @abstractmethod
    def fit(self, training: Training) -> Model:
        """Learn from a sample of cases, without labels."""

    @abstractmethod
    def encoder(self, model: Model) -> Encoder: ...


@runtime_checkable
class Encoding(BasicEncoding, Protocol):
    """Turns descriptors into vectors. Subclass it as a frozen dataclass, to get these defaults."""

    refit_growth: ClassVar[float] = 3
    """It is fitted again when the collection is this many times its size at the last fit."""

    topic_prior: ClassVar[float] = 0.25
    """The weight of its vectors in a topic that has too few examples to compare methods."""

    def points(self, model: Model, vectors: FloatArray) -> FloatArray:
        """The vectors as points in a Euclidean space, among which labels can be learnt."""
        return vectors

    def views(self, model: Model, vectors: FloatArray) -> dict[str, FloatArray]:
        """The aspects of the vectors that a topic may weigh separately, by name."""
        return {"": self.points(model, vectors)}

    def explainer(self, model: Model) -> Explainer | None:
        """What says why a hit is like the query, if this encoding can tell."""
        return None


@dataclass(frozen=True)
class WithDefaults(Encoding):
    """A user's encoding that has only `fit` and `encoder`."""

    inner: BasicEncoding

    def fit(self, training: Training) -> Model:
        return training.fitted(self.inner)

    def encoder(self, model: Model) -> Encoder:
        return self.inner.encoder(model)


def as_encoding(given: BasicEncoding) -> Encoding:
    return given if isinstance(given, Encoding) else WithDefaults(given)
