"""What was found in files and on a PACS, under keyed hashes of their names."""

from collections.abc import Iterable

from likecase.store.cases import Cases
from likecase.store.database import Database


class Notes:
    def __init__(self, database: Database, cases: Cases) -> None:
        self._database, self._cases = database, cases

    def recall(self, name: str, stamp: str) -> str | None:
        if not self._database.is_open and not self._database.exists:
            return None
        sql = "SELECT found FROM notes WHERE mark = ? AND stamp = ?"
        return next(
            (found for (found,) in self._database.rows(sql, [self._mark(name), stamp])), None
        )

    def note(self, rows: Iterable[tuple[str, str, str]], case: int | None) -> None:
        marked = [(self._mark(name), stamp, found, case) for name, stamp, found in rows]
        with self._database.transaction(write=True):
            self._database.many("REPLACE INTO notes VALUES (?, ?, ?, ?)", marked)

    def _mark(self, name: str) -> str:
        return self._cases.identities.mark(name)
