"""Tables as people and spreadsheets save them: rows of text under a header that we look for."""

from __future__ import annotations

import csv
import datetime
import io
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from likecase import limits
from likecase.errors import LikecaseError
from likecase.sources.entry import canonical
from likecase.sources.tables.columns import column_name

if TYPE_CHECKING:
    from pandas import DataFrame
    from python_calamine import CalamineSheet

SEPARATORS = ",;\t|"
SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
HEADER_WITHIN = 30
# How a spreadsheet is made to show as text a cell that looks like a number or a formula.
KEPT_AS_TEXT = re.compile(r"""="(.*)"|'([-=+@\d].*)""", re.S)

Grid = Callable[[], Iterable[list[str]]]
Row = dict[str, str]


@dataclass(frozen=True)
class Table:
    """Rows are parsed anew on each pass, so that a long table takes little memory."""

    name: str
    origin: str | None
    """Its file, unless it is a data frame."""
    columns: list[str]
    header_row: int
    grid: Grid

    @property
    def folder(self) -> str:
        """What its paths are relative to."""
        return os.path.dirname(self.origin) if self.origin else os.getcwd()

    @property
    def headings(self) -> list[str]:
        """The columns' names as they are typed."""
        return [_text(cell) for cell in next(islice(self.grid(), self.header_row - 1, None))]

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Each row's number as a spreadsheet shows it, and its cells that are not empty."""
        number = self.header_row
        try:
            for number, raw in enumerate(islice(self.grid(), number, None), number + 1):  # noqa: B020
                cells = [_text(cell) for cell in raw]
                if any(cells[len(self.columns) :]):
                    raise self.fault(
                        number,
                        "it has more cells than the header. Quote a cell that holds a separator.",
                    )
                row = {
                    name: cell
                    for name, cell in zip(self.columns, cells, strict=False)
                    if name and cell
                }
                comment = len(row) == 1 and cells[0].startswith(("# ", "```"))
                total = len(cells) > 1 and cells[0].casefold() in ("total", "totals")
                header_again = all(column_name(cell) == name for name, cell in row.items())
                if not (comment or total or header_again):
                    yield number, row
        except csv.Error as error:
            raise self.fault(number + 1, f"its quotation marks do not pair up ({error}).") from None

    def fault(self, number: int, message: str) -> LikecaseError:
        return LikecaseError(f"{self.name}, row {number}: {message}")


def open_table(
    source: str | os.PathLike[str] | DataFrame,
    keys: Collection[str],
    *,
    is_key: Callable[[str], object] | None = None,
    separators: str = SEPARATORS,
) -> Table:
    """The header is the first row that names one of `keys`, under whichever separator shows it.

    `is_key` stands in for `keys` where the names are too many to list.
    """
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        origin, grids = canonical(name), _grids(name, separators)
    else:
        name, origin = "the data frame", None
        cells = source.astype(object).where(source.notna(), "").to_numpy().tolist()
        grids = [partial(_as_text, [list(source.columns), *cells])]
    headers = [header for grid in grids if (header := _header(grid, is_key or keys.__contains__))]
    if not headers:
        raise LikecaseError(
            f"{name} has no column named {' or '.join(keys)} in a header row "
            f"among its first {HEADER_WITHIN} rows. Add one, or rename the column that holds it."
        )
    if len(headers) > 1 and name.lower().endswith(SPREADSHEETS):
        raise LikecaseError(f"{name} has {len(headers)} sheets that fit. Save the right one alone.")
    # A title can happen to hold a key, but the true header has the most cells.
    columns, number, grid = max(headers, key=lambda header: len(header[0]))
    table = Table(name, origin, columns, number, grid)
    if twice := [column for column in columns if column and columns.count(column) > 1]:
        raise table.fault(number, f"two columns mean {twice[0]!r}. Remove or rename one.")
    return table


def _header(grid: Grid, is_key: Callable[[str], object]) -> tuple[list[str], int, Grid] | None:
    found = None
    try:
        for number, cells in enumerate(islice(grid(), HEADER_WITHIN), 1):
            columns = [column_name(cell) for cell in cells]
            if any(map(is_key, columns)):
                if sum(map(bool, columns)) > 1:
                    return columns, number, grid
                found = found or (columns, number, grid)
    except csv.Error:
        pass  # Not this separator, or a fault that `rows` will name.
    return found


def _grids(path: str, separators: str) -> list[Grid]:
    try:
        if os.path.getsize(path) > limits.TABLE_BYTES:
            raise LikecaseError(f"{path} is over {limits.TABLE_BYTES >> 20} MiB. Split the table.")
        data = Path(path).read_bytes()
    except OSError as error:
        raise LikecaseError(f"{path} cannot be opened: {error.strerror}.") from None
    if path.lower().endswith(SPREADSHEETS):
        return _sheets(path, data)
    from bs4.dammit import UnicodeDammit

    # A byte-order mark decides, and else the first of these that fits: what spreadsheets write.
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    return [
        partial(_separated, text.encode(errors="replace"), separator) for separator in separators
    ]


def _separated(text: bytes, separator: str) -> Iterable[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8-sig", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _sheets(path: str, data: bytes) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        merges = not path.lower().endswith(".ods")
        sheets = (
            book.get_sheet_by_name(name, load_merged_cells=merges) for name in book.sheet_names
        )
        return [partial(_as_text, _unmerged(sheet)) for sheet in sheets]
    except CalamineError as error:
        raise LikecaseError(f"{path} is damaged or locked ({error}). Save it again.") from None


def _unmerged(sheet: CalamineSheet) -> Sequence[Sequence[object]]:
    """A cell merged down over several rows, as a patient's often is, belongs to each of them."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _as_text(rows: Iterable[Iterable[object]]) -> Iterator[list[str]]:
    for row in rows:
        yield [_spelled(value) for value in row]


def _spelled(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def _text(cell: str) -> str:
    cell = cell.strip().strip("\0\u200b\ufeff")
    guarded = KEPT_AS_TEXT.fullmatch(cell)
    return (guarded[1] or guarded[2] or "") if guarded else cell
