"""People's work on cases that have left without being removed, kept for when they come back.

A case leaves so when it is pruned, or when its file is overwritten by another image.
"""

import json

from likecase.cases.facts import Facts
from likecase.cases.record import Record
from likecase.store.database import Database
from likecase.store.parts import NO_CASE, Parts
from likecase.store.patients import claim_of

ASIDE = "set aside "


class SetAside:
    """It goes by the case's content, and is filed under its patient's id for `remove`."""

    def __init__(self, database: Database) -> None:
        self._database, self._parts = database, Parts(database)

    def put(self, record: Record, *, with_table: bool) -> bool:
        """Take the case out of its topics, and keep those and its hand labels, if it has any."""
        sql = "SELECT topic, is_member FROM examples WHERE number = ?"
        work = {
            "topics": dict(self._database.rows(sql, [record.number])),
            "table": record.table.to_cells() if with_table else {},
        }
        if record.hand_labels is None and not any(work.values()):
            return False
        self._database.rows("DELETE FROM examples WHERE number = ?", [record.number])
        claim = claim_of(self._database.identities, record.facts, record.header)
        data = json.dumps({**work, "hand_labels": record.hand_labels}).encode()
        self.drop_case(record)
        self._parts.put([(self._name(record), NO_CASE, claim.id if claim else "", data)])
        return True

    def restore(self, record: Record) -> bool:
        """Give a stored case any work that was done on its content. The caller saves it."""
        sql = "SELECT field FROM parts WHERE name = ?"
        if not (rows := self._database.rows(sql, [self._name(record)])):
            return False
        work = json.loads(self._parts.one(self._name(record), NO_CASE, rows[0][0]))
        self.drop_case(record)
        record.table = Facts.from_cells(work["table"])
        record.hand_labels = None if work["hand_labels"] is None else tuple(work["hand_labels"])
        self._database.many(
            "INSERT OR IGNORE INTO examples SELECT ?, name, ? FROM topics WHERE name = ?",
            [(record.number, is_member, topic) for topic, is_member in work["topics"].items()],
        )
        return True

    def drop_case(self, record: Record) -> None:
        self._parts.drop(self._name(record))

    def drop_patient(self, hashed_id: str | None) -> bool:
        """Erase all that is set aside under a patient's id. False if there was nothing."""
        theirs = f"FROM parts WHERE number = {NO_CASE} AND field = ? AND name GLOB '{ASIDE}*'"
        found = self._database.rows(f"SELECT 1 {theirs} LIMIT 1", [hashed_id])
        self._database.rows(f"DELETE {theirs}", [hashed_id])
        return bool(found)

    def _name(self, record: Record) -> str:
        return ASIDE + self._database.identities.keyed(record.content.hex())
