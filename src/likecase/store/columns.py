"""One column of a collection, such as the labels, and its stored form."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from likecase.arrays import Array, BoolArray, IntArray
from likecase.cases.labels import split_labels
from likecase.store.blocks import SIZE, Block
from likecase.store.parts import Numbers

EMPTY_FIELD = bytes(2 * SIZE) + b'[""]'
"""What a block would hold for a column that none of its cases has."""


@dataclass(frozen=True)
class Column:
    """A column as its distinct cells and a code a case, so that work is done once a distinct cell.

    Masks go by the cases' numbers.
    """

    values: list[str]
    """The distinct cells. The first is empty, and stands for no value."""
    codes: IntArray
    """The place of each case's cell in `values`."""

    @classmethod
    def read(cls, blocks: Iterable[Block], name: str) -> "Column":
        places, parts = {"": 0}, []
        for block in blocks:
            data = block[name] if name in names_in(block) else EMPTY_FIELD
            block_codes = np.frombuffer(data, "<u2", SIZE)
            block_values = json.loads(data[block_codes.nbytes :])
            recoded = [places.setdefault(value, len(places)) for value in block_values]
            parts.append(np.array(recoded, np.int32)[block_codes])
        return cls(list(places), np.concatenate(parts))

    @classmethod
    def of(cls, cells: Mapping[int, str], span: int) -> "Column":
        """A column from some cases' cells, given by number. `span` is the length of its masks."""
        places, codes = {"": 0}, np.zeros(span, np.int32)
        codes[list(cells)] = [places.setdefault(cell, len(places)) for cell in cells.values()]
        return cls(list(places), codes)

    def at(self, numbers: Numbers) -> Array:
        """The cells of these cases, with None for an empty one."""
        return np.array([None, *self.values[1:]], object)[self.codes[numbers]]

    def where(self, test: Callable[[str], bool]) -> BoolArray:
        """A mask of the cases whose cell passes the test."""
        return np.array(list(map(test, self.values)), bool).take(self.codes)

    def among(self, wanted: Iterable[str]) -> BoolArray:
        """A mask of the cases whose cell is one of these."""
        return self.where(set(wanted).__contains__)

    def having(self, label: str) -> BoolArray:
        """A mask of the cases with this label, alone or among others."""
        return self.where(lambda cell: label in cell and label in split_labels(cell))

    def spelt(self, spelling: Callable[[str], str]) -> "Column":
        """The column with each cell respelt. Cells that become equal become one value."""
        places = {"": 0}
        recoded = [places.setdefault(cell and spelling(cell), len(places)) for cell in self.values]
        return Column(list(places), np.array(recoded, np.int32).take(self.codes))

    def counts(self) -> Counter[str]:
        """How many cases have each cell."""
        sizes = np.bincount(self.codes, minlength=len(self.values)).tolist()
        return Counter(dict(zip(self.values[1:], sizes[1:], strict=True)))

    def label_counts(self) -> Counter[str]:
        """How many cases have each label, where a cell "a|b" counts for both."""
        found: Counter[str] = Counter()
        for cell, cases in self.counts().items():
            for label in split_labels(cell):
                found[label] += cases
        return found


def names_in(block: Block) -> list[str]:
    """The columns that some case of a block has."""
    return list(json.loads(block[""]))


def block_of(facts: Mapping[int, Mapping[str, str | None]]) -> dict[str, bytes]:
    """Pack cases' cells, given by number: for each column, a code a case and then its values."""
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
