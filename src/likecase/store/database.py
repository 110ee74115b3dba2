"""The SQLite file: its version, who may read it, and transactions."""

import os
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from likecase.arrays import IntArray
from likecase.errors import LikecaseError
from likecase.progress import notify

FILE = "collection.sqlite"
SCHEMA = Path(__file__).with_name("schema.sql")
FORMAT = 2
APPLICATION = 0x4C4B4353  # "LKCS"
WAIT_SECONDS = 600
"""For another writer. Fitting and encoding a million cases anew takes a few minutes."""

FAULTS = {
    sqlite3.SQLITE_BUSY: "Another program is writing to {}. Try again when it has finished.",
    sqlite3.SQLITE_FULL: "The disk of {} is full. Free some space, and run the command again.",
    sqlite3.SQLITE_IOERR: "The disk of {} is full or failing. See to it, and try again.",
    sqlite3.SQLITE_READONLY: "{} is read-only. It can be searched, but not changed.",
    sqlite3.SQLITE_CORRUPT: "{} is damaged. Restore it from a copy.",
    sqlite3.SQLITE_NOTADB: "{} is damaged, or is not a likecase collection.",
}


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
                f"PRAGMA user_version = {FORMAT}; {SCHEMA.read_text('utf-8')}"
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

    def stream(self, sql: str) -> Iterator[Any]:
        with self._explained():
            yield from self._connection.execute(sql)

    def integers(self, sql: str, values: Sequence[object] = ()) -> list[IntArray]:
        """For a query of group_concats, which is many times quicker than one of rows."""
        return [np.fromstring(text or "", np.int64, sep=",") for text in self.rows(sql, values)[0]]

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._explained():
            self._connection.executemany(sql, rows)

    @contextmanager
    def transaction(self, *, write: bool = False, wait: bool = True) -> Iterator[None]:
        """All or nothing, on one state of the collection. An inner one joins the outer."""
        with self._explained():
            connection = self._connection
        if connection.in_transaction:
            yield
            return
        if write and wait:
            self._patiently(lambda: not connection.execute("BEGIN IMMEDIATE").fetchall())
        else:
            self.rows("BEGIN IMMEDIATE" if write else "BEGIN")
        changes = connection.total_changes
        try:
            yield
            if write and connection.total_changes > changes:
                self.rows("UPDATE state SET revision = revision + 1")
            # All that a reader writes is derived data, which it can do without.
            with suppress(*() if write else (LikecaseError,)), self._explained():
                connection.commit()
        finally:
            connection.rollback()

    def scrub(self) -> None:
        """Empty the log, which keeps earlier versions of the pages that have changed."""
        checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)"
        self._patiently(lambda: not self._connection.execute(checkpoint).fetchone()[0])

    def _patiently(self, attempt: Callable[[], bool]) -> None:
        """In short waits, since Ctrl-C cannot break into one."""
        deadline, is_told = time.monotonic() + WAIT_SECONDS, False
        while time.monotonic() < deadline:
            with self._explained():
                try:
                    if attempt():
                        return
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                        raise
            if not is_told:
                notify(f"Waiting for another program that is using {self.folder}.")
            is_told = True
        raise LikecaseError(
            f"Another program has been using {self.folder} for {WAIT_SECONDS} s. "
            "Run the command again when it has finished."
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
        connection = sqlite3.connect(address, 2, uri=True, isolation_level=None)
        application, version = connection.execute(
            "SELECT * FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != APPLICATION or version != FORMAT:
            connection.close()
            raise LikecaseError(
                f"{self.folder} is in format {version}, and this likecase reads format {FORMAT}. "
                + ("Upgrade likecase." if version > FORMAT else "Index its sources anew.")
                if application == APPLICATION
                else f"{file} is not a likecase collection."
            )
        connection.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -65536;"
            "PRAGMA journal_size_limit = 67108864"
        )
        return connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LikecaseError(f"{self.folder} cannot be used: {error.strerror}.") from None
        except sqlite3.DatabaseError as error:
            fault = FAULTS.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            raise LikecaseError(
                fault.format(self.folder) if fault else f"{self.folder} cannot be used: {error}."
            ) from None
