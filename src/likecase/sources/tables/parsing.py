"""Open a file or a data frame as a table: find its sheet, its separator and its header."""

import csv
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, TypeAlias

from likecase import limits
from likecase.errors import LikecaseError
from likecase.sources.entry import canonical
from likecase.sources.formats import SPREADSHEET_ENDINGS
from likecase.sources.tables.columns import column_name
from likecase.sources.tables.file_names import has_image_ending
from likecase.sources.tables.spreadsheets import sheets_of
from likecase.sources.tables.table import Table, clean_cell, split_lines
from likecase.sources.tables.text import read_bytes, read_text

if TYPE_CHECKING:
    from pandas import DataFrame

SEPARATORS = ",;\t|"
HEADER_WITHIN = 30
PATH = re.compile(r"(?=.*\d)[^\s/,;|]*(/[^\s/,;|]*){3,}")
BRACKETED = re.compile(r"([^\[\](),]*)[\[(]([^\[\](),]+)")

Tabular: TypeAlias = "str | os.PathLike[str] | DataFrame"


def open_table(
    source: Tabular, *key_tests: Callable[[str], bool], encoding: str | None = None
) -> Table:
    """Open a table whose header has a column that passes one of the tests, tried in order.

    Without such a column, the header is the first row that has as many cells as most rows.
    """
    if isinstance(source, str | os.PathLike):
        name, origin = os.fspath(source), canonical(source)
        is_text = not name.lower().endswith(SPREADSHEET_ENDINGS)
        texts = [read_text(name, encoding)] if is_text else sheets_of(name, read_bytes(name))
    else:
        name, origin, is_text = "the data frame", None, False
        texts = [source.to_csv(index=False, float_format="%.15g", lineterminator="\r\n")]
    separators = f"{SEPARATORS} " if is_text else ","
    sheets = [list(_candidates(name, origin, text, separators)) for text in texts]
    for is_key in key_tests:
        if tables := [table for sheet in sheets if (table := _keyed_header(sheet, is_key))]:
            return _checked(tables)
    tables = [table for sheet in sheets if (table := _widest_header(sheet))]
    if not tables:
        raise LikecaseError(f"{name} holds no table.")
    return _checked([table for table in tables if any(table.rows())] or tables[:1])


def _candidates(name: str, origin: str | None, text: str, separators: str) -> Iterator[Table]:
    """The table under each separator, with each of its first rows as the header."""
    data = text.encode(errors="surrogatepass")
    for separator in separators:
        with suppress(csv.Error):  # Not this separator, or a fault that `rows` will name.
            for number, raw in enumerate(islice(split_lines(data, separator), HEADER_WITHIN), 1):
                # A title has spaces too, and so has a row that is separated otherwise.
                if separator == " " and set(SEPARATORS).intersection("".join(raw)):
                    continue
                headings = _unbracketed([clean_cell(cell) for cell in raw[: limits.TABLE_COLUMNS]])
                columns = [column_name(heading[:200]) for heading in headings]
                if any(columns):
                    yield Table(name, origin, data, separator, number, headings, columns, [])


def _unbracketed(headings: list[str]) -> list[str]:
    """Mend `Bbox [x,y,w,h]`, which its commas have split, into `Bbox x`, `Bbox y` and so on."""
    mended, first, prefix = list(headings), None, ""
    for place, heading in enumerate(headings):
        if opened := BRACKETED.fullmatch(heading):
            first, prefix = place, opened[1].strip()
        elif first is not None and heading.endswith(("]", ")")):
            parts = [headings[first][len(prefix) :], *headings[first + 1 : place + 1]]
            mended[first : place + 1] = [f"{prefix} {part.strip('[]() ')}" for part in parts]
            first = None
    return mended


def _keyed_header(candidates: list[Table], is_key: Callable[[str], bool]) -> Table | None:
    """A title can happen to hold a key, but the true header reaches furthest to the right."""
    keyed = []
    for table in candidates:
        keys = [column for column in table.columns if is_key(column)]
        is_whole_line = len(table.columns) == 1 and set(SEPARATORS) & set(table.headings[0])
        is_title = table.separator == " " and keys[:1] != table.columns[:1]
        if keys and not is_whole_line and not is_title and not _is_data(table):
            keyed.append(replace(table, keys=keys))
    return max(keyed, key=lambda t: (_reach(t), "label" in t.columns), default=None)


def _widest_header(candidates: list[Table]) -> Table | None:
    """The first row of the shape that has most cells in all. It may be data, with no header."""
    # File names have spaces too, so spaces separate only if they leave a name whole.
    candidates = [t for t in candidates if t.separator != " " or _is_spaced_list(t)]
    shapes = Counter((table.separator, len(table.columns)) for table in candidates)
    if not shapes:
        return None
    shape = max(shapes, key=lambda shape: (shapes[shape] * (shape[1] - 1), shapes[shape]))
    alike = [table for table in candidates if (table.separator, len(table.columns)) == shape]
    table = next((t for t in alike if 2 * sum(map(bool, t.columns)) > shape[1]), alike[0])
    following = [other for other in alike if other.header_row > table.header_row]
    if not _is_data(table) and not (following and _is_numbered_alike(table, following[0])):
        return replace(table, keys=table.columns)
    columns = [f"column_{place + 1}" for place in range(shape[1])]
    return replace(table, header_row=table.header_row - 1, headings=columns, columns=columns)


def _is_data(table: Table) -> bool:
    """Whether the supposed header names an image, as only a row of data does."""
    return any(has_image_ending(cell) or PATH.fullmatch(cell) for cell in table.headings)


def _is_numbered_alike(one: Table, other: Table) -> bool:
    """Whether the first cells of two rows differ only in digits, as a heading and an id do not."""
    first, second = (re.sub(r"\d+", "0", table.headings[0]) for table in (one, other))
    return first == second and "0" in first


def _is_spaced_list(table: Table) -> bool:
    return _is_data(table) and not has_image_ending(table.headings[-1])


def _reach(table: Table) -> tuple[bool, int]:
    last = max(place for place, column in enumerate(table.columns) if column)
    return table.separator != " " and last > 0, last


def _checked(tables: list[Table]) -> Table:
    table = tables[0]
    if len(tables) > 1:
        raise LikecaseError(f"{table.name} has {len(tables)} sheets that fit. Save one alone.")
    [(column, count)] = Counter(filter(None, table.columns)).most_common(1)
    if count > 1:
        raise table.error(table.header_row, f"two columns mean {column!r}. Remove or rename one.")
    if not any(table.rows()):
        raise LikecaseError(f"{table.name} has no rows under its header.")
    return table
