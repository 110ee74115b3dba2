"""Vectors that a user has computed."""

from dataclasses import dataclass
from typing import NoReturn

from likecase.errors import UsageError

PREFIX = "given "


@dataclass(frozen=True)
class Given:
    name: str
    takes = ()

    @property
    def key(self) -> str:
        return PREFIX + self.name

    def __call__(self, _: object) -> NoReturn:
        raise UsageError(
            f"likecase cannot compute {self.name} vectors. Search with a case that has one, "
            "or with a vector."
        )
