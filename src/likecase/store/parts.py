"""Named bytes and arrays of cases, each under a checksum, which leave no trace when dropped."""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from likecase.arrays import Array, IntArray
from likecase.errors import DamagedError
from likecase.store.database import Database

Numbers = Sequence[int] | IntArray
Part = bytes | Array

AMONG = "IN (SELECT value FROM json_each(?))"
STORED = "form, rows, checksum, data"
NO_CASE = 0

_row_type = cache(np.dtype)


def listed(values: Iterable[Any]) -> str:
    """Any number of values as one parameter, for AMONG."""
    return json.dumps(
        values.tolist() if isinstance(values, np.ndarray) else list(values), default=int
    )


class Parts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, parts: Iterable[tuple[str, int, str, Part]]) -> None:
        """Store parts, each given as a name, a case's number, a field and the data."""
        rows = ((name, int(n), field, *_packed(part)) for name, n, field, part in parts)
        self._database.many("INSERT INTO contents VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def one(self, name: str, number: int | None, field: str = "") -> Any:
        """One part's data, or None. Without a number, that of whichever case has it."""
        which = "? IS NULL" if number is None else "number = ?"
        sql = f"SELECT {STORED} FROM contents WHERE name = ? AND {which} AND field = ?"
        rows = self._database.rows(sql, [name, number, field])
        return self._unpacked(*rows[0]) if rows else None

    def each(self, name: str, numbers: Numbers) -> list[Any]:
        """The part of this name of each of these cases, all of which must have one."""
        sql = f"SELECT number, {STORED} FROM contents WHERE name = ? AND number {AMONG}"
        rows = self._database.rows(f"{sql} AND field = ''", [name, listed(numbers)])
        found = {number: self._unpacked(*part) for number, *part in rows}
        try:
            return [found[number] for number in np.asarray(numbers).tolist()]
        except KeyError:
            raise DamagedError(self._database.folder) from None

    def each_field(self, name: str, numbers: Numbers, fields: Iterable[str]) -> list[Any]:
        """Like `each`, with a field for each number. A number may come more than once."""
        pairs = listed(zip(numbers, fields, strict=True))
        sql = f"""SELECT {STORED} FROM json_each(?) AS pair CROSS JOIN contents
                  WHERE name = ? AND number = json_extract(pair.value, '$[0]')
                  AND field = json_extract(pair.value, '$[1]') ORDER BY pair.rowid"""
        rows = self._database.rows(sql, [pairs, name])
        if len(rows) < len(numbers):
            raise DamagedError(self._database.folder)
        return [self._unpacked(*part) for part in rows]

    def fields(self, name: str, wanted: Mapping[int, str]) -> dict[int, Any]:
        """For each of these numbers, the field that is named for it, if there is one."""
        sql = f"""SELECT number, {STORED} FROM json_each(?) AS pair CROSS JOIN contents
                  WHERE name = ? AND number = CAST(pair.key AS INTEGER) AND field = pair.value"""
        rows = self._database.rows(sql, [json.dumps(wanted), name])
        return {number: self._unpacked(*part) for number, *part in rows}

    def holders(self, name: str, among: range = range(1, 2**62)) -> IntArray:
        """The cases that have a part of this name, in order of number."""
        sql = """SELECT group_concat(number) FROM parts
                 WHERE name = ? AND number BETWEEN ? AND ? AND field = ''"""
        return np.sort(self._database.integers(sql, [name, among[0], among[-1]])[0])

    def extent(self, name: str) -> tuple[int, int]:
        """How many cases have a part of this name, and how many rows those have in all."""
        sql = "SELECT count(*), total(rows) FROM parts WHERE name = ? AND number > 0"
        [(cases, rows)] = self._database.rows(sql, [name])
        return cases, int(rows)

    def damaged(self) -> Iterator[tuple[str, int]]:
        """The name and the case's number of each part that fails its checksum."""
        sql = f"""SELECT name, number, {STORED} FROM parts LEFT JOIN slots USING (slot)
                 WHERE number >= 0"""
        for name, number, *stored in self._database.stream(sql):
            if not _is_sound(*stored):
                yield name, number

    def names(self, number: int) -> set[str]:
        sql = "SELECT name FROM parts WHERE number = ?"
        return {name for (name,) in self._database.rows(sql, [number])}

    def drop(self, name: str, numbers: Iterable[int] | None = None) -> None:
        if numbers is None:
            self._database.rows("DELETE FROM parts WHERE name = ?", [name])
        else:  # One at a time, since a statement keeps all that it changes in memory.
            sql = "DELETE FROM parts WHERE name = ? AND number = ?"
            self._database.many(sql, ((name, int(number)) for number in numbers))

    def drop_blocks(self) -> None:
        for name, number in self._database.rows("SELECT name, number FROM parts WHERE number < 0"):
            self.drop(name, [number])

    def _unpacked(self, form: str, rows: int, checksum: int, data: bytes) -> Part:
        if not _is_sound(form, rows, checksum, data):
            raise DamagedError(self._database.folder)
        return np.frombuffer(data, _row_type(form)) if form else data


def checksum_with_form(of_data: int, form: str, rows: int) -> int:
    """Extend the CRC of some data over what says how they are read."""
    return zlib.crc32(f"{form} {rows}".encode(), of_data)


def _is_sound(form: str, rows: int, checksum: int, data: object) -> bool:
    return isinstance(data, bytes) and checksum_with_form(zlib.crc32(data), form, rows) == checksum


def _packed(part: Part) -> tuple[str, int, int, bytes]:
    if isinstance(part, bytes):
        form, rows, data = "", 1, part
    else:
        array = np.atleast_1d(part)
        form, rows, data = f"{array.shape[1:] or ''}{array.dtype.str}", len(array), array.tobytes()
    return form, rows, checksum_with_form(zlib.crc32(data), form, rows), data
