"""The changes of labels and topics, kept so that they can be undone.

What a step holds of a case is stored with that case, and so is erased with it.
"""

import json
from dataclasses import dataclass
from typing import Any

from likecase.cases.facts import Cells, Facts
from likecase.cases.record import Record
from likecase.progress import counted
from likecase.store.cases import Cases
from likecase.store.database import Database
from likecase.store.parts import Parts

UNDO = "undo "


@dataclass(frozen=True)
class Undone:
    """What one `undo` has put back."""

    cases: int
    """How many have their earlier labels."""
    topics: list[str]
    """Those that are as they were, or gone if the step had made them."""

    def __str__(self) -> str:
        labels = [f"the labels of {counted(self.cases, 'case')}"] if self.cases else []
        names = ", ".join(self.topics[:5]) + (", …" if len(self.topics) > 5 else "")
        topics = [f"{counted(len(self.topics), 'topic')} ({names})"] if self.topics else []
        return f"Undid the last change to {' and '.join(labels + topics)}."


class Step:
    """All that one command changes. It is stored only if something does."""

    def __init__(self, database: Database) -> None:
        self._database, self._parts = database, Parts(database)
        self._number: int | None = None

    def note_labels(self, before: Record, after: Record) -> None:
        """Remember what a change of labels has replaced, with the cells that changed alongside."""
        if _layers(before) == _layers(after):
            return
        earlier: dict[str, Any] = {
            "stated": _replaced(before.stated, after.stated),
            "table": _replaced(before.table, after.table),
        }
        if before.hand_labels != after.hand_labels:
            earlier["hand_labels"] = before.hand_labels
        name = f"{UNDO}{self._stored()}"
        if first := self._parts.one(name, before.number):  # A manifest's change, then a table's.
            noted = json.loads(first)
            earlier = {layer: cells | noted[layer] for layer, cells in earlier.items()}
        self._parts.put([(name, before.number, "", json.dumps(earlier).encode())])

    def note_topic(self, name: str) -> None:
        """Remember a topic, or that there is none of this name, before it is changed."""
        values = [self._stored(), name]
        if self._database.rows("SELECT 1 FROM past_topics WHERE step = ? AND name = ?", values):
            return
        self._database.rows(
            """INSERT INTO past_topics SELECT ?1, ?2, count(*), min(method), min(from_column)
               FROM topics WHERE name = ?2""",
            values,
        )
        self._database.rows(
            """INSERT INTO past_examples SELECT ?1, topic, number, is_member
               FROM examples WHERE topic = ?2""",
            values,
        )

    def _stored(self) -> int:
        inserted = self._database.insert("INSERT OR IGNORE INTO steps VALUES (?)", [self._number])
        self._number = self._number or inserted
        return self._number


class History:
    def __init__(self, database: Database, cases: Cases) -> None:
        self._database, self._parts, self._cases = database, Parts(database), cases

    def step(self) -> Step:
        return Step(self._database)

    def undo(self) -> Undone | None:
        """Revert the last step of which anything is left. None if there is none."""
        for (step,) in self._database.rows("SELECT step FROM steps ORDER BY step DESC"):
            undone = Undone(self._restore_labels(step), self._restore_topics(step))
            self._database.rows("DELETE FROM steps WHERE step = ?", [step])
            if undone.cases or undone.topics:
                return undone
        return None

    def forget_case(self, number: int) -> None:
        """For a case that stays, but has become another image."""
        self._database.rows("DELETE FROM past_examples WHERE number = ?", [number])
        for name in self._parts.names(number):
            if name.startswith(UNDO):
                self._parts.drop(name, [number])

    def forget_empty_topics(self) -> None:
        """A topic can be named after a label that only a removed case had."""
        self._database.rows(
            """DELETE FROM topics WHERE from_column IS NOT NULL
               AND NOT EXISTS (SELECT 1 FROM examples WHERE topic = name AND is_member)"""
        )
        self._database.rows(
            """DELETE FROM past_topics WHERE name NOT IN (SELECT name FROM topics)
               AND name NOT IN (SELECT topic FROM past_examples WHERE is_member)"""
        )

    def _restore_labels(self, step: int) -> int:
        name = f"{UNDO}{step}"
        numbers = self._parts.holders(name)
        for record in self._cases.paged(numbers):
            earlier = json.loads(self._parts.one(name, record.number))
            record.stated = record.stated.updated(earlier["stated"])
            record.table = record.table.updated(earlier["table"])
            labels = earlier.get("hand_labels", record.hand_labels)
            record.hand_labels = None if labels is None else tuple(labels)
            self._cases.save(record)
        self._parts.drop(name, numbers)
        return len(numbers)

    def _restore_topics(self, step: int) -> list[str]:
        sql = "SELECT name FROM past_topics WHERE step = ? ORDER BY name"
        names = [name for (name,) in self._database.rows(sql, [step])]
        for sql in (
            "DELETE FROM topics WHERE name IN (SELECT name FROM past_topics WHERE step = ?)",
            """INSERT INTO topics SELECT name, method, from_column FROM past_topics
               WHERE step = ? AND existed""",
            """INSERT INTO examples SELECT number, topic, is_member FROM past_examples
               WHERE step = ?""",
        ):
            self._database.rows(sql, [step])
        return names


def _layers(record: Record) -> tuple[object, ...]:
    return record.stated.labels, record.table.labels, record.hand_labels


def _replaced(before: Facts, after: Facts) -> Cells:
    """The cells with which `after.updated` gives `before`."""
    old, new = before.to_cells(), after.to_cells()
    return {name: old.get(name, "") for name in old.keys() | new if old.get(name) != new.get(name)}
