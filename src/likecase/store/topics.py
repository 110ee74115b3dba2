"""Topics, kept as their examples, so that they outlast any model."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from likecase.store.database import Database


@dataclass(frozen=True)
class StoredTopic:
    method: str | None
    members: list[int] = field(default_factory=list)
    strangers: list[int] = field(default_factory=list)


class Topics:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, StoredTopic]:
        rows = self._database.rows("SELECT name, method FROM topics ORDER BY name")
        topics = {name: StoredTopic(method) for name, method in rows}
        for name, number, is_member in self._database.rows(
            "SELECT topic, number, is_member FROM examples"
        ):
            (topics[name].members if is_member else topics[name].strangers).append(number)
        return topics

    def save(
        self, name: str, method: str | None, members: Iterable[int], strangers: Iterable[int]
    ) -> None:
        self.delete(name)
        self._database.rows("INSERT INTO topics VALUES (?, ?)", [name, method])
        rows = [
            (int(n), name, kind)
            for kind, numbers in ((0, strangers), (1, members))
            for n in numbers
        ]
        self._database.many("REPLACE INTO examples VALUES (?, ?, ?)", rows)

    def delete(self, name: str) -> None:
        self._database.rows("DELETE FROM topics WHERE name = ?", [name])
