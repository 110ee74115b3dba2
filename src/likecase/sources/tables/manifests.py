"""A manifest: a table with one row a case."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property

from likecase.errors import LikecaseError, UsageError
from likecase.sources.entry import Entry
from likecase.sources.expanding import Expander
from likecase.sources.reading import check_lesion
from likecase.sources.tables.columns import LESION, MISSING, kept
from likecase.sources.tables.parsing import Row, Table
from likecase.sources.tables.paths import Locator
from likecase.sources.tables.slips import check_columns, usual_spellings

VOXEL, MILLIMETRES = ("x", "y", "z"), ("x_mm", "y_mm", "z_mm")


class Manifest:
    """Checked in full when it is made, so that a wrong row stops the work before it starts."""

    kind = "picture"

    def __init__(self, table: Table, expand: Expander) -> None:
        self.table, self.origin = table, table.origin
        self._expand = expand
        self._locate = Locator(self.table.folder)
        self._lesion = self._lesion_columns()
        self._spellings: dict[str, str] = {}
        check_columns(self.table)
        labels = [entry.label for _, entry in self.rows()]
        if not labels:
            raise LikecaseError(f"{self.table.name} has no rows under its header.")
        self._spellings = usual_spellings(self.table, filter(None, labels))

    def __len__(self) -> int:
        return self._length

    @cached_property
    def _length(self) -> int:
        return sum(1 for _ in self)

    def __iter__(self) -> Iterator[Entry]:
        return (entry for _, entry in self.numbered())

    def numbered(self) -> Iterator[tuple[int, Entry]]:
        """Each case and its row. A row with a mask or a folder may have several."""
        for number, row in self.rows():
            try:
                yield from ((number, entry) for entry in self._expand(row))
            except UsageError as error:
                raise self.table.fault(number, str(error)) from None

    def rows(self) -> Iterator[tuple[int, Entry]]:
        for number, row in self.table.rows():
            try:
                yield number, self._entry(row)
            except UsageError as error:
                raise self.table.fault(number, str(error)) from None

    def checked_entries(self) -> list[Entry]:
        numbered = list(self.rows())
        for number, entry in numbered:
            self.check_lesion(number, entry)
        return [entry for _, entry in numbered]

    def check_lesion(self, number: int, entry: Entry) -> None:
        try:
            check_lesion(entry, os.path.relpath(entry.name, self.table.folder))
        except UsageError as error:
            raise self.table.fault(number, str(error)) from None

    def _lesion_columns(self) -> tuple[str, ...]:
        for solid in (MILLIMETRES, VOXEL):
            if solid[-1] in self.table.columns and "width" not in self.table.columns:
                if missing := next((name for name in solid if name not in self.table.columns), ""):
                    raise self.table.fault(self.table.header_row, f"a point needs {missing} too.")
                return solid
        present = tuple(name for name in LESION if name in self.table.columns)
        if "x" not in present and "y" not in present:
            return ()  # A width and a height alone are the picture's.
        if present in (LESION, LESION[:2]):
            return present
        missing = next(name for name in LESION if name not in present)
        raise self.table.fault(
            self.table.header_row,
            f"there is no column {missing!r}. A box is x, y, width, height; a centre is x, y.",
        )

    def _entry(self, row: Row) -> Entry:
        if not (path := row.pop("path", None)):
            raise UsageError("its path is empty. Fill it in, or delete the row.")
        mask = row.pop("mask", "")
        numbers = [_number(name, row.pop(name, "")) for name in self._lesion]
        frame, value = (_whole(name, row.pop(name, "")) for name in ("slice", "mask_value"))
        is_box = len(numbers) == 4 and any(numbers[2:])
        point = numbers if len(numbers) == 3 and numbers[2] else numbers[:2]
        columns = kept(row)
        label = columns.pop("label", None)
        return Entry(
            self._locate(path),
            label=label and self._spellings.get(label, label),
            patient=columns.pop("patient", None),
            box=numbers if is_box else None,
            point=point if any(numbers) and not is_box else None,
            millimetres=self._lesion == MILLIMETRES,
            slice=frame,
            mask=self._locate(mask) if mask and mask.casefold() not in MISSING else None,
            mask_value=value,
            columns=columns,
        )


def _whole(column: str, cell: str) -> int | None:
    if (number := _number(column, cell)) and not re.fullmatch(r"\d{1,9}(\.0*)?", number):
        raise UsageError(f"the {column} {number} is not a whole number from 0.")
    return int(float(number)) if number else None


def _number(column: str, cell: str) -> str:
    if re.fullmatch(r"[1-9]\d?,\d{3}", cell):
        raise UsageError(
            f"is {column} {cell} in thousands, or a decimal? Write it without a comma."
        )
    return "" if cell.casefold() in MISSING else re.sub(r"[\s']", "", cell).replace(",", ".")
