"""A manifest: a table with one row a case."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property

from likecase.errors import LikecaseError, UsageError
from likecase.sources.entry import Entry, is_url
from likecase.sources.expanding import Expander
from likecase.sources.reading import check_lesion
from likecase.sources.tables.columns import LESION, MILLIMETRES, MISSING, VOXEL, kept
from likecase.sources.tables.parsing import Row, Table
from likecase.sources.tables.paths import Locator
from likecase.sources.tables.slips import check_columns, usual_spellings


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
            yield from ((number, entry) for entry in self._cases(number, row))

    def rows(self) -> Iterator[tuple[int, Entry]]:
        for number, row in self.table.rows():
            try:
                yield number, self._entry(row)
            except UsageError as error:
                raise self.table.fault(number, str(error)) from None

    def checked_entries(self) -> list[Entry]:
        """The rows as they are: one may name a stored case, which only a search can resolve."""
        numbered = list(self.rows())
        for number, row in numbered:
            if (row.is_marked or row.slice is not None) and not (row.mask or is_url(row.path)):
                for entry in self._cases(number, row):
                    self.check_lesion(number, entry)
        return [row for _, row in numbered]

    def check_lesion(self, number: int, entry: Entry) -> None:
        try:
            check_lesion(entry, os.path.relpath(entry.name, self.table.folder))
        except UsageError as error:
            raise self.table.fault(number, str(error)) from None

    def _cases(self, number: int, row: Entry) -> list[Entry]:
        try:
            return self._expand(row)
        except UsageError as error:
            raise self.table.fault(number, str(error)) from None

    def _lesion_columns(self) -> tuple[str, ...]:
        """Those of a box or a centre on a picture or slice."""
        for solid in (MILLIMETRES, VOXEL):
            missing = next((name for name in solid if name not in self.table.columns), "")
            if missing and solid[-1] in self.table.columns:
                raise self.table.fault(self.table.header_row, f"a point needs {missing} too.")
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
        # Each row has its own kind of mark, as in a table of hits.
        flat = [_number(name, row.pop(name, "")) for name in self._lesion]
        is_box = any(flat[2:])
        in_space = not is_box and "z_mm" in self.table.columns
        point = flat[:2]
        if in_space := in_space and any(_number(name, row.get(name, "")) for name in MILLIMETRES):
            point = [_number(name, row.pop(name, "")) for name in MILLIMETRES]
        elif not is_box and (z := _number("z", row.pop("z", ""))):
            point.append(z)
        frame, value = (_whole(name, row.pop(name, "")) for name in ("slice", "mask_value"))
        columns = kept(row)
        label = columns.pop("label", None)
        return Entry(
            self._locate(path),
            label=label and self._spellings.get(label, label),
            patient=columns.pop("patient", None),
            box=flat if is_box else None,
            point=point if any(point) and not is_box else None,
            millimetres=in_space,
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
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(r"[1-9]\d?,\d{3}", cell):
        raise UsageError(
            f"is {column} {cell} in thousands, or a decimal? Write it without a comma."
        )
    return "" if cell.casefold() in MISSING else re.sub(r"[\s']", "", cell).replace(",", ".")
