"""Columns that name text files, whose cells become the files' text."""

import os
from collections import Counter
from collections.abc import Callable

from likecase import limits
from likecase.errors import LikecaseError, UsageError
from likecase.progress import counted, notify
from likecase.sources.tables.table import Row, Table
from likecase.sources.tables.text import decoded, encoding_notice

ENDINGS = (".txt", ".md")
NAME_CHARACTERS = 500
"""A longer cell is prose, and names no file."""


class ReportReader:
    def __init__(self, table: Table, locate: Callable[[str], str]) -> None:
        """`locate` finds the file that a cell names."""
        self._table, self._locate = table, locate
        self.columns: list[str] = []
        self._missing: set[str] = set()
        for column in table.columns:
            names = table.sample(column) if names_reports(table, column) else []
            if any(os.path.isfile(locate(name)) for name in names if len(name) < NAME_CHARACTERS):
                self.columns.append(column)
            else:  # Where none of the files is at hand, their names are all that there is to keep.
                self._missing.update(names)
        self._assumed = Counter[str]()

    def fill(self, row: Row) -> None:
        """Put each file's text in place of its name. A file that is missing leaves no cell."""
        for column in self.columns:
            if row.get(column, "").lower().endswith(ENDINGS):
                row[column] = self._text(row[column])

    def report_problems(self) -> None:
        name = self._table.name
        if self._missing:
            files = counted(len(self._missing), "text file")
            notify(f"{name}: could not read {files}, such as {min(self._missing)}.")
        for encoding, count in self._assumed.items():
            notify(encoding_notice(f"{name}: the text of {counted(count, 'file')}", encoding))

    def _text(self, cell: str) -> str:
        path = self._locate(cell)
        if not (os.path.isfile(path) and os.access(path, os.R_OK)):
            self._missing.add(cell)
            return ""
        if os.path.getsize(path) > limits.REPORT_BYTES:
            raise UsageError(f"{cell} is over {limits.REPORT_BYTES >> 20} MiB, so it is no report.")
        try:
            text, assumed = decoded(path, self._table.encoding)
        except LikecaseError as error:
            raise UsageError(str(error)) from None
        self._assumed.update([assumed] if assumed else [])
        return "\n".join(text.replace("\0", "").lstrip("\ufeff").strip().splitlines())


def names_reports(table: Table, column: str) -> bool:
    """Whether most of the column's cells are the names of text files."""
    cells = table.sample(column)
    are_names = [len(cell) < NAME_CHARACTERS and cell.lower().endswith(ENDINGS) for cell in cells]
    return 2 * sum(are_names) >= len(cells) > 0
