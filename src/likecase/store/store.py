"""What is computed from cases: thumbnails, descriptors, models and vectors."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from likecase.arrays import Array, ByteArray, FloatArray, IntArray, Model
from likecase.pipeline.method import Patches
from likecase.ranking.sketches import Sketches, is_large
from likecase.settings import Settings
from likecase.store.blocks import Blocks
from likecase.store.cases import RECORD, Cases
from likecase.store.database import Database
from likecase.store.notes import Notes
from likecase.store.parts import AMONG, NO_CASE, Numbers, Parts, listed
from likecase.store.record import Record
from likecase.store.topics import Topics

PAGE, PAGE_BYTES = 1024, 32 * 2**20
DESCRIPTORS, PATCHES, VECTOR, MODEL = "descriptors ", "patches ", "vector ", "model "


@dataclass(frozen=True)
class Held:
    """A method as a collection holds it."""

    name: str
    features: str
    settings: Settings
    fitted_on: int = 0
    is_interim: bool = False
    """Whether it was fitted before the end of a run, on whichever cases had been read."""


class Revision(NamedTuple):
    collection: bytes
    vectors: int
    everything: int


class Store:
    def __init__(self, folder: Path) -> None:
        self.database = Database(folder)
        self.parts = Parts(self.database)
        self.cases = Cases(self.database)
        self.notes = Notes(self.database, self.cases)
        self.topics = Topics(self.database)

    def revision(self) -> Revision:
        """Differs after any change, also if the collection was deleted and made anew."""
        return Revision(*self.database.rows("SELECT secret, vectors, revision FROM state")[0])

    @contextmanager
    def changing_cases(self) -> Iterator[None]:
        """A transaction that also brings their columns up to date."""
        with self.database.transaction(write=True):
            yield
            self.cases.blocks.complete()

    def save_picture(
        self,
        number: int,
        fingerprint: ByteArray,
        thumbnail: bytes | None,
        slices: Sequence[tuple[int, bytes | None]],
    ) -> None:
        """Record new pixels, and drop all that was computed from the old."""
        for name in self.parts.names(number):
            if name != RECORD and not name.startswith("note "):
                self.parts.drop(name, [number])
        thumbnails = {"": thumbnail} | {str(slice): data for slice, data in slices}
        self.parts.put(
            [
                ("fingerprint", number, "", fingerprint),
                *(("thumbnail", number, key, data) for key, data in thumbnails.items() if data),
                *([("slices", number, "", np.array([n for n, _ in slices]))] if slices else []),
            ]
        )

    def save_recipe(self, number: int, recipe: str) -> None:
        self.parts.put([("recipe", number, "", recipe.encode())])

    def recipe(self, number: int) -> str | None:
        """For a series, its files and their order."""
        found: bytes | None = self.parts.one("recipe", number)
        return found.decode() if found else None

    def slice_numbers(self, number: int) -> list[int]:
        """Those of a series that are compared, in the order of its rows."""
        found = self.parts.one("slices", number)
        return [] if found is None else list(found.tolist())

    def fingerprints(self, numbers: Numbers) -> ByteArray:
        return np.array(self.parts.each("fingerprint", numbers))

    def thumbnail(self, id: str, slice: int | None = None) -> bytes | None:
        """Of a series, that of the slice if it is kept."""
        record = self.cases.with_id(id)
        found = (self.parts.one("thumbnail", record.number, f) for f in (str(slice), "") if record)
        return next(filter(None, found), None)

    def thumbnail_of_row(self, number: int, row: int) -> bytes | None:
        slices = self.slice_numbers(number)
        found: bytes | None = self.parts.one(
            "thumbnail", number, str(slices[row]) if slices else ""
        )
        return found

    def save_descriptors(self, number: int, descriptors: Mapping[str, Array]) -> None:
        self.parts.put((DESCRIPTORS + key, number, "", rows) for key, rows in descriptors.items())
        sql = f"SELECT name FROM methods WHERE features {AMONG}"
        for (method,) in self.database.rows(sql, [listed(descriptors)]):
            self.parts.drop(VECTOR + method, [number])

    def descriptors(self, features: str, numbers: Numbers) -> list[Array]:
        return self.parts.each(DESCRIPTORS + features, numbers)

    def save_patches(self, number: int, patches: Mapping[str, Patches]) -> None:
        for features, (values, about) in patches.items():
            fields = [("", about), *((str(row), own) for row, own in enumerate(values))]
            self.parts.put((PATCHES + features, number, *field) for field in fields)

    def patches(self, features: str, numbers: Numbers, rows: Numbers) -> Patches:
        """One row of each of these cases."""
        name = PATCHES + features
        found = [
            (self.parts.one(name, int(number), str(row)), about[row])
            for number, row, about in zip(
                numbers, rows, self.parts.each(name, numbers), strict=True
            )
        ]
        return Patches(*map(np.array, zip(*found, strict=True)))

    def pages(self, features: str, numbers: IntArray) -> Iterator[IntArray]:
        """The cases in runs whose descriptors fit in memory."""
        sql = f"SELECT max(length(data)) FROM contents WHERE name = ? AND number {AMONG}"
        for start in range(0, len(numbers), PAGE):
            run = numbers[start : start + PAGE]
            [(largest,)] = self.database.rows(sql, [DESCRIPTORS + features, listed(run)])
            size = max(1, PAGE_BYTES // (largest or 1))
            yield from (run[at : at + size] for at in range(0, len(run), size))

    def features_of(self, number: int) -> set[str]:
        names = self.parts.names(number)
        return {name.removeprefix(DESCRIPTORS) for name in names if name.startswith(DESCRIPTORS)}

    def described(self, features: str) -> IntArray:
        """The cases that have the features."""
        return self.parts.holders(DESCRIPTORS + features)

    def drop_descriptors(self, old: str, new: str) -> None:
        """Drop features that no method uses, of the cases that have those that replace them."""
        if all(held.features != old for held in self.methods().values()):
            for kind in (DESCRIPTORS, PATCHES):
                self.parts.drop(kind + old, self.described(new))

    def methods(self) -> dict[str, Held]:
        """In the order in which they were added."""
        return {
            name: Held(name, features, json.loads(settings), fitted_on, bool(is_interim))
            for name, features, settings, fitted_on, is_interim in self.database.rows(
                "SELECT * FROM methods ORDER BY rowid"
            )
        }

    def save_method(self, held: Held, model: Model | None, members: Numbers = ()) -> None:
        """Record a method or its new model, and drop the vectors that the old one made."""
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **(model or {}))
        self.parts.drop(VECTOR + held.name, self.encoded(held.name))
        self.parts.put([(MODEL + held.name, NO_CASE, "", file.getvalue())])
        self.database.rows(
            """INSERT INTO methods VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (name)
               DO UPDATE SET features = ?2, settings = ?3, fitted_on = ?4, is_interim = ?5""",
            [held.name, held.features, json.dumps(held.settings), held.fitted_on, held.is_interim],
        )
        self.database.rows("DELETE FROM members WHERE method = ?", [held.name])
        sql = "INSERT INTO members SELECT ?, value FROM json_each(?)"
        self.database.rows(sql, [held.name, listed(members)])

    def delete(self, records: Sequence[Record], *, for_good: bool) -> None:
        """Delete cases, and the models that may hold the data of any of them."""
        self.cases.delete(records, for_good=for_good)
        held = self.methods()
        for (name,) in self.database.rows(
            "SELECT DISTINCT method FROM members WHERE number NOT IN (SELECT number FROM cases)"
        ):
            self.save_method(replace(held[name], fitted_on=0), None)

    def model(self, method: str) -> Model:
        [data] = self.parts.each(MODEL + method, [NO_CASE])
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            return dict(arrays)

    def save_vectors(
        self, method: str, numbers: IntArray, rows: FloatArray, sizes: IntArray
    ) -> None:
        own = zip(numbers, np.split(rows.astype("<f4"), np.cumsum(sizes[:-1])), strict=True)
        self.parts.put((VECTOR + method, number, "", part) for number, part in own)

    def encoded(self, method: str) -> IntArray:
        """The cases that have the method's vector."""
        return self.parts.holders(VECTOR + method)

    def vectors(self, method: str, numbers: Numbers) -> tuple[FloatArray, IntArray]:
        """All their rows, and how many each has."""
        own = self.parts.each(VECTOR + method, numbers) or [np.zeros((0, 1), np.float32)]
        return np.concatenate(own), np.array(list(map(len, own[: len(numbers)])), int)

    def sketch_blocks(self, method: str) -> Blocks | None:
        """None if the vectors are few enough to be held as they are."""
        if not is_large(*self.parts.extent(VECTOR + method)):
            return None
        return Blocks(self.database, VECTOR + method, partial(self._sketched, method))

    def sketches(self, method: str) -> Sketches | None:
        blocks = list(self.sketch_blocks(method) or ())
        return Sketches.joined(blocks, sum(int(b[""][0]) for b in blocks)) if blocks else None

    def _sketched(self, method: str, numbers: IntArray) -> dict[str, Array]:
        rows, sizes = self.vectors(method, numbers)
        return {"": np.array([len(rows)]), **vars(Sketches.of(rows, np.repeat(numbers, sizes)))}
