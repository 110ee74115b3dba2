"""The cases' records, and the ways to find them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from likecase.arrays import Array, IntArray
from likecase.cases.case import Kind
from likecase.cases.labels import join_labels
from likecase.cases.place import Listing, Place
from likecase.cases.record import Record
from likecase.parallel import batched
from likecase.progress import counted
from likecase.store import records
from likecase.store.blocks import Blocks, span
from likecase.store.columns import Column, block_of, names_in
from likecase.store.database import Database
from likecase.store.identities import Identities
from likecase.store.keys import bytes_key, key, place_key, state_key, twin_key
from likecase.store.parts import AMONG, Numbers, Parts, listed
from likecase.store.patients import Patients, claim_of, number_of

RECORD, RECIPE = "record", "recipe"
ID, PATH = "#id", "#path"
"""Columns that users do not see, under names that theirs cannot have."""
NOT_OWN = {"label", "patient", "patient_key", "patient_id", "accession", "study", ID, PATH}
MOST_COPIES = 32
"""Of the cases that have the same pixels or UID, so many are looked at."""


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
        self._database, self._parts, self._patients = database, Parts(database), Patients(database)
        self.blocks = Blocks(database, RECORD, self._block)

    @property
    def identities(self) -> Identities:
        return self._database.identities

    @property
    def span(self) -> int:
        """The length of arrays that go by the cases' numbers."""
        return span(self._database)

    def __len__(self) -> int:
        return int(self._database.rows("SELECT count(*) FROM cases")[0][0])

    def __iter__(self) -> Iterator[Record]:
        return self.paged(self.numbers())

    def paged(self, numbers: Numbers) -> Iterator[Record]:
        """The records of any number of cases, less those that are removed meanwhile."""
        for page in batched(numbers, 1024):
            yield from self._select(f"cases WHERE number {AMONG}", listed(page))

    def numbered(self, numbers: Numbers) -> list[Record]:
        found = self._parts.each(RECORD, numbers)
        return [records.unpack(data, int(n)) for n, data in zip(numbers, found, strict=True)]

    def with_number(self, number: int | None) -> Record | None:
        return next(iter(self._select("cases WHERE number = ?", number)), None)

    def with_id(self, id: str) -> Record | None:
        return next((r for r in self._select("cases WHERE id = ?", key(id)) if r.id == id), None)

    def with_path(self, path: str) -> list[Record]:
        return self._select("listings WHERE path = ?", key(path))

    def has_path(self, path: str) -> bool:
        return bool(
            self._database.rows("SELECT 1 FROM listings WHERE path = ? LIMIT 1", [key(path)])
        )

    def has_place(self, place: Place) -> bool:
        sql = "SELECT 1 FROM listings WHERE path IS ? AND place = ?"
        return bool(self._database.rows(sql, [key(place.path), place_key(place)]))

    def at(self, place: Place) -> list[Record]:
        """The cases last seen at a place. There are several only in the middle of a run."""
        where = "listings WHERE path IS ? AND place = ?"
        return self._select(where, key(place.path), place_key(place))

    def twins_of(self, listing: Listing) -> list[Record]:
        """The cases that have the listing's bytes, slice and annotation, wherever they are."""
        where = "listings WHERE file = ? AND twin = ?"
        return self._select(where, bytes_key(listing.image_digest), twin_key(listing))

    def in_file(self, digest: bytes) -> list[Record]:
        """The cases, whole or lesions, of the image that has these bytes."""
        return self._select("listings WHERE file = ?", bytes_key(digest))

    def with_pixels(self, pixels: bytes) -> list[Record]:
        """The cases, whole or lesions, of the images that have these pixels."""
        return self._select("cases WHERE pixels = ?", bytes_key(pixels))

    def with_content(self, content: bytes) -> list[Record]:
        return self._select(f"cases WHERE content = ? LIMIT {MOST_COPIES}", bytes_key(content))

    def with_instance(self, uid: str) -> list[Record]:
        return self._select(f"cases WHERE instance = ? LIMIT {MOST_COPIES}", key(uid))

    def of_study(self, study: str) -> list[Record]:
        return self._select("cases WHERE study = ?", key(study))

    def unchanged(self, listing: Listing) -> tuple[int, int] | None:
        """The case that this source has listed just so before, and that listing's position."""
        sql = "SELECT number, position FROM listings WHERE path IS ? AND place = ? AND state = ?"
        values = [key(listing.place.path), place_key(listing.place), state_key(listing)]
        return next(iter(self._database.rows(sql, values)), None)

    def has_listed(self, listing: Listing) -> bool:
        """Whether the source has listed anything at the listing's path, or with its bytes."""
        sql = """SELECT 1 FROM listings WHERE path = ?1 AND source = ?3
                 UNION ALL SELECT 1 FROM listings WHERE file = ?2 AND source = ?3 LIMIT 1"""
        values = [key(listing.place.path), bytes_key(listing.image_digest), key(listing.source)]
        return bool(self._database.rows(sql, values))

    def listed_by(self, source: str) -> IntArray:
        sql = "SELECT group_concat(number) FROM listings WHERE source = ?"
        return np.unique(self._database.integers(sql, [key(source)])[0])

    def describe_patients(self, keys: Sequence[str], most: int = 10) -> str:
        """A line for each of these patients, by which a user can choose among them."""
        lines = []
        theirs = {patient: self._patients.cases_of(patient) for patient in keys}
        for patient, numbers in sorted(theirs.items(), key=lambda item: min(item[1]))[:most]:
            [first] = self.numbered(numbers[:1])
            issuer = first.columns.get("issuer")
            about = [
                first.facts.patient,
                issuer and f"issued by {issuer}",
                f"{counted(len(numbers), 'case')}, such as {first.id}",
            ]
            lines.append(f"  {patient}  {', '.join(filter(None, about))}")
        return "\n".join([*lines, "  …"] if len(keys) > most else lines)

    def listed_twice(self) -> IntArray:
        sql = "SELECT group_concat(number) FROM listings WHERE position = 1"
        return self._database.integers(sql)[0]

    @property
    def next_number(self) -> int:
        sql = "SELECT total(seq) + 1 FROM sqlite_sequence WHERE name = 'cases'"
        return int(self._database.rows(sql)[0][0])

    def numbers(self, kinds: Iterable[str] = tuple(Kind)) -> IntArray:
        sql = f"SELECT group_concat(number) FROM cases WHERE kind {AMONG}"
        return np.sort(self._database.integers(sql, [listed(kinds)])[0])

    def ordered(self, numbers: Numbers, most: int = -1) -> tuple[IntArray, IntArray]:
        """The numbers and patients of these cases, or the first `most`, in order of content."""
        numbers, patients = self.with_patients(numbers, most)
        return numbers, codes(patients.tolist())

    def with_patients(self, numbers: Numbers, most: int = -1) -> IntArray:
        """What `ordered` gives, as two rows, with patients as lasting hashes."""
        select = "SELECT number, coalesce(patient, number) FROM cases"
        # Of many cases, the first few are among the first of all, which the index gives unsorted.
        if 0 <= most < len(numbers) / 4:
            reach = min(len(numbers), (most * 5 // 4 + 100) * self.span // len(numbers))
            first = self._pairs(f"{select} ORDER BY content, id LIMIT ?", reach)
            if (found := first[:, np.isin(first[0], numbers)]).shape[1] >= most:
                return found[:, :most]
        sql = f"{select} WHERE number {AMONG} ORDER BY content, id LIMIT ?"
        return self._pairs(sql, listed(numbers), most)

    def marked(self) -> IntArray:
        """The cases that are lesions."""
        return self._database.integers("SELECT group_concat(number) FROM cases WHERE is_marked")[0]

    def kinds(self) -> set[Kind]:
        return {Kind(kind) for (kind,) in self._database.rows("SELECT DISTINCT kind FROM cases")}

    def mostly_solid_lesions(self) -> bool:
        sql = """SELECT total(kind = 'volume' AND is_marked) > count(*) / 2.0
                 FROM (SELECT * FROM cases ORDER BY id LIMIT 4000)"""
        return bool(self._database.rows(sql)[0][0])

    def column(self, name: str) -> Column:
        with self._database.transaction():
            return Column.read(self.blocks, name)

    def ids(self) -> Column:
        return self.column(ID)

    def column_names(self) -> list[str]:
        with self._database.transaction():
            return sorted({name for block in self.blocks for name in names_in(block)} - NOT_OWN)

    def sameness(self, numbers: IntArray) -> Sameness:
        """What these cases share with copies. A case without a file is its own picture."""
        held, *hashes = self._database.integers(
            """SELECT group_concat(number), group_concat(content),
               group_concat(coalesce(picture, number)), group_concat(file) FROM cases"""
        )
        order = np.argsort(held)
        return Sameness(*(own[order[np.searchsorted(held[order], numbers)]] for own in hashes))

    def save(self, record: Record) -> int:
        """Store a record, and give it its number and its patient's key."""
        claim = claim_of(self.identities, record.facts, record.header)
        record.patient_key = claim and self._patients.key_for(claim, without=record.number)
        first = record.listings[0]
        row = {
            "id": key(record.id),
            "picture": key(record.place.scan),
            "file": key(first.digest.hex()),
            "content": bytes_key(record.content),
            "pixels": bytes_key(record.pixels),
            "instance": key(record.instance),
            "patient": number_of(record.patient_key),
            "patient_id": number_of(claim and claim.id),
            "traits": claim and str(claim.traits),
            "header_id": number_of(record.facts.patient_id or record.header.get("patient_id")),
            "study": key(record.study),
            "kind": record.kind,
            "is_marked": bool(record.annotation),
        }
        changes = ", ".join(f"{name} = excluded.{name}" for name in row)
        inserted = self._database.insert(
            f"""INSERT INTO cases (number, {", ".join(row)}) VALUES (?{", ?" * len(row)})
                ON CONFLICT (number) DO UPDATE SET {changes}""",
            [record.number or None, *row.values()],
        )
        record.number = record.number or inserted
        self._save_listings(record)
        self._parts.put([(RECORD, record.number, "", records.pack(record))])
        return record.number

    def delete(self, gone: Sequence[Record]) -> None:
        self._database.many("DELETE FROM cases WHERE number = ?", [[r.number] for r in gone])

    def recipe(self, number: int, path: str) -> str | None:
        """For a series at this path, its files and their order."""
        found: bytes | None = self._parts.one(RECIPE, number, str(key(path)))
        return found.decode() if found else None

    def save_recipe(self, record: Record, path: str, recipe: str) -> None:
        """Also drops those of paths that the case has left."""
        paths = {str(listing.place.path) for listing in record.listings}
        recipes = {other: self.recipe(record.number, other) for other in paths} | {path: recipe}
        self._parts.drop(RECIPE, [record.number])
        self._parts.put(
            (RECIPE, record.number, str(key(at)), text.encode())
            for at, text in recipes.items()
            if text
        )

    def _save_listings(self, record: Record) -> None:
        self._database.rows("DELETE FROM listings WHERE number = ?", [record.number])
        rows = (
            (
                record.number,
                position,
                key(listing.source),
                key(listing.place.path),
                place_key(listing.place),
                bytes_key(listing.image_digest),
                twin_key(listing),
                state_key(listing) if record.pixels else None,
            )
            for position, listing in enumerate(record.listings)
        )
        self._database.many("INSERT INTO listings VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def _pairs(self, sql: str, *values: object) -> IntArray:
        return np.array(self._database.rows(sql, values), np.int64).reshape(-1, 2).T

    def _select(self, where: str, *values: object) -> list[Record]:
        with self._database.transaction():
            rows = self._database.rows(f"SELECT DISTINCT number FROM {where}", values)
            return self.numbered(sorted(number for (number,) in rows)) if rows else []

    def _block(self, numbers: IntArray) -> dict[str, bytes]:
        return block_of({record.number: _row(record) for record in self.numbered(numbers)})


def _row(record: Record) -> dict[str, str | None]:
    """A case's cell in each column."""
    facts, header, key_slice = record.facts, record.header, record.geometry.key_slice
    cells = {
        **({} if key_slice is None else {"slice": str(key_slice)}),
        **record.columns,
        "label": join_labels(record.labels),
        "patient": facts.patient,
        "patient_key": record.patient_key,
        "patient_id": facts.patient_id or header.get("patient_id"),
        "accession": facts.accession or header.get("accession"),
        "study": record.study,
        ID: record.id,
        PATH: record.path,
    }
    return {name: cell for name, cell in cells.items() if cell}
