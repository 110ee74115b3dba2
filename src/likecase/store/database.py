"""The SQLite file: its schema, its version, who may read it, and transactions."""

import os
import secrets
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from likecase.errors import LikecaseError

FILE = "collection.sqlite"
FORMAT = 1
APPLICATION = 0x4C4B4353  # "LKCS"
WAIT_SECONDS = 60

SCHEMA = """
CREATE TABLE state (
    secret BLOB NOT NULL,          -- the key of all keyed hashes
    revision INTEGER NOT NULL,     -- rises with each transaction that changes anything
    vectors INTEGER NOT NULL       -- rises when vectors are written
);
CREATE TABLE cases (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    path BLOB,                     -- bytes, since a file's name need not be valid text
    region TEXT NOT NULL,
    slice INTEGER,
    part TEXT NOT NULL,
    kind TEXT NOT NULL,
    origin BLOB,
    stamp TEXT NOT NULL,
    digest BLOB NOT NULL,
    content BLOB NOT NULL,
    header TEXT NOT NULL,          -- these four are JSON objects of text
    listed TEXT NOT NULL,
    stated TEXT NOT NULL,
    edited TEXT NOT NULL,
    label TEXT,                    -- these three are derived from them
    patient_key TEXT,
    patient_id TEXT
);
CREATE INDEX cases_by_path ON cases (path);
CREATE INDEX cases_by_digest ON cases (digest);
CREATE INDEX cases_by_patient ON cases (patient_key);
CREATE INDEX cases_by_patient_id ON cases (patient_id);
CREATE TABLE pictures (
    number INTEGER PRIMARY KEY REFERENCES cases ON DELETE CASCADE,
    fingerprint BLOB NOT NULL,
    thumbnail BLOB,
    recipe TEXT                    -- for a series, its files and their order
);
CREATE TABLE slices (              -- those of a series that are compared, in the order of its rows
    number INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    row INTEGER NOT NULL,
    slice INTEGER NOT NULL,
    thumbnail BLOB,
    PRIMARY KEY (number, row)
);
CREATE TABLE notes (               -- what was found in a file, while its stamp stays the same
    mark TEXT PRIMARY KEY,
    stamp TEXT NOT NULL,
    found TEXT NOT NULL,
    number INTEGER REFERENCES cases ON DELETE CASCADE
);
CREATE INDEX notes_by_case ON notes (number);
CREATE TABLE descriptors (
    number INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    features TEXT NOT NULL,
    dtype TEXT NOT NULL,
    shape TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (number, features)
);
CREATE TABLE methods (
    name TEXT PRIMARY KEY,
    features TEXT NOT NULL,
    settings TEXT NOT NULL,
    fitted_on INTEGER NOT NULL,    -- how many cases there were at the last fit; 0 before it
    model BLOB                     -- an .npz file
);
CREATE TABLE members (             -- the cases that each model was fitted on
    method TEXT NOT NULL REFERENCES methods ON DELETE CASCADE,
    number INTEGER NOT NULL
);
CREATE TABLE vectors (
    number INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    method TEXT NOT NULL REFERENCES methods ON DELETE CASCADE,
    rows INTEGER NOT NULL,
    data BLOB NOT NULL,            -- little-endian float32
    PRIMARY KEY (number, method)
);
CREATE TABLE topics (name TEXT PRIMARY KEY, method TEXT);
CREATE TABLE examples (
    number INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    topic TEXT NOT NULL REFERENCES topics ON DELETE CASCADE,
    is_member INTEGER NOT NULL,
    PRIMARY KEY (number, topic)
) WITHOUT ROWID;
CREATE TABLE removed (mark TEXT PRIMARY KEY) WITHOUT ROWID
"""


class Database:
    """One connection a thread, opened on first use."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._local = threading.local()

    @property
    def exists(self) -> bool:
        try:
            return (self.folder / FILE).stat().st_size > 0
        except (FileNotFoundError, NotADirectoryError):
            return False

    @property
    def is_open(self) -> bool:
        return hasattr(self._local, "connection")

    def create(self) -> None:
        """Make an empty collection, unless there is one."""
        if self.exists:
            return
        self.close()  # A file that was deleted while open would go on taking the writes.
        with self._explained():
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            if any(not item.name.startswith((FILE, ".")) for item in self.folder.iterdir()):
                raise LikecaseError(
                    f"{self.folder} holds other files and is not a collection. "
                    "Name a new or an empty folder."
                )
            self.folder.chmod(0o700)
            # Built under another name, so that no one ever sees half a schema.
            draft = self.folder / f"{FILE}.{secrets.token_hex(4)}"
            draft.touch(0o600)
            connection = sqlite3.connect(draft, isolation_level=None)
            connection.executescript(
                f"PRAGMA page_size = 16384; BEGIN; PRAGMA application_id = {APPLICATION};"
                f"PRAGMA user_version = {FORMAT}; {SCHEMA};"
                f"INSERT INTO state VALUES (x'{secrets.token_hex(32)}', 0, 0);"
                "COMMIT; PRAGMA journal_mode = WAL"
            )
            connection.close()
            if self.exists:  # Another process was quicker.
                draft.unlink()
            else:
                draft.replace(self.folder / FILE)

    def destroy(self) -> None:
        self.close()
        (self.folder / FILE).unlink()
        if not any(self.folder.iterdir()):
            self.folder.rmdir()

    def close(self) -> None:
        if connection := self._local.__dict__.pop("connection", None):
            connection.close()

    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        with self._explained():
            return self._connection.execute(sql, values).fetchall()

    def many(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        with self._explained():
            self._connection.executemany(sql, rows)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[None]:
        """All or nothing, on one state of the collection. An inner one joins the outer."""
        with self._explained():
            connection = self._connection
        if connection.in_transaction:
            yield
            return
        self.rows("BEGIN IMMEDIATE" if write else "BEGIN")
        changes = connection.total_changes
        try:
            yield
            if connection.total_changes > changes:
                self.rows("UPDATE state SET revision = revision + 1")
            self.rows("COMMIT")
        finally:
            connection.rollback()

    def scrub(self) -> None:
        """Rewrite the file and empty its log: both may keep stale copies of deleted rows."""
        self.rows("VACUUM")
        if self.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            raise LikecaseError(
                f"The cases are removed, but a long read of {self.folder} keeps traces of them "
                "on disk until every program that has it open has ended."
            )

    @property
    def _connection(self) -> sqlite3.Connection:
        if not self.is_open:
            self._local.connection = self._connect()
        connection: sqlite3.Connection = self._local.connection
        return connection

    def _connect(self) -> sqlite3.Connection:
        if not self.exists:
            raise LikecaseError(
                f"There is no collection at {self.folder}. "
                f"Make one with: likecase index SOURCE -c {self.folder}"
            )
        file = self.folder.resolve() / FILE
        # In a read-only folder SQLite cannot make the index of its log, and nothing can change.
        frozen = not os.access(self.folder, os.W_OK) and not os.path.exists(f"{file}-wal")
        address = f"{file.as_uri()}?{'immutable=1' if frozen else 'mode=rw'}"
        connection = sqlite3.connect(address, WAIT_SECONDS, uri=True, isolation_level=None)
        application, version = connection.execute(
            "SELECT * FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != APPLICATION or version != FORMAT:
            connection.close()
            raise LikecaseError(
                f"{self.folder} is in format {version}, and this likecase reads format {FORMAT}. "
                "Upgrade likecase."
                if application == APPLICATION
                else f"{file} is not a likecase collection."
            )
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL")
        return connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LikecaseError(f"{self.folder} cannot be used: {error.strerror}.") from None
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
                raise LikecaseError(
                    f"Another program is writing to {self.folder}. Try again when it has finished."
                ) from None
            raise LikecaseError(f"{self.folder} cannot be used: {error}.") from None
