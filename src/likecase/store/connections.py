"""Open a collection's SQLite file in the way that its folder and its format allow."""

import os
import secrets
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from likecase.errors import LikecaseError

FILE = "collection.sqlite"
SCHEMA = Path(__file__).with_name("schema.sql")
FORMAT, OLDEST_FORMAT = 3, 2
APPLICATION = 0x4C4B4353  # "LKCS"
OLDEST_SQLITE = (3, 31)
"""That of Ubuntu 20.04."""


class FileState(NamedTuple):
    """What an open connection relies on. When it changes, the file must be opened anew."""

    inode: tuple[int, int]
    written: tuple[int, int, bool] | None
    """For a reader that cannot write, and may hold no lock: size, time and whether it has a log."""


def is_writable(file: Path) -> bool:
    return os.access(file.parent, os.W_OK) and os.access(file, os.W_OK)


def state_of(file: Path, *, is_read_only: bool) -> FileState | None:
    """None if there is no such file."""
    try:
        status = os.stat(file)
    except (FileNotFoundError, NotADirectoryError):
        return None
    written = (status.st_size, status.st_mtime_ns, has_log(file)) if is_read_only else None
    return FileState((status.st_dev, status.st_ino), written)


def has_log(file: Path) -> bool:
    return os.path.exists(f"{file}-wal")


def create(file: Path) -> None:
    """Build an empty collection under another name, so that no one ever sees half a schema."""
    _check_sqlite()
    draft = file.with_name(f"{FILE}.{secrets.token_hex(4)}")
    draft.touch(0o600)
    with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
        connection.executescript(
            f"PRAGMA page_size = 16384; BEGIN; PRAGMA application_id = {APPLICATION};"
            f"PRAGMA user_version = {FORMAT}; {SCHEMA.read_text('utf-8')}"
            f"INSERT INTO state VALUES (x'{secrets.token_hex(32)}', 0, 0);"
            "COMMIT; PRAGMA journal_mode = WAL"
        )
    if file.exists() and file.stat().st_size:  # Another process was quicker.
        draft.unlink()
    else:
        draft.replace(file)


def connect(file: Path, mode: str) -> sqlite3.Connection:
    """`mode` is a parameter of SQLite's URIs, such as mode=rw."""
    _check_sqlite()
    connection = sqlite3.connect(
        f"{file.resolve().as_uri()}?{mode}", 2, uri=True, isolation_level=None
    )
    try:
        _check_format(file, connection)
    except BaseException:
        connection.close()
        raise
    connection.executescript(
        "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
        "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -65536;"
        "PRAGMA journal_size_limit = 67108864"
    )
    return connection


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def private_copy(connection: sqlite3.Connection) -> tempfile.TemporaryDirectory[str]:
    """A temporary folder, which only its owner can read, with a copy of the collection."""
    folder = tempfile.TemporaryDirectory(prefix="likecase-")
    with closing(sqlite3.connect(Path(folder.name, FILE))) as copy:
        connection.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")
    return folder


def _check_format(file: Path, connection: sqlite3.Connection) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION:
        raise LikecaseError(f"{file} is not a likecase collection.")
    if not OLDEST_FORMAT <= (version := format_of(connection)) <= FORMAT:
        raise LikecaseError(
            f"{file.parent} is in format {version}, and this likecase reads format {FORMAT}. "
            + ("Upgrade likecase." if version > FORMAT else "Index its sources anew.")
        )


def _check_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise LikecaseError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and likecase needs "
            f"{'.'.join(map(str, OLDEST_SQLITE))} or later. Use another build of Python, such as "
            "conda's or uv's."
        )
