"""What is derived from the parts of many cases at once, so that it loads quickly.

Whoever finds a block missing or damaged derives it again, and stores it if they can.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from likecase.arrays import IntArray
from likecase.errors import DamagedError, LikecaseError
from likecase.store.database import Database
from likecase.store.parts import Part, Parts

SIZE = 1024
"""Cases in a block, by their numbers. The schema's triggers have it too."""

Derive = Callable[[IntArray], Mapping[str, Part]]
"""The cases of a block → its fields. One of them has the empty name."""


@dataclass
class Block:
    parts: Parts
    name: str
    place: int
    derive: Derive
    is_full: bool
    """False for the last block, which is still filling, and so is derived each time."""

    def __getitem__(self, field: str) -> Any:
        with suppress(DamagedError):
            if (stored := self.parts.one(self.name, -1 - self.place, field)) is not None:
                return stored
        return self.derived[field]

    @cached_property
    def derived(self) -> Mapping[str, Part]:
        numbers = range(max(1, self.place * SIZE), (self.place + 1) * SIZE)
        fields = self.derive(self.parts.holders(self.name, numbers))
        # A reader's write fails at once if the collection is read-only, busy, or has moved on.
        with suppress(LikecaseError):
            if self.is_full:
                self.parts.put((self.name, -1 - self.place, *field) for field in fields.items())
        return fields


@dataclass(frozen=True)
class Blocks:
    """All the blocks that are derived from the parts of one name."""

    database: Database
    name: str
    derive: Derive

    def __iter__(self) -> Iterator[Block]:
        """The blocks in order. They must be used within one transaction."""
        parts, last = Parts(self.database), span(self.database) // SIZE - 1
        return (Block(parts, self.name, n, self.derive, n < last) for n in range(last + 1))

    def complete(self) -> None:
        """Derive and store the blocks that are missing, so that no search has to."""
        stored = set(Parts(self.database).holders(self.name, range(-(2**62), 0)).tolist())
        for block in self:
            if block.is_full and -1 - block.place not in stored:
                block[""]


def span(database: Database) -> int:
    """The length of an array that has a place for each case's number."""
    [(last,)] = database.rows("SELECT total(seq) FROM sqlite_sequence WHERE name = 'cases'")
    return (int(last) // SIZE + 1) * SIZE
