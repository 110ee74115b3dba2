"""The table of cases, and the marks that keep removed ones out."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from likecase.arrays import Array, IntArray
from likecase.store.database import Database
from likecase.store.identities import Identities
from likecase.store.record import Place, Record

FIELDS = [field.name for field in fields(Record)]
COLUMNS = [*FIELDS, "label", "patient_key", "patient_id"]
PATHS, OBJECTS = ("path", "origin"), ("header", "listed", "stated", "edited")
WRITERS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(PATHS, lambda path: path and os.fsencode(path)),
    **dict.fromkeys(OBJECTS, json.dumps),
    "number": lambda number: number or None,
}
READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(PATHS, lambda path: path and os.fsdecode(path)),
    **dict.fromkeys(OBJECTS, json.loads),
}
SAVE = f"""INSERT INTO cases ({", ".join(COLUMNS)}) VALUES ({", ".join("?" * len(COLUMNS))})
    ON CONFLICT (number) DO UPDATE
    SET {", ".join(f"{name} = excluded.{name}" for name in COLUMNS if name != "number")}
    RETURNING number"""
AMONG = "IN (SELECT value FROM json_each(?))"
FACT = "coalesce(json_extract(edited, ?1), json_extract(stated, ?1), json_extract(header, ?1))"


@dataclass(frozen=True)
class Roster:
    """All cases in the order of their content, which no name or date has a part in."""

    numbers: IntArray
    patients: IntArray
    """Equal for cases of one patient. A case without one is its own."""
    labels: Array
    """Text, or None."""

    def __len__(self) -> int:
        return len(self.numbers)

    def agrees(self, other: "Roster") -> bool:
        """Whether the same cases have the same patients and labels."""
        return all(map(np.array_equal, vars(self).values(), vars(other).values()))

    def __getitem__(self, chosen: Array | slice) -> "Roster":
        return Roster(self.numbers[chosen], self.patients[chosen], self.labels[chosen])


class Sameness(NamedTuple):
    """What a case shares with its exact copies and with other lesions in its picture."""

    content: bytes
    path: bytes | None
    digest: bytes


def codes(values: Iterable[object]) -> IntArray:
    """Number the distinct values in the order in which they first appear."""
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values], np.int64)


def listed(values: Iterable[Any]) -> str:
    """Any number of values as one parameter, for AMONG."""
    return json.dumps(values.tolist() if isinstance(values, np.ndarray) else list(values))


class Cases:
    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def identities(self) -> Identities:
        """Read each time, since a collection that is made anew in this folder has another key."""
        return Identities(self._database.rows("SELECT secret FROM state")[0][0])

    def __len__(self) -> int:
        return int(self._database.rows("SELECT count(*) FROM cases")[0][0])

    def __iter__(self) -> Iterator[Record]:
        last = 0
        while page := self._select("number > ? ORDER BY number LIMIT 1000", last):
            yield from page
            last = page[-1].number

    def with_id(self, id: str) -> Record | None:
        return next(iter(self._select("id = ?", id.encode(errors="replace").decode())), None)

    def with_path(self, path: str) -> list[Record]:
        return self._select("path = ?", os.fsencode(path))

    def with_digest(self, digest: bytes, region: str, slice: int | None) -> list[Record]:
        return self._select(
            "digest = ? AND region = ? AND slice IS ? LIMIT 32", digest, region, slice
        )

    def numbered(self, numbers: Sequence[int] | IntArray) -> list[Record]:
        found = {
            record.number: record for record in self._select(f"number {AMONG}", listed(numbers))
        }
        return [found[number] for number in numbers]

    def of_patient(self, key: str) -> list[int]:
        """Cases with this patient, whether a table names it or a header."""
        sql = """SELECT number FROM cases WHERE patient_key = ?1
                 OR patient_key IN (SELECT patient_key FROM cases WHERE patient_id = ?1)"""
        return [number for (number,) in self._database.rows(sql, [key])]

    def roster(self) -> Roster:
        rows = self._database.rows(
            "SELECT number, coalesce(patient_key, number), label FROM cases ORDER BY content, id"
        )
        numbers, patients, labels = zip(*rows, strict=True) if rows else ((), (), ())
        return Roster(np.array(numbers, np.int64), codes(patients), np.array(labels, object))

    def kinds(self) -> set[str]:
        return {kind for (kind,) in self._database.rows("SELECT DISTINCT kind FROM cases")}

    def mostly_solid_lesions(self) -> bool:
        [(share,)] = self._database.rows("SELECT avg(kind = 'volume' AND region != '') FROM cases")
        return bool(share and share > 0.5)

    def of_kinds(self, kinds: Iterable[str]) -> IntArray:
        rows = self._database.rows(f"SELECT number FROM cases WHERE kind {AMONG}", [listed(kinds)])
        return np.array([number for (number,) in rows], np.int64)

    def column(self, name: str) -> dict[int, str]:
        """Each case's value, where it has one."""
        if name in ("id", "label", "patient_key"):
            rows = self._database.rows(f"SELECT number, {name} FROM cases")
        else:
            # Older SQLite finds a key only under the escapes that it was stored with.
            rows = self._database.rows(
                f"SELECT number, {FACT} FROM cases", [f"$.{json.dumps(name)}"]
            )
        return {number: str(value) for number, value in rows if value not in (None, "")}

    def column_names(self) -> list[str]:
        rows = self._database.rows(
            "SELECT DISTINCT key FROM cases, json_each(json_patch(header, stated)) ORDER BY key"
        )
        return [
            name for (name,) in rows if name not in ("label", "patient", "patient_id", "accession")
        ]

    def sameness(self) -> dict[int, Sameness]:
        rows = self._database.rows(
            "SELECT number, content, CAST(path || part AS BLOB), digest FROM cases"
        )
        return {number: Sameness(*rest) for number, *rest in rows}

    def save(self, record: Record) -> int:
        facts = record.facts
        values = [
            *(_converted(WRITERS, name, getattr(record, name)) for name in FIELDS),
            facts.get("label"),
            self.identities.patient_of(facts),
            facts.get("patient_id"),
        ]
        [(number,)] = self._database.rows(SAVE, values)
        return int(number)

    def delete(self, records: Sequence[Record], *, for_good: bool) -> None:
        self._database.many("DELETE FROM cases WHERE number = ?", [[r.number] for r in records])
        for record in records if for_good else ():
            # Removing one of two copies must not bar the other.
            last = not self.with_digest(record.digest, record.region, record.slice)
            marks = self._marks(record.place, record.digest if last else None)
            self._database.many("INSERT OR IGNORE INTO removed VALUES (?)", [[m] for m in marks])

    @property
    def any_removed(self) -> bool:
        return bool(self._database.rows("SELECT 1 FROM removed LIMIT 1"))

    def was_removed(self, place: Place, digest: bytes | None = None) -> bool:
        marks = listed(self._marks(place, digest))
        return bool(self._database.rows(f"SELECT 1 FROM removed WHERE mark {AMONG}", [marks]))

    def forget_removal(self, place: Place, digest: bytes) -> None:
        marks = listed(self._marks(place, digest))
        self._database.rows(f"DELETE FROM removed WHERE mark {AMONG}", [marks])

    def _marks(self, place: Place, digest: bytes | None) -> list[str]:
        names = filter(None, ((place.path or "") + place.part, digest and digest.hex()))
        return [self.identities.mark(f"{name} {place.region} {place.slice}") for name in names]

    def _select(self, condition: str, *values: object) -> list[Record]:
        rows = self._database.rows(
            f"SELECT {', '.join(FIELDS)} FROM cases WHERE {condition}", values
        )
        return [_record(row) for row in rows]


def _converted(ways: dict[str, Callable[[Any], Any]], name: str, value: Any) -> Any:
    return ways[name](value) if name in ways else value


def _record(row: Sequence[Any]) -> Record:
    return Record(
        *(_converted(READERS, name, value) for name, value in zip(FIELDS, row, strict=True))
    )
