"""The text index on disk: each block's postings, and each case's passage vectors.

All of it lies in slots, which are wiped, and a trigger drops a block when any of its records
changes. SQLite's own full-text tables would keep traces of the words of a removed case.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from likecase.errors import DamagedError, LikecaseError
from likecase.store.blocks import SIZE, span
from likecase.store.cases import RECORD
from likecase.store.database import Database
from likecase.store.parts import Numbers, Part, Parts

WORDS, PASSAGES = "words", "passages"
"""The names of the two kinds of block. The schema's triggers have them too."""


class TextStore:
    def __init__(self, database: Database) -> None:
        self._database, self._parts = database, Parts(database)

    def blocks(self) -> range:
        return range(span(self._database) // SIZE)

    def cases_in(self, block: int) -> Numbers:
        return self._parts.holders(RECORD, range(max(1, block * SIZE), (block + 1) * SIZE))

    def field(self, name: str, block: int, field: str = "") -> Any:
        """None if it is missing or damaged, and so has to be derived again."""
        with suppress(DamagedError):
            return self._parts.one(name, -1 - block, field)
        return None

    def fields(self, name: str, wanted: Mapping[int, str]) -> dict[int, Any]:
        """One field of each of many blocks, less the missing ones. Empty if any is damaged."""
        with suppress(DamagedError):
            found = self._parts.fields(name, {-1 - block: field for block, field in wanted.items()})
            return {-1 - number: part for number, part in found.items()}
        return {}

    def save_block(self, name: str, block: int, fields: Mapping[str, Part]) -> bool:
        """Store a block in place of any earlier one. False if that cannot be done now."""
        # A reader's write fails at once if the collection is read-only, busy, or has moved on.
        with suppress(LikecaseError):
            self._parts.drop(name, [-1 - block])
            self._parts.put((name, -1 - block, *field) for field in fields.items())
            return True
        return False

    def passages(self, numbers: Numbers) -> dict[int, bytes]:
        """The encoded passages of those of the cases that have any."""
        with suppress(DamagedError):
            return self._parts.fields(PASSAGES, dict.fromkeys(map(int, numbers), ""))
        return {}

    def save_passages(self, encoded: Mapping[int, bytes]) -> bool:
        """Empty bytes drop a case's passages. False if they cannot be stored now."""
        with suppress(LikecaseError):
            self._parts.drop(PASSAGES, encoded)
            self._parts.put((PASSAGES, n, "", data) for n, data in encoded.items() if data)
            return True
        return False
