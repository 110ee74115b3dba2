"""Vectors that a user has computed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NoReturn

from likecase.cases.case import Kind
from likecase.cases.picture import Item
from likecase.errors import UsageError
from likecase.features.protocol import Features


@dataclass(frozen=True)
class Given(Features):
    """Stands for descriptors that are stored as they were given, and cannot be computed."""

    name: str
    kinds: ClassVar[tuple[Kind, ...]] = ()
    is_embedding: ClassVar[bool] = True

    @property
    def key(self) -> str:
        return f"given {self.name}"

    def describe(self, items: Sequence[Item]) -> NoReturn:
        raise UsageError(
            f"likecase cannot compute {self.name} vectors. Search with a case that has one, "
            "or with a vector."
        )
