"""What is computed from cases: thumbnails, descriptors and patch tokens."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from likecase.arrays import Array, ByteArray, IntArray, Model
from likecase.cases.patches import Patches
from likecase.cases.picture import is_burned_in
from likecase.cases.record import Record
from likecase.errors import DamagedError, LikecaseError
from likecase.store.cases import Cases
from likecase.store.database import Database
from likecase.store.history import History
from likecase.store.lesions import LesionStore
from likecase.store.methods import VECTOR, Methods, packed_model, unpacked_model
from likecase.store.migration import migrate
from likecase.store.notes import Notes
from likecase.store.parts import AMONG, Numbers, Parts, listed
from likecase.store.patients import Patients
from likecase.store.removals import Removals
from likecase.store.set_aside import SetAside
from likecase.store.text import TextStore
from likecase.store.topics import Topics

PAGE, PAGE_BYTES = 1024, 32 * 2**20
DESCRIPTORS, PATCHES = "descriptors ", "patches "
LEARNT = "learnt "
"""Starts the names of the slow fits to labels that are kept."""
DERIVED = -1
"""Like a block's number, it marks parts that can be dropped and derived again."""


class Revision(NamedTuple):
    collection: object
    vectors: int
    everything: int


class Store:
    def __init__(self, folder: Path) -> None:
        self.database = Database(folder, migrate)
        self.parts = Parts(self.database)
        self.cases = Cases(self.database)
        self.notes = Notes(self.database)
        self.text = TextStore(self.database)
        self.topics = Topics(self.database)
        self.methods = Methods(self.database)
        self.patients = Patients(self.database)
        self.removals = Removals(self.database)
        self.history = History(self.database, self.cases)
        self.set_aside = SetAside(self.database)
        self.lesions = LesionStore(self.database)

    def revision(self) -> Revision:
        """A value that differs after any change, also if the collection was replaced by another."""
        [(secret, *counters)] = self.database.rows("SELECT secret, vectors, revision FROM state")
        return Revision((secret, self.database.inode), *counters)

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
        """Store a case's fingerprint, and its thumbnails in place of any that it had."""
        for name in ("thumbnail", "slices"):
            self.parts.drop(name, [number])
        thumbnails = {"": thumbnail} | {str(slice): data for slice, data in slices}
        self.parts.put(
            [
                ("fingerprint", number, "", fingerprint),
                *(("thumbnail", number, key, data) for key, data in thumbnails.items() if data),
                *([("slices", number, "", np.array([n for n, _ in slices]))] if slices else []),
            ]
        )

    def drop_computed(self, number: int) -> None:
        """Drop a case's descriptors and vectors, when its pixels have changed."""
        self.lesions.forget(number)
        for name in self.parts.names(number):
            if name.startswith((DESCRIPTORS, PATCHES, VECTOR)):
                self.parts.drop(name, [number])

    def slice_numbers(self, number: int) -> list[int]:
        """The numbers of a series' slices that are compared, in the order of its vectors."""
        found = self.parts.one("slices", number)
        return [] if found is None else list(found.tolist())

    def with_slices(self) -> IntArray:
        """The cases that are whole series."""
        return self.parts.holders("slices")

    def with_thumbnails(self) -> IntArray:
        return self.parts.holders("thumbnail")

    def derived(self, name: str, state: bytes, derive: Callable[[], bytes]) -> bytes:
        """What `derive` gives, which is kept for as long as it is asked for in the same `state`."""
        with suppress(DamagedError):
            if self.parts.one(name, DERIVED, "state") == state:
                return bytes(self.parts.each(name, [DERIVED])[0])
        data = derive()
        # A reader's write fails at once if the collection is read-only, busy, or has moved on.
        with suppress(LikecaseError):
            self.parts.put([(name, DERIVED, "", data), (name, DERIVED, "state", state)])
        return data

    def derived_model(self, name: str, state: bytes, fit: Callable[[], Model]) -> Model:
        """Like `derived`, for named arrays."""
        return unpacked_model(self.derived(name, state, lambda: packed_model(fit())))

    def fingerprints(self, numbers: Numbers) -> ByteArray:
        return np.array(self.parts.each("fingerprint", numbers))

    def thumbnail(self, id: str, slice: int | None = None) -> bytes | None:
        """A case's JPEG, or that of one of its slices if that is kept. None if it has none."""
        record = self.cases.with_id(id)
        if not record or is_burned_in(record.columns):
            return None
        found = (self.parts.one("thumbnail", record.number, field) for field in (str(slice), ""))
        return next(filter(None, found), None)

    def thumbnail_of_row(self, number: int, row: int) -> bytes | None:
        slices = self.slice_numbers(number)
        found: bytes | None = self.parts.one(
            "thumbnail", number, str(slices[row]) if slices else ""
        )
        return found

    def save_descriptors(self, number: int, descriptors: Mapping[str, Array]) -> None:
        self.parts.put((DESCRIPTORS + key, number, "", rows) for key, rows in descriptors.items())
        self.methods.drop_vectors(list(descriptors), number)

    def descriptors(self, features: str, numbers: Numbers) -> list[Array]:
        return self.parts.each(DESCRIPTORS + features, numbers)

    def save_patches(self, number: int, patches: Mapping[str, Patches]) -> None:
        for features, (values, about) in patches.items():
            fields = [("", about), *((str(row), own) for row, own in enumerate(values))]
            self.parts.put((PATCHES + features, number, *field) for field in fields)

    def patches(self, features: str, numbers: Numbers, rows: Numbers) -> Patches:
        """The patch tokens of one picture or slice of each of these cases."""
        name = PATCHES + features
        values = self.parts.each_field(name, numbers, map(str, rows))
        about = [own[row] for own, row in zip(self.parts.each(name, numbers), rows, strict=True)]
        return Patches(np.array(values), np.array(about))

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
        if all(held.features != old for held in self.methods.held().values()):
            for kind in (DESCRIPTORS, PATCHES):
                self.parts.drop(kind + old, self.described(new))
            self.lesions.drop_features(old)

    def delete(self, records: Sequence[Record]) -> None:
        """Delete cases, and the models that may hold the data of any of them."""
        for record in records:
            if record.annotation:
                self.lesions.forget(record.number)
        self.cases.delete(records)
        if records:
            self.database.rows(f"DELETE FROM parts WHERE name GLOB '{LEARNT}*'")
        self.methods.drop_models_of_deleted_cases()
