"""One fact of every case, such as its label."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from likecase.arrays import Array, BoolArray, IntArray
from likecase.store.blocks import SIZE, Block
from likecase.store.parts import Numbers


@dataclass(frozen=True)
class Column:
    values: list[str]
    """The distinct ones. The first is empty, and stands for none."""
    codes: IntArray
    """The place of each case's value among them, by the case's number."""

    @classmethod
    def read(cls, blocks: Iterable[Block], name: str) -> "Column":
        places, parts = {"": 0}, []
        for block in blocks:
            data = block[name] if name in names_in(block) else bytes(2 * SIZE) + b'[""]'
            own = [places.setdefault(value, len(places)) for value in json.loads(data[2 * SIZE :])]
            parts.append(np.array(own, np.int32)[np.frombuffer(data, "<u2", SIZE)])
        return cls(list(places), np.concatenate(parts))

    def at(self, numbers: Numbers) -> Array:
        """Text, or None."""
        return np.array([None, *self.values[1:]], object)[self.codes[numbers]]

    def among(self, wanted: Iterable[str]) -> BoolArray:
        """By number."""
        chosen = set(wanted)
        return np.array([value in chosen for value in self.values]).take(self.codes)

    def spelt(self, spelling: Callable[[str], str]) -> "Column":
        """With the values that have one `spelling` joined."""
        places = {"": 0}
        own = [places.setdefault(value and spelling(value), len(places)) for value in self.values]
        return Column(list(places), np.array(own, np.int32).take(self.codes))

    def counts(self) -> Counter[str]:
        return Counter(
            dict(zip(self.values[1:], np.bincount(self.codes)[1:].tolist(), strict=True))
        )


def names_in(block: Block) -> list[str]:
    return list(json.loads(block[""]))


def block_of(facts: Mapping[int, Mapping[str, str | None]]) -> dict[str, bytes]:
    """Cases' facts by their numbers → for each name, a code a case and then the distinct values."""
    columns: dict[str, list[str]] = defaultdict(lambda: [""] * SIZE)
    for number, own in facts.items():
        for name, value in own.items():
            columns[name][number % SIZE] = value or ""
    fields = {}
    for name, cells in columns.items():
        places: dict[str, int] = {}
        codes = np.array([places.setdefault(cell, len(places)) for cell in cells], "<u2")
        fields[name] = codes.tobytes() + json.dumps(list(places)).encode()
    return fields | {"": json.dumps(list(fields)).encode()}
