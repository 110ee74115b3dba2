"""A manifest: a table with one row a case."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from likecase.cases.annotation import Annotation
from likecase.cases.place import Place
from likecase.errors import UsageError
from likecase.sources.entry import Entry, Failed, is_url
from likecase.sources.expanding import Expander
from likecase.sources.reading import check_lesion
from likecase.sources.source import Source
from likecase.sources.tables.columns import LESION, MILLIMETRES, MISSING, VOXEL, kept
from likecase.sources.tables.numerals import number_reader
from likecase.sources.tables.parsing import Row, Table
from likecase.sources.tables.paths import Locator
from likecase.sources.tables.validation import check_columns, usual_spellings


class Manifest(Source):
    """Checked in full when it is made, so that a wrong row stops the work before it starts."""

    is_table = True

    def __init__(self, table: Table, expand: Expander) -> None:
        self.table, self.origin, self._expand = table, table.origin, expand
        self._locate, self._marks = Locator(table.folder), marks_reader(table)
        self._spellings: dict[str | None, str] = {}
        self._length = 0
        _check_marks(table)
        check_columns(table)
        unlocated = table.each(partial(self._entry, str))
        self._spellings = usual_spellings(table.name, (entry.label for _, entry in unlocated))

    def __len__(self) -> int:
        return self._length or sum(1 for _ in self)

    def __iter__(self) -> Iterator[Entry]:
        return (entry for _, entry in self.numbered())

    def numbered(self) -> Iterator[tuple[int, Entry]]:
        """Each case and its row. A row with a mask or a folder may have several."""
        length = 0
        for number, row in self.table.each(partial(self._entry, self._locate)):
            for entry in self.table.at(number, self._expand, row):
                length += 1
                yield number, entry
        self._length = length

    def checked_entries(self) -> Iterator[Entry]:
        """The rows as they are: one may name a stored case, which only a search can resolve."""
        for number, row in self.table.each(partial(self._entry, self._locate)):
            if (row.annotation or row.slice is not None) and not (row.mask or is_url(row.path)):
                for entry in self.table.at(number, self._expand, row):
                    self.check_lesion(number, entry)
            yield row

    def check(self, is_held: Callable[[Place], bool]) -> None:
        """Refuse rows that conflict, or that mark outside their picture."""
        first: dict[int, tuple[int, int]] = {}
        for number, entry in self.numbered():
            if isinstance(entry.image, Failed):
                continue
            says = hash((entry.label, entry.patient))
            row, said = first.setdefault(hash(entry.place), (number, says))
            if said != says:
                raise self.table.fault(
                    number,
                    f"it conflicts with row {row}, which gives the same case another label or "
                    "patient. Correct or delete one of them.",
                )
            if (entry.annotation or entry.slice is not None) and not is_held(entry.place):
                self.check_lesion(number, entry)

    def check_lesion(self, number: int, entry: Entry) -> None:
        self.table.at(number, check_lesion, entry, os.path.relpath(entry.name, self.table.folder))

    def _entry(self, locate: Callable[[str], str], row: Row) -> Entry:
        if not (path := row.pop("path", None)):
            raise UsageError("its path is empty. Fill it in, or delete the row.")
        # Each row has its own kind of mark, as in a table of hits.
        mask, marks = row.pop("mask", ""), self._marks(row)
        frame, _ = _whole("slice", marks), _whole("mask_value", dict(marks))
        if mask and mask.casefold() not in MISSING:
            if marks.keys() - {"mask_value"}:
                raise UsageError("Give one of a box, a point and a mask.")
            marks["mask"] = locate(mask)
        annotation = Annotation.from_cells(marks)
        for name in (*(annotation.to_cells() if annotation else ()), "mask_value"):
            marks.pop(name, None)
        columns = kept(row | marks)
        label = columns.pop("label", None)
        return Entry(
            locate(path),
            label=self._spellings.get(label, label),
            patient=columns.pop("patient", None),
            annotation=annotation,
            slice=frame,
            columns=columns,
        )


def marks_reader(table: Table) -> Callable[[Row], Row]:
    """What takes from a row the cells that mark a lesion or a slice, spelled as plain numbers."""
    names = ["slice", "mask_value"]
    names += [*LESION, "z"] if "x" in table.columns else []  # Else a width is the picture's.
    names += MILLIMETRES if "z_mm" in table.columns else ()
    cells = (row.get(name, "") for _, row in table.rows() for name in names)
    read = number_reader(cells, table.separator, below=100_000)

    def plain(name: str, cell: str) -> str:
        if cell.isdecimal():
            return cell
        return "" if (value := read(name, cell)) is None else f"{value:.15g}"

    return lambda row: {n: cell for n in names if n in row and (cell := plain(n, row.pop(n)))}


def _check_marks(table: Table) -> None:
    has = set(table.columns)
    needed: list[str] = []
    if has & {"x", "y"}:
        needed += LESION if has & {"width", "height"} else LESION[:2]
    needed += (VOXEL if "z" in has else ()) + (MILLIMETRES if "z_mm" in has else ())
    if missing := [name for name in needed if name not in has]:
        raise table.fault(
            table.header_row,
            f"there is no column {missing[0]!r}. A box is x, y, width, height; "
            "a point is x, y or x, y, z or x_mm, y_mm, z_mm.",
        )


def _whole(name: str, marks: Row) -> int | None:
    if (number := marks.pop(name, "")) and not (number.isdecimal() and len(number) < 10):
        raise UsageError(f"the {name} {number} is not a whole number from 0.")
    return int(number) if number else None
