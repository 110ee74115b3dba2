"""What is computed from cases: thumbnails, descriptors, models and vectors."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from likecase.arrays import Array, BoolArray, ByteArray, FloatArray, IntArray, Model
from likecase.parallel import batched
from likecase.settings import Settings
from likecase.store.cases import AMONG, Cases, listed
from likecase.store.database import Database
from likecase.store.notes import Notes
from likecase.store.record import Record
from likecase.store.topics import Topics

PAGE, PAGE_BYTES = 1024, 32 * 2**20

Numbers = Sequence[int] | IntArray


@dataclass(frozen=True)
class Held:
    """A method as a collection holds it."""

    name: str
    features: str
    settings: Settings
    fitted_on: int = 0


class Revision(NamedTuple):
    collection: bytes
    vectors: int
    everything: int


class Store:
    def __init__(self, folder: Path) -> None:
        self.database = Database(folder)
        self.cases = Cases(self.database)
        self.notes = Notes(self.database, self.cases)
        self.topics = Topics(self.database)

    def revision(self) -> Revision:
        """Differs after any change, also if the collection was deleted and made anew."""
        return Revision(*self.database.rows("SELECT secret, vectors, revision FROM state")[0])

    def save_picture(
        self,
        number: int,
        fingerprint: ByteArray,
        thumbnail: bytes | None,
        slices: Sequence[tuple[int, bytes | None]],
    ) -> None:
        """Record new pixels, and drop all that was computed from the old."""
        for table in ("descriptors", "vectors", "slices"):
            self.database.rows(f"DELETE FROM {table} WHERE number = ?", [number])
        self.database.rows(
            "REPLACE INTO pictures VALUES (?, ?, ?, NULL)",
            [number, fingerprint.tobytes(), thumbnail],
        )
        rows = [(number, row, *slice) for row, slice in enumerate(slices)]
        self.database.many("INSERT INTO slices VALUES (?, ?, ?, ?)", rows)

    def save_recipe(self, number: int, recipe: str) -> None:
        self.database.rows("UPDATE pictures SET recipe = ? WHERE number = ?", [recipe, number])

    def recipe(self, number: int) -> str | None:
        sql = "SELECT recipe FROM pictures WHERE number = ?"
        return next((recipe for (recipe,) in self.database.rows(sql, [number])), None)

    def slice_numbers(self, number: int) -> list[int]:
        sql = "SELECT slice FROM slices WHERE number = ? ORDER BY row"
        return [slice for (slice,) in self.database.rows(sql, [number])]

    def fingerprints(self, numbers: Numbers) -> ByteArray:
        sql = f"SELECT number, fingerprint FROM pictures WHERE number {AMONG}"
        found = dict(self.database.rows(sql, [listed(numbers)]))
        data = b"".join(found[number] for number in numbers)
        return np.frombuffer(data, np.uint8).reshape(len(numbers), -1)

    def thumbnail(self, id: str, slice: int | None = None) -> bytes | None:
        """Of a series, that of the slice if it is kept."""
        sql = """SELECT coalesce(
                     (SELECT thumbnail FROM slices WHERE number = cases.number AND slice = ?),
                     thumbnail
                 ) FROM pictures JOIN cases USING (number) WHERE id = ?"""
        return next((data for (data,) in self.database.rows(sql, [slice, id])), None)

    def save_descriptors(self, number: int, descriptors: Mapping[str, Array]) -> None:
        rows = [
            (number, features, array.dtype.str, json.dumps(array.shape), array.tobytes())
            for features, array in descriptors.items()
        ]
        self.database.many("REPLACE INTO descriptors VALUES (?, ?, ?, ?, ?)", rows)
        self.database.rows(
            f"""DELETE FROM vectors WHERE number = ?
                AND method IN (SELECT name FROM methods WHERE features {AMONG})""",
            [number, listed(descriptors)],
        )

    def descriptors(self, features: str, numbers: Numbers) -> list[Array]:
        sql = f"""SELECT number, dtype, shape, data FROM descriptors
                  WHERE features = ? AND number {AMONG}"""
        found = {
            number: np.frombuffer(data, dtype).reshape(json.loads(shape))
            for number, dtype, shape, data in self.database.rows(sql, [features, listed(numbers)])
        }
        return [found[number] for number in numbers]

    def pages(self, features: str, numbers: IntArray) -> Iterator[IntArray]:
        """The cases in runs whose descriptors fit in memory."""
        sql = f"SELECT max(length(data)) FROM descriptors WHERE features = ? AND number {AMONG}"
        for start in range(0, len(numbers), PAGE):
            run = numbers[start : start + PAGE]
            size = max(1, PAGE_BYTES // self.database.rows(sql, [features, listed(run)])[0][0])
            yield from (run[at : at + size] for at in range(0, len(run), size))

    def features_of(self, number: int) -> set[str]:
        sql = "SELECT features FROM descriptors WHERE number = ?"
        return {features for (features,) in self.database.rows(sql, [number])}

    def described(self, features: str, numbers: IntArray) -> BoolArray:
        """Which of these cases have the features."""
        rows = self.database.rows("SELECT number FROM descriptors WHERE features = ?", [features])
        return np.isin(numbers, [number for (number,) in rows])

    def drop_descriptors(self, old: str, new: str) -> None:
        """Drop features that no method uses, of the cases that have those that replace them."""
        self.database.rows(
            """DELETE FROM descriptors WHERE features = ?1
               AND ?1 NOT IN (SELECT features FROM methods)
               AND number IN (SELECT number FROM descriptors WHERE features = ?2)""",
            [old, new],
        )

    def methods(self) -> dict[str, Held]:
        """In the order in which they were added."""
        sql = "SELECT name, features, settings, fitted_on FROM methods ORDER BY rowid"
        return {
            name: Held(name, features, json.loads(settings), fitted_on)
            for name, features, settings, fitted_on in self.database.rows(sql)
        }

    def save_method(self, held: Held, model: Model | None, members: Numbers = ()) -> None:
        """Record a method or its new model, and drop the vectors that the old one made."""
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **(model or {}))
        for table in ("vectors", "members"):
            self.database.rows(f"DELETE FROM {table} WHERE method = ?", [held.name])
        self.database.rows(
            """INSERT INTO methods VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (name)
               DO UPDATE SET features = ?2, settings = ?3, fitted_on = ?4, model = ?5""",
            [held.name, held.features, json.dumps(held.settings), held.fitted_on, file.getvalue()],
        )
        sql = "INSERT INTO members SELECT ?, value FROM json_each(?)"
        self.database.rows(sql, [held.name, listed(members)])

    def delete(self, records: Sequence[Record], *, for_good: bool) -> None:
        """Delete cases, and the models that were fitted on any of them."""
        self.cases.delete(records, for_good=for_good)
        held = self.methods()
        for (name,) in self.database.rows(
            "SELECT DISTINCT method FROM members WHERE number NOT IN (SELECT number FROM cases)"
        ):
            self.save_method(replace(held[name], fitted_on=0), None)

    def model(self, method: str) -> Model:
        [(data,)] = self.database.rows("SELECT model FROM methods WHERE name = ?", [method])
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            return dict(arrays)

    def save_vectors(
        self, method: str, numbers: IntArray, rows: FloatArray, sizes: IntArray
    ) -> None:
        parts = np.split(rows.astype("<f4"), np.cumsum(sizes[:-1]))
        values = [
            (int(n), method, len(part), part.tobytes())
            for n, part in zip(numbers, parts, strict=True)
        ]
        self.database.many("REPLACE INTO vectors VALUES (?, ?, ?, ?)", values)
        self.database.rows("UPDATE state SET vectors = vectors + 1")

    def encoded(self, method: str, numbers: IntArray) -> BoolArray:
        """Which of these cases have the method's vector."""
        rows = self.database.rows("SELECT number FROM vectors WHERE method = ?", [method])
        return np.isin(numbers, [number for (number,) in rows])

    def vectors(self, method: str, numbers: IntArray) -> tuple[FloatArray, IntArray]:
        """All their rows, and how many each has."""
        sql = f"SELECT number, rows, data FROM vectors WHERE method = ? AND number {AMONG}"
        data, sizes = bytearray(), []
        for page in batched(numbers.tolist(), 4096):
            found = {row[0]: row for row in self.database.rows(sql, [method, listed(page)])}
            data += b"".join([found[number][2] for number in page])
            sizes += [found[number][1] for number in page]
        return np.frombuffer(data, "<f4").reshape(sum(sizes), -1), np.array(sizes)
