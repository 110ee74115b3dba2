"""What was found in files at earlier runs, so that unchanged ones are not opened again."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Protocol

from likecase.errors import LikecaseError
from likecase.sources.entry import stamp_of

CHOICE = "choice"


class Notes(Protocol):
    """Where results are stored, each under a file's name and stamp."""

    def recall(self, name: str, stamp: str) -> str | None: ...

    def note(self, rows: Iterable[tuple[str, str, str]], case: int | None) -> None: ...


Elsewhere = Callable[[Callable[[str], Any], Iterable[str]], Iterable[Any]]
"""Like `map`, on other machines. It gives None where they fail."""


class SourceCache:
    def __init__(self, notes: Notes | None = None, elsewhere: Elsewhere | None = None) -> None:
        self._notes, self._elsewhere = notes, elsewhere
        self._learnt: dict[str, dict[str, tuple[str, str]]] = {}
        self._caseless: list[str] = []

    def known(
        self, name: str, find: Callable[[], object], stamp: str | None = None, *, role: str = ""
    ) -> Any:
        """The result of `find` for a file, from the cache if the file's stamp is unchanged.

        It has been through JSON. A file has a separate result in each `role`, such as a mask.
        """
        stamp, key = stamp or stamp_of(name), role + name
        stamped, learnt = self._learnt.get(name, {}).get(key, ("", ""))
        if stamped == stamp:
            return json.loads(learnt)
        text = self._notes.recall(key, stamp) if self._notes else None
        if text is None:
            text = json.dumps(find())
            self._learnt.setdefault(name, {})[key] = stamp, text
        return json.loads(text)

    def recall_choice(self, name: str) -> Any:
        """What `note_choice` was last given for a file, however the file has changed since."""
        with suppress(LikecaseError):  # A collection that was deleted while open is made anew.
            text = self._notes.recall(CHOICE + name, CHOICE) if self._notes else None
            return text and json.loads(text)
        return None

    def note_choice(self, name: str, choice: object) -> None:
        """Keep what the user has said of how to read a file."""
        self._learnt.setdefault(name, {})[CHOICE + name] = CHOICE, json.dumps(choice)
        self.keep_without_case(name)

    def learn_ahead(self, names: Iterable[str], find: Callable[[str], object], role: str) -> None:
        """Have other machines, if there are any, find what `known` would else find file by file."""
        if not self._elsewhere:
            return
        stamps = {}
        for name in names:
            with suppress(OSError):
                stamp = stamp_of(name)
                if not (self._notes and self._notes.recall(role + name, stamp)):
                    stamps[name] = stamp
        for name, found in zip(stamps, self._elsewhere(find, stamps), strict=True):
            if found is not None:
                self._learnt.setdefault(name, {})[role + name] = stamps[name], json.dumps(found)

    def keep(self, names: Iterable[str], case: int | None) -> None:
        """Store the new results for these files, to be erased with the case they belong to."""
        rows = [(key, *note) for name in names for key, note in self._learnt.pop(name, {}).items()]
        if self._notes and rows:
            self._notes.note(rows, case)

    def keep_without_case(self, name: str) -> None:
        """Keep a file's result though it belongs to no case. It must say nothing of a patient."""
        self._caseless.append(name)

    def keep_caseless(self) -> None:
        """Store those results. That must wait, since sources are listed before a store exists."""
        names, self._caseless = self._caseless, []
        self.keep(names, None)
