"""Topics, kept as their examples, so that they outlast any model."""

from collections.abc import Iterable
from dataclasses import dataclass

from likecase.arrays import IntArray
from likecase.store.database import Database


@dataclass(frozen=True)
class StoredTopic:
    """A topic's examples, by their numbers, and the method that it is held to, if any."""

    method: str | None
    members: IntArray
    negatives: IntArray


class Topics:
    """The tables of topics and of their examples."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def methods(self) -> dict[str, str | None]:
        """Each topic's name → the method that it is held to, if any."""
        return dict(self._database.rows("SELECT name, method FROM topics ORDER BY name"))

    def made_from(self, column: str) -> list[str]:
        """The names of the topics that were trained from the values of this column."""
        sql = "SELECT name FROM topics WHERE from_column = ?"
        return [name for (name,) in self._database.rows(sql, [column])]

    def all(self) -> dict[str, StoredTopic]:
        sql = """SELECT group_concat(number) FILTER (WHERE is_member),
                 group_concat(number) FILTER (WHERE NOT is_member) FROM examples WHERE topic = ?"""
        return {
            name: StoredTopic(method, *self._database.integers(sql, [name]))
            for name, method in self.methods().items()
        }

    def save(
        self,
        name: str,
        method: str | None,
        members: Iterable[int],
        negatives: Iterable[int],
        from_column: str | None = None,
    ) -> None:
        self.delete(name)
        self._database.rows("INSERT INTO topics VALUES (?, ?, ?)", [name, method, from_column])
        for is_member, numbers in enumerate((negatives, members)):
            rows = ((int(number), name, is_member) for number in numbers)
            self._database.many("REPLACE INTO examples VALUES (?, ?, ?)", rows)

    def delete(self, name: str) -> None:
        self._database.rows("DELETE FROM topics WHERE name = ?", [name])
