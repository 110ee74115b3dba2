"""A table of labels, whose rows describe cases that other sources have listed."""

import sys
from functools import lru_cache
from typing import NamedTuple

from likecase.cases.labels import Labels
from likecase.errors import LikecaseError
from likecase.sources.cache import SourceCache
from likecase.sources.tables import evidence
from likecase.sources.tables.annotations import Mark
from likecase.sources.tables.finding import DiskSearch
from likecase.sources.tables.headings import ID_ROLES
from likecase.sources.tables.roles import Roles
from likecase.sources.tables.rows import RowReader
from likecase.sources.tables.table import Row, listed


class LabelRow(NamedTuple):
    number: int
    spelling: int
    """A hash of the cell that names its cases."""
    labels: Labels
    facts: Row
    mark: Mark


class LabelTable:
    """Making one refuses whatever can be seen to be wrong without the collection."""

    def __init__(self, roles: Roles, cache: SourceCache) -> None:
        table = roles.table
        self.table, self.roles = table, roles
        self.disk = DiskSearch(table, cache)
        self.reader = RowReader(self.roles, self.disk.locate)
        self.ids = {
            role: column
            for role in ID_ROLES
            if (column := self.roles.column(role)) and table.has_cells(column)
        }
        """Role → column, for the ids that the table fills."""
        if not (
            self.ids or evidence.usual_columns(self.roles) or evidence.other_columns(self.roles)
        ):
            raise self.no_match()
        if sum(map(bool, table.columns)) < 2:
            raise LikecaseError(f"{table.name} has one column, so it says nothing of its cases.")
        self.columns = self.reader.stored_columns()
        """The names under which its rows state facts, but for `label`."""
        # Rows that say the same share one dictionary, which halves the memory of a long table.
        self._shared = lru_cache(4096)(_interned)

    def read(self, number: int, row: Row, key: str, path: str) -> LabelRow:
        """What a row says of the image at `path`, apart from its cell in the `key` column."""
        spelling, labels = hash(row[key]), self.reader.labels_of(row)
        mark = self.table.at(number, self.reader.take_mark, row, path)
        facts = self.table.at(number, self.reader.facts_of, row, key)
        return LabelRow(number, spelling, labels, self._shared(tuple(facts.items())), mark)

    def has_repeats(self, column: str) -> bool:
        cells = self.table.sample(column)
        return len(set(cells)) < len(cells)

    def no_match(self, column: str | None = None, remark: str = "") -> LikecaseError:
        table = self.table
        if column:
            cause = f"no cell of {table.heading(column)} names an indexed case"
        else:
            cause = f"none of its columns ({listed(table.headings)}) names an indexed case"
        return LikecaseError(
            f"{table.name}: no row matched, since {cause}.{remark} Name the images' folder as a "
            "source, or the column with --column path=HEADING or --column patient=HEADING."
        )


def _interned(cells: tuple[tuple[str, str], ...]) -> Row:
    return {name: sys.intern(cell) for name, cell in cells}
