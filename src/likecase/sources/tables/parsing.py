"""Tables as people and spreadsheets save them: rows of text under a header that we look for."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from likecase import limits
from likecase.errors import LikecaseError, UsageError
from likecase.sources.entry import canonical
from likecase.sources.formats import SPREADSHEET_ENDINGS
from likecase.sources.tables.columns import column_name
from likecase.sources.tables.spreadsheets import sheets_of

if TYPE_CHECKING:
    from pandas import DataFrame

SEPARATORS = ",;\t|"
HEADER_WITHIN = 30
# How a spreadsheet is made to show as text a cell that looks like a number or a formula.
KEPT_AS_TEXT = re.compile(r"""="(.*)"|'([-=+@\d].*)""", re.S)

Row = dict[str, str]
IsKey = Callable[[str], bool]
Tabular: TypeAlias = "str | os.PathLike[str] | DataFrame"
T = TypeVar("T")


@dataclass(frozen=True)
class Table:
    """Rows are parsed anew on each pass, so that a long table takes little memory."""

    name: str
    origin: str | None
    """Its file, unless it is a data frame."""
    text: bytes
    separator: str
    header_row: int
    headings: list[str]
    """As they are typed."""
    columns: list[str]
    keys: list[str]
    """The columns by which the header was known."""

    @property
    def folder(self) -> str:
        """What its paths are relative to."""
        return os.path.dirname(self.origin) if self.origin else os.getcwd()

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Each row's number as a spreadsheet shows it, and its cells that are not empty."""
        number, width = self.header_row, len(self.columns)
        try:
            for raw in islice(_lines(self.text, self.separator), number, None):
                number += 1
                cells = [cell and _text(cell) for cell in raw]
                if any(cells[width:]):
                    fix = "Quote a cell that holds a separator."
                    raise self.fault(number, f"it has more cells than the header. {fix}")
                pairs = zip(self.columns, cells, strict=False)
                row = {name: cell for name, cell in pairs if name and cell}
                if row and not self._is_aside(cells[0].casefold(), row):
                    yield number, row
        except csv.Error as error:
            raise self.fault(number + 1, f"its quotation marks do not pair up ({error}).") from None

    def _is_aside(self, first: str, row: Row) -> bool:
        """Whether it is a comment, a total or the header again."""
        if first in ("total", "totals"):  # Beside a path or a patient, it is a label.
            return row.keys() & self.keys <= {self.columns[0]}
        if first == self.headings[0].casefold():
            return all(column_name(cell) == name for name, cell in row.items())
        return len(row) == 1 and first.startswith(("# ", "```"))

    def each(self, parse: Callable[[Row], T]) -> Iterator[tuple[int, T]]:
        """The rows as `parse` reads them. Its UsageError gains the row's number."""
        for number, row in self.rows():
            yield number, self.at(number, parse, row)

    def at(self, number: int, work: Callable[..., T], *arguments: object) -> T:
        try:
            return work(*arguments)
        except UsageError as error:
            raise self.fault(number, str(error)) from None

    def fault(self, number: int, message: str) -> LikecaseError:
        return LikecaseError(f"{self.name}, row {number}: {message}")


def open_table(source: Tabular, keys: Collection[str], or_else: IsKey = lambda _: False) -> Table:
    """The header is a row that names one of `keys`, or else a column that fits `or_else`."""
    if isinstance(source, str | os.PathLike):
        name, origin = os.fspath(source), canonical(source)
        is_text = not name.lower().endswith(SPREADSHEET_ENDINGS)
        texts = [read_text(name)] if is_text else sheets_of(name, _bytes(name))
    else:
        name, origin, is_text = "the data frame", None, False
        texts = [source.to_csv(index=False, float_format="%.15g", lineterminator="\r\n")]
    sheets = [text.encode(errors="surrogatepass") for text in texts]

    def headed(text: bytes, is_key: IsKey) -> Iterator[Table]:
        for separator in f"{SEPARATORS} " if is_text else ",":
            with suppress(csv.Error):  # Not this separator, or a fault that `rows` will name.
                for number, raw in enumerate(islice(_lines(text, separator), HEADER_WITHIN), 1):
                    headings = [_text(cell) for cell in raw[: limits.TABLE_COLUMNS]]
                    columns = list(map(column_name, headings))
                    # A whole line in one cell may look like a key by chance.
                    found = [c for c in columns if is_key(c) and (len(raw) > 1 or c in keys)]
                    # A title has spaces too.
                    is_prose = separator == " " and (
                        found[:1] != columns[:1] or set(SEPARATORS) & set("".join(raw))
                    )
                    if found and not is_prose:
                        yield Table(name, origin, text, separator, number, headings, columns, found)

    for is_key in (keys.__contains__, or_else):
        best = (max(headed(text, is_key), key=_likelihood, default=None) for text in sheets)
        if tables := list(filter(None, best)):
            return _checked(tables)
    raise LikecaseError(
        f"{name} has no column named {' or '.join(keys)} in a header row "
        f"among its first {HEADER_WITHIN} rows. Add one, or rename the column that holds it."
    )


def read_text(path: str) -> str:
    from bs4.dammit import UnicodeDammit

    # A byte-order mark decides, and else the first of these that fits: what spreadsheets write.
    return UnicodeDammit(_bytes(path), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def _bytes(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(limits.TABLE_BYTES + 1)
    except OSError as error:
        raise LikecaseError(f"{path} cannot be opened: {error.strerror}.") from None
    if len(data) > limits.TABLE_BYTES:
        raise LikecaseError(f"{path} is over {limits.TABLE_BYTES >> 20} MiB. Split the table.")
    return data


def _likelihood(table: Table) -> tuple[bool, int, bool]:
    """A title can happen to hold a key, but the true header reaches furthest to the right."""
    reach = max(place for place, column in enumerate(table.columns) if column)
    return table.separator != " ", reach, "label" in table.columns


def _checked(tables: list[Table]) -> Table:
    table = tables[0]
    if len(tables) > 1:
        raise LikecaseError(f"{table.name} has {len(tables)} sheets that fit. Save one alone.")
    [(column, count)] = Counter(filter(None, table.columns)).most_common(1)
    if count > 1:
        raise table.fault(table.header_row, f"two columns mean {column!r}. Remove or rename one.")
    if not any(table.rows()):
        raise LikecaseError(f"{table.name} has no rows under its header.")
    return table


def _lines(text: bytes, separator: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", "surrogatepass", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _text(cell: str) -> str:
    cell = cell.strip().strip("\0\u200b\ufeff")
    guarded = cell[:1] in "='" and KEPT_AS_TEXT.fullmatch(cell)
    return (guarded[1] or guarded[2] or "") if guarded else cell
