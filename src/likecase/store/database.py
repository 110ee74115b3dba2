"""Statements and transactions on a collection's SQLite file, and what their failures mean."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from likecase.arrays import IntArray
from likecase.errors import LikecaseError
from likecase.progress import notify
from likecase.store import connections
from likecase.store.connections import FILE, FORMAT, FileState
from likecase.store.identities import Identities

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


@dataclass
class _Opened:
    connection: sqlite3.Connection
    state: FileState | None
    is_read_only: bool

    @cached_property
    def identities(self) -> Identities:
        return Identities(self.connection.execute("SELECT secret FROM state").fetchone()[0])


class _PerThread(threading.local):
    opened: _Opened | None = None


class Database:
    """One connection a thread, opened on first use, and anew if the file is replaced.

    `migrate` brings a collection in an older format up to date.
    """

    def __init__(self, folder: Path, migrate: Callable[["Database"], None]) -> None:
        self.folder, self._file, self._migrate = folder, folder / FILE, migrate
        self._local = _PerThread()
        self._copying = threading.Lock()
        self._copy: tuple[FileState | None, TemporaryDirectory[str]] | None = None

    @property
    def identities(self) -> Identities:
        with self._explained():
            return self._opened.identities

    @property
    def inode(self) -> object:
        """Tells the open file from a copy that has been put in its place."""
        with self._explained():
            return self._opened.state and self._opened.state.inode

    @property
    def exists(self) -> bool:
        try:
            return self._file.stat().st_size > 0
        except (FileNotFoundError, NotADirectoryError):
            return False

    @property
    def is_open(self) -> bool:
        return self._local.opened is not None

    def create(self) -> None:
        """Make an empty collection, unless there is one."""
        if self.exists:
            return
        with self._explained():
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            if any(not item.name.startswith((FILE, ".")) for item in self.folder.iterdir()):
                raise LikecaseError(
                    f"{self.folder} holds other files and is not a collection. "
                    "Name a new or an empty folder."
                )
            self.folder.chmod(0o700)
            connections.create(self._file)

    def destroy(self) -> None:
        self.close()
        self._file.unlink()
        if not any(self.folder.iterdir()):
            self.folder.rmdir()

    def close(self) -> None:
        opened, self._local.opened = self._local.opened, None
        if opened:
            opened.connection.close()

    def insert(self, sql: str, values: Sequence[object]) -> int:
        """Run an INSERT, and give the number of the last row that was inserted."""
        with self._explained():
            return self._connection.execute(sql, values).lastrowid or 0

    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        with self._explained():
            return self._connection.execute(sql, values).fetchall()

    def stream(self, sql: str) -> Iterator[Any]:
        with self._explained():
            yield from self._connection.execute(sql)

    def integers(self, sql: str, values: Sequence[object] = ()) -> list[IntArray]:
        """The arrays of a query of group_concats, which is many times quicker than rows."""
        return [np.fromstring(text or "", np.int64, sep=",") for text in self.rows(sql, values)[0]]

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._explained():
            self._connection.executemany(sql, rows)

    @contextmanager
    def transaction(self, *, write: bool = False, wait: bool = True) -> Iterator[None]:
        """A transaction, which sees one state of the collection. A nested one joins the outer."""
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
        """Repeat an attempt while the file is busy, in short waits that Ctrl-C can end."""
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
        return self._opened.connection

    @property
    def _opened(self) -> _Opened:
        if opened := self._local.opened:
            if opened.connection.in_transaction:
                return opened
            if opened.state == connections.state_of(self._file, is_read_only=opened.is_read_only):
                return opened
            self.close()  # It would go on reading, and writing to, what is no longer there.
        try:
            return self._open(is_read_only=not connections.is_writable(self._file))
        except BaseException:
            self.close()
            raise

    def _open(self, *, is_read_only: bool) -> _Opened:
        if not self.exists:
            raise LikecaseError(
                f"There is no collection at {self.folder}. "
                f"Make one with: likecase index SOURCE -c {self.folder}"
            )
        state = connections.state_of(self._file, is_read_only=is_read_only)
        # In a read-only folder SQLite cannot make the index of its log, and so cannot lock.
        is_unlocked = is_read_only and not connections.has_log(self._file)
        connection = connections.connect(self._file, "immutable=1" if is_unlocked else "mode=rw")
        opened = self._local.opened = _Opened(connection, state, is_read_only)
        if connections.format_of(connection) == FORMAT:
            return opened
        if is_read_only:
            copy = self._upgraded_copy(opened)
            opened.connection = connections.connect(copy, "mode=ro")
            connection.close()
        else:
            self._upgrade()
        return opened

    def _upgrade(self) -> None:
        self.rows("PRAGMA foreign_keys = OFF")
        with self.transaction(write=True):
            if connections.format_of(self._connection) < FORMAT:  # Else another program has.
                self._migrate(self)
                self.rows(f"PRAGMA user_version = {FORMAT}")
        self.rows("PRAGMA foreign_keys = ON")

    def _upgraded_copy(self, opened: _Opened) -> Path:
        """What is read in place of a read-only collection in an older format."""
        with self._copying:
            if not self._copy or self._copy[0] != opened.state:
                notify(
                    f"{self.folder} is read-only and in an older format, so a temporary copy is "
                    "upgraded. Open it once with write access to spare that."
                )
                folder = connections.private_copy(opened.connection)
                copy = Database(Path(folder.name), self._migrate)
                copy._open(is_read_only=False)
                copy.close()
                self._copy = opened.state, folder
            return Path(self._copy[1].name, FILE)

    def add_function(self, name: str, function: Callable[..., int]) -> None:
        """Make a Python function callable from this thread's SQL."""
        self._connection.create_function(name, -1, function)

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
