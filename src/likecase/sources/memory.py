"""What was found in files at earlier runs, so that unchanged ones are not opened again."""

import json
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from likecase.sources.entry import stamp_of


class Notes(Protocol):
    def recall(self, name: str, stamp: str) -> str | None: ...

    def note(self, rows: Iterable[tuple[str, str, str]], case: int | None) -> None: ...


class Memory:
    def __init__(self, notes: Notes | None = None) -> None:
        self._notes = notes
        self._learnt: dict[str, tuple[str, str]] = {}

    def known(self, name: str, find: Callable[[], object], stamp: str | None = None) -> Any:
        """What `find` gives, as JSON gives it back."""
        stamp = stamp or stamp_of(name)
        if name in self._learnt and self._learnt[name][0] == stamp:
            return json.loads(self._learnt[name][1])
        text = self._notes.recall(name, stamp) if self._notes else None
        if text is None:
            text = json.dumps(find())
            self._learnt[name] = stamp, text
        return json.loads(text)

    def keep(self, names: Iterable[str], case: int | None) -> None:
        """Store what is new of these, to be erased with the case that they belong to."""
        if self._notes and (
            rows := [(name, *self._learnt.pop(name)) for name in names if name in self._learnt]
        ):
            self._notes.note(rows, case)
