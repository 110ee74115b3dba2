"""What was found in files and on a PACS, under keyed hashes of their names."""

from collections.abc import Iterable

from likecase.store.database import Database
from likecase.store.parts import NO_CASE, Parts


class Notes:
    def __init__(self, database: Database) -> None:
        self._database, self._parts = database, Parts(database)

    def recall(self, name: str, stamp: str) -> str | None:
        if not self._database.is_open and not self._database.exists:
            return None
        found: bytes | None = self._parts.one(self._named(name), None, stamp)
        return found.decode() if found else None

    def note(self, rows: Iterable[tuple[str, str, str]], case: int | None) -> None:
        with self._database.transaction(write=True):
            for name, stamp, found in rows:
                self._parts.drop(own := self._named(name))
                self._parts.put([(own, case or NO_CASE, stamp, found.encode())])

    def _named(self, name: str) -> str:
        return f"note {self._database.identities.keyed(name)}"
