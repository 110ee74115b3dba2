"""The methods that a collection holds, each with its fitted model and its cases' vectors."""

import io
import json
from dataclasses import dataclass, replace

import numpy as np

from likecase.arrays import FloatArray, IntArray, Model
from likecase.settings import Settings
from likecase.store.blocks import Blocks, Derive
from likecase.store.database import Database
from likecase.store.parts import AMONG, NO_CASE, Numbers, Parts, listed

VECTOR, MODEL = "vector ", "model "


@dataclass(frozen=True)
class HeldMethod:
    """What a collection records of a method."""

    name: str
    preset: str
    """The preset, or the user's own method, that it is made from. Usually its own name."""
    features: str
    """The key of the descriptors that its vectors were encoded from."""
    settings: Settings
    fitted_on: int = 0
    """How many cases there were at the last fit, or 0 if it needs one."""
    is_interim: bool = False
    """Whether it was fitted before the end of a run, on whichever cases had been read."""


def packed_model(model: Model) -> bytes:
    np.savez(file := io.BytesIO(), allow_pickle=False, **model)
    return file.getvalue()


def unpacked_model(data: bytes) -> Model:
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        return dict(arrays)


class Methods:
    def __init__(self, database: Database) -> None:
        self._database, self._parts = database, Parts(database)

    def held(self) -> dict[str, HeldMethod]:
        """The methods by name, in the order in which they were added."""
        rows = self._database.rows(
            """SELECT name, preset, features, settings, fitted_on, is_interim
               FROM methods ORDER BY rowid"""
        )
        return {
            name: HeldMethod(name, preset, features, json.loads(settings), fitted_on, bool(interim))
            for name, preset, features, settings, fitted_on, interim in rows
        }

    def save(self, held: HeldMethod, model: Model | None, members: Numbers = ()) -> None:
        """Record a method or its new model, and drop the vectors that the old model made.

        `members` are the cases whose own data the model may hold.
        """
        self._parts.drop(VECTOR + held.name, self.encoded(held.name))
        self._parts.put([(MODEL + held.name, NO_CASE, "", packed_model(model or {}))])
        settings = json.dumps(held.settings)
        self._database.rows(
            """INSERT INTO methods (name, preset, features, settings, fitted_on, is_interim)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (name) DO UPDATE
               SET preset = ?2, features = ?3, settings = ?4, fitted_on = ?5, is_interim = ?6""",
            [held.name, held.preset, held.features, settings, held.fitted_on, held.is_interim],
        )
        self._database.rows("DELETE FROM members WHERE method = ?", [held.name])
        sql = "INSERT INTO members SELECT ?, value FROM json_each(?)"
        self._database.rows(sql, [held.name, listed(members)])

    def model(self, method: str) -> Model:
        [data] = self._parts.each(MODEL + method, [NO_CASE])
        return unpacked_model(data)

    def drop_models_of_deleted_cases(self) -> None:
        """Erase each model that may hold the data of a case that is gone."""
        held = self.held()
        for (name,) in self._database.rows(
            "SELECT DISTINCT method FROM members WHERE number NOT IN (SELECT number FROM cases)"
        ):
            self.save(replace(held[name], fitted_on=0), None)

    def save_vectors(
        self, method: str, numbers: IntArray, rows: FloatArray, sizes: IntArray
    ) -> None:
        """Store one row for each part of these cases. `sizes` says how many parts each has."""
        by_case = np.split(rows.astype("<f4"), np.cumsum(sizes[:-1]))
        self._parts.put(
            (VECTOR + method, number, "", own) for number, own in zip(numbers, by_case, strict=True)
        )

    def vectors(self, method: str, numbers: Numbers) -> tuple[FloatArray, IntArray]:
        """One row for each part of these cases, and how many parts each case has."""
        by_case = self._parts.each(VECTOR + method, numbers)
        rows = np.concatenate(by_case) if by_case else np.zeros((0, 1), np.float32)
        return rows, np.array([len(own) for own in by_case], int)

    def drop_vectors(self, features: list[str], number: int) -> None:
        """Drop a case's vectors under each method that encodes any of these features."""
        sql = f"SELECT name FROM methods WHERE features {AMONG}"
        for (method,) in self._database.rows(sql, [listed(features)]):
            self._parts.drop(VECTOR + method, [number])

    def encoded(self, method: str) -> IntArray:
        """The cases that have the method's vectors."""
        return self._parts.holders(VECTOR + method)

    def extent(self, method: str) -> tuple[int, int]:
        """How many cases have the method's vectors, and how many rows they have in all."""
        return self._parts.extent(VECTOR + method)

    def blocks(self, method: str, derive: Derive) -> Blocks:
        """What `derive` makes of the method's vectors, stored for many cases at a time."""
        return Blocks(self._database, VECTOR + method, derive)
