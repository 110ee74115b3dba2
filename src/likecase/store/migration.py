"""Bring a collection in format 2 to format 3, in one transaction and without its sources."""

import sqlite3
from contextlib import closing

from likecase.parallel import batched
from likecase.progress import progress
from likecase.store import format2
from likecase.store.cases import RECIPE, RECORD, Cases
from likecase.store.connections import SCHEMA
from likecase.store.database import Database
from likecase.store.keys import key
from likecase.store.parts import Parts, checksum_with_form

RESHAPE = (
    "DROP TRIGGER wiping",
    "DROP TABLE cases",
    "ALTER TABLE removed RENAME TO format2_removals",
    "ALTER TABLE topics ADD COLUMN from_column TEXT",
    "ALTER TABLE methods ADD COLUMN preset TEXT NOT NULL DEFAULT ''",
    "UPDATE methods SET preset = name",
    # What was called deep is now the preset fast. Networks go on computing what they did then.
    "UPDATE methods SET preset = 'fast' WHERE name = 'deep'",
    """UPDATE methods SET settings = json_set(settings, '$.precision', 'float', '$.version', 1)
       WHERE features GLOB 'pooled tokens 2, *' OR features GLOB 'class token 1, *'""",
    "UPDATE parts SET checksum = checksum_with_form(checksum, form, rows)",
)


def migrate(database: Database) -> None:
    """The caller holds a write transaction, with foreign keys off."""
    parts, cases = Parts(database), Cases(database)
    last_number = database.rows("SELECT seq FROM sqlite_sequence WHERE name = 'cases'")
    database.add_function("checksum_with_form", checksum_with_form)
    for statement in RESHAPE:
        database.rows(statement)
    _create_what_is_missing(database)
    database.many("INSERT INTO sqlite_sequence VALUES ('cases', ?)", last_number)
    # What was noted of files' headers lacks the tags by which series are now told apart.
    database.rows("DELETE FROM parts WHERE name GLOB 'note *'")

    numbers, identities = parts.holders(RECORD), database.identities
    with progress("Upgrading", len(numbers)) as advance:
        for page in batched(numbers.tolist(), 1024):
            for number, data in zip(page, parts.each(RECORD, page), strict=True):
                record = format2.record_from(data, number, identities)
                cases.save(record)
                sql = "UPDATE parts SET field = ? WHERE name = ? AND number = ?"
                database.rows(sql, [str(key(record.path)), RECIPE, number])
            advance(len(page))
    cases.blocks.complete()
    _mark_topics_of_labels(database, cases)


def _create_what_is_missing(database: Database) -> None:
    present = {name for (name,) in database.rows("SELECT name FROM sqlite_master")}
    with closing(sqlite3.connect(":memory:")) as empty:
        empty.executescript(SCHEMA.read_text("utf-8"))
        wanted = empty.execute("SELECT name, sql FROM sqlite_master ORDER BY rowid").fetchall()
    for name, sql in wanted:
        if sql and name not in present:
            database.rows(sql)


def _mark_topics_of_labels(database: Database, cases: Cases) -> None:
    """A topic whose members are just the cases with its name as their label is from `--each`."""
    labels = cases.column("label")
    sql = "SELECT group_concat(number) FROM examples WHERE topic = ? AND is_member"
    for (name,) in database.rows("SELECT name FROM topics"):
        [members], labelled = database.integers(sql, [name]), labels.among([name])
        if 0 < len(members) == labelled.sum() and labelled[members].all():
            database.rows("UPDATE topics SET from_column = 'label' WHERE name = ?", [name])
