"""The cases' records, the ways to find them, and the marks that keep removed ones out."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from likecase.arrays import Array, IntArray
from likecase.cases.case import Kind
from likecase.parallel import batched
from likecase.store.blocks import Blocks, span
from likecase.store.columns import Column, block_of, names_in
from likecase.store.database import Database
from likecase.store.identities import Identities
from likecase.store.parts import AMONG, Numbers, Parts, listed
from likecase.store.record import Place, Record

RECORD = "record"
PATH, ORIGIN = "#path", "#origin"
"""Columns that users do not see, under names that theirs cannot have."""

NOT_OWN = {"id", "label", "patient", "patient_key", "patient_id", "accession", PATH, ORIGIN}
KEYS = "id path picture file twin content patient patient_id kind is_marked".split()  # noqa: SIM905
SAVE = f"""INSERT INTO cases VALUES (?{", ?" * len(KEYS)}) ON CONFLICT (number)
    DO UPDATE SET {", ".join(f"{key} = excluded.{key}" for key in KEYS)} RETURNING number"""


@dataclass(frozen=True)
class CaseSet:
    """Cases in the order of their content, which is random, and which no name has a part in."""

    numbers: IntArray
    patients: IntArray
    """Equal for cases of one patient. A case without one is its own."""
    labels: Array
    """Text, or None."""

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, chosen: Array | slice) -> "CaseSet":
        return CaseSet(self.numbers[chosen], self.patients[chosen], self.labels[chosen])


class Sameness(NamedTuple):
    """Hashes of what cases share with their copies, and with other lesions in their pictures."""

    content: IntArray
    picture: IntArray
    file: IntArray


def codes(values: Iterable[object]) -> IntArray:
    """Number the distinct values in the order in which they first appear."""
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values], np.int64)


class Cases:
    def __init__(self, database: Database) -> None:
        self._database, self._parts = database, Parts(database)
        self.blocks = Blocks(database, RECORD, self._block)

    @property
    def identities(self) -> Identities:
        """Read each time, since a collection that is made anew in this folder has another key."""
        return Identities(self._database.rows("SELECT secret FROM state")[0][0])

    @property
    def span(self) -> int:
        """The length of arrays that go by the cases' numbers."""
        return span(self._database)

    def __len__(self) -> int:
        return int(self._database.rows("SELECT count(*) FROM cases")[0][0])

    def __iter__(self) -> Iterator[Record]:
        return self.paged(self.numbers())

    def paged(self, numbers: IntArray) -> Iterator[Record]:
        """Less any that are removed meanwhile."""
        for page in batched(numbers.tolist(), 1024):
            yield from self._select(f"number {AMONG}", listed(page))

    def numbered(self, numbers: Numbers) -> list[Record]:
        found = self._parts.each(RECORD, numbers)
        return [Record.unpack(data, int(n)) for n, data in zip(numbers, found, strict=True)]

    def with_id(self, id: str) -> Record | None:
        return next((r for r in self._select("id = ?", _hash(id)) if r.id == id), None)

    def with_path(self, path: str) -> list[Record]:
        return [record for record in self._select("path = ?", _hash(path)) if record.path == path]

    def with_digest(self, digest: bytes, region: str, slice: int | None) -> list[Record]:
        found = self._select("twin = ? LIMIT 32", _hash(f"{digest.hex()} {region} {slice}"))
        return [record for record in found if record.digest == digest]

    def of_patient(self, key: str) -> list[int]:
        """Cases with this patient, whether a table names it or a header."""
        sql = """SELECT number FROM cases WHERE patient = ?1
                 OR patient IN (SELECT patient FROM cases WHERE patient_id = ?1)"""
        return [number for (number,) in self._database.rows(sql, [_hash(key)])]

    def numbers(self, kinds: Iterable[str] = (Kind.PICTURE, Kind.VOLUME, Kind.SUBJECT)) -> IntArray:
        sql = f"SELECT group_concat(number) FROM cases WHERE kind {AMONG}"
        return np.sort(self._database.integers(sql, [listed(kinds)])[0])

    def ordered(self, numbers: Numbers, most: int = -1) -> tuple[IntArray, IntArray]:
        """The numbers and patients of a roster of these cases, or of its first `most`."""
        numbers, patients = self.with_patients(numbers, most)
        return numbers, codes(patients.tolist())

    def with_patients(self, numbers: Numbers, most: int = -1) -> IntArray:
        """The same in two rows, with patients as hashes, which are equal between calls."""
        sql = f"""SELECT number, coalesce(patient, number) FROM cases WHERE number {AMONG}
                  ORDER BY content, id LIMIT ?"""
        rows = self._database.rows(sql, [listed(numbers), most])
        return np.array(rows, np.int64).reshape(-1, 2).T

    def patients(self) -> int:
        sql = "SELECT count(DISTINCT patient) + count(*) - count(patient) FROM cases"
        return int(self._database.rows(sql)[0][0])

    def share_one_patient(self) -> bool:
        sql = """SELECT (SELECT min(patient) FROM cases) = (SELECT max(patient) FROM cases)
                 AND NOT EXISTS (SELECT 1 FROM cases WHERE patient IS NULL)"""
        return bool(self._database.rows(sql)[0][0]) and len(self) > 1

    def kinds(self) -> set[Kind]:
        return {Kind(kind) for (kind,) in self._database.rows("SELECT DISTINCT kind FROM cases")}

    def mostly_solid_lesions(self) -> bool:
        sql = """SELECT total(kind = 'volume' AND is_marked) > count(*) / 2.0
                 FROM (SELECT * FROM cases ORDER BY id LIMIT 4000)"""
        return bool(self._database.rows(sql)[0][0])

    def column(self, name: str) -> Column:
        with self._database.transaction():
            return Column.read(self.blocks, name)

    def column_names(self) -> list[str]:
        with self._database.transaction():
            return sorted({name for block in self.blocks for name in names_in(block)} - NOT_OWN)

    def sameness(self, numbers: IntArray) -> Sameness:
        """A case that has no file is a picture of its own."""
        held, *hashes = self._database.integers(
            """SELECT group_concat(number), group_concat(content),
               group_concat(coalesce(picture, number)), group_concat(file) FROM cases"""
        )
        order = np.argsort(held)
        return Sameness(*(own[order[np.searchsorted(held[order], numbers)]] for own in hashes))

    def save(self, record: Record) -> int:
        facts, digest = record.facts, record.digest.hex()
        keys = [
            record.id,
            record.path,
            record.path and record.path + record.part,
            digest,
            f"{digest} {record.region} {record.slice}",
        ]
        values = [
            record.number or None,
            *map(_hash, keys),
            int.from_bytes(record.content[:8]) - 2**63,
            *map(_hash, (self.identities.patient_of(facts), facts.get("patient_id"))),
            record.kind,
            bool(record.region),
        ]
        [(number,)] = self._database.rows(SAVE, values)
        self._parts.put([(RECORD, number, "", record.pack())])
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
        with self._database.transaction():
            rows = self._database.rows(f"SELECT number FROM cases WHERE {condition}", values)
            return self.numbered([number for (number,) in rows]) if rows else []

    def _block(self, numbers: IntArray) -> dict[str, bytes]:
        identities, facts = self.identities, {}
        for record in self.numbered(numbers):
            own = record.facts
            facts[record.number] = own | {
                "id": record.id,
                "patient_key": identities.patient_of(own),
                PATH: record.path,
                ORIGIN: record.origin,
            }
        return block_of(facts)


def _hash(text: str | None) -> int | None:
    if text is None:
        return None
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
