"""A table: rows of text under a header."""

import csv
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TypeVar

from likecase import limits
from likecase.errors import LikecaseError, UsageError
from likecase.sources.tables.columns import column_name, is_blank

SAMPLE_ROWS = 1000
# How a spreadsheet is made to show as text a cell that looks like a number or a formula.
KEPT_AS_TEXT = re.compile(r"""="(.*)"|'([-=+@\d].*)""", re.S)

Row = dict[str, str]
"""Column → cell, without the empty cells."""
T = TypeVar("T")


@dataclass(frozen=True)
class Table:
    """Rows are parsed anew on each pass, so that a long table takes little memory."""

    name: str
    origin: str | None
    """The path of its file. None for a data frame."""
    text: bytes
    """The whole table as CSV in UTF-8."""
    separator: str
    header_row: int
    """Counted from 1, or 0 if there is no header."""
    headings: list[str]
    """As they are typed."""
    columns: list[str]
    """The headings in the spelling of `column_name`."""
    keys: list[str]
    """The columns by which the header was recognised."""
    encoding: str | None = None
    """The encoding that the user named for it, and for the text files that it names."""

    @property
    def folder(self) -> str:
        """The folder that its paths are relative to."""
        return os.path.dirname(self.origin) if self.origin else os.getcwd()

    def heading(self, column: str) -> str:
        """The column's name as the table spells it."""
        return self.headings[self.columns.index(column)]

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Each row, with its number as a spreadsheet shows it."""
        number, width = self.header_row, len(self.columns)
        try:
            for raw in islice(split_lines(self.text, self.separator), number, None):
                number += 1
                cells = [cell and clean_cell(cell) for cell in raw]
                if any(cells[width:]):
                    fix = "Quote a cell that holds a separator."
                    raise self.error(number, f"it has more cells than the header. {fix}")
                pairs = zip(self.columns, cells, strict=False)
                row = {name: cell for name, cell in pairs if name and cell}
                if row and not self._is_no_data(cells[0].casefold(), row):
                    yield number, row
        except csv.Error as error:
            raise self.error(number + 1, f"its quotation marks do not pair up ({error}).") from None

    def sample(self, column: str) -> list[str]:
        """The column's cells in the first rows, without the blank ones."""
        return self._samples.get(column, [])

    def has_cells(self, column: str) -> bool:
        return bool(self.sample(column)) or any(column in row for _, row in self.rows())

    @cached_property
    def _samples(self) -> dict[str, list[str]]:
        samples: dict[str, list[str]] = {}
        for _, row in islice(self.rows(), SAMPLE_ROWS):
            for column, cell in row.items():
                if not is_blank(cell):
                    samples.setdefault(column, []).append(cell)
        return samples

    def _is_no_data(self, first_cell: str, row: Row) -> bool:
        """Whether the row is a comment, a total or the header again."""
        if first_cell in ("total", "totals"):  # Beside a path or a patient, it is a label.
            return row.keys() & self.keys <= {self.columns[0]}
        if first_cell == self.headings[0].casefold():
            return all(column_name(cell) == name for name, cell in row.items())
        return len(row) == 1 and first_cell.startswith("# ")

    def each(self, parse: Callable[[Row], T]) -> Iterator[tuple[int, T]]:
        """The rows as `parse` reads them. A UsageError of its gains the row's number."""
        for number, row in self.rows():
            yield number, self.at(number, parse, row)

    def at(self, number: int, work: Callable[..., T], *arguments: object) -> T:
        """Call `work` for a row, and add the row's number to any UsageError."""
        try:
            return work(*arguments)
        except UsageError as error:
            raise self.error(number, str(error)) from None

    def error(self, number: int, message: str) -> LikecaseError:
        return LikecaseError(f"{self.name}, row {number}: {message}")


def table_of(name: str, origin: str, rows: Sequence[Mapping[str, object]]) -> Table:
    """A table of rows that come from another format, under the usual names of columns."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    writer = csv.DictWriter(text := io.StringIO(), columns)
    writer.writeheader()
    writer.writerows(rows)
    data = text.getvalue().encode(errors="surrogatepass")
    return Table(name, origin, data, ",", 1, columns, columns, columns[:1])


def split_lines(text: bytes, separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TABLE_BYTES))
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", "surrogatepass", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def clean_cell(cell: str) -> str:
    """The cell without padding, and without a spreadsheet's guard around it."""
    cell = cell.strip().strip("\0\u200b\ufeff")
    guarded = cell[:1] in "='" and KEPT_AS_TEXT.fullmatch(cell)
    return (guarded[1] or guarded[2] or "") if guarded else cell


def listed(names: Iterable[str], most: int = 30) -> str:
    """The first names, for a message."""
    shown = [name[:60] for name in names if name]
    return ", ".join(shown[:most]) + (", …" if len(shown) > most else "")
