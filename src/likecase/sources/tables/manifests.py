"""A manifest: a table with one row a case, or one row a finding."""

import os
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from likecase.cases.labels import join_labels, split_labels
from likecase.cases.place import Place
from likecase.errors import NotACaseError, UsageError
from likecase.progress import counted
from likecase.sources.cache import SourceCache
from likecase.sources.discovery import cases_in
from likecase.sources.entry import Entry, Failed, has_vanished, is_url
from likecase.sources.expanding import Expander
from likecase.sources.formats import is_flat_picture
from likecase.sources.reading import check_lesion
from likecase.sources.source import Source
from likecase.sources.tables.columns import is_blank
from likecase.sources.tables.finding import ImageColumn
from likecase.sources.tables.rows import RowReader, row_numbers
from likecase.sources.tables.table import Row

UNMATCHED = Entry(Failed("", NotACaseError("unmatched row")))


class Manifest(Source):
    """Making one reads every row, so that a wrong row stops the work before it starts."""

    is_table = True

    def __init__(self, reader: RowReader, images: ImageColumn, cache: SourceCache) -> None:
        self.table, self.origin = reader.table, reader.table.origin
        self._reader, self._images, self._expand = reader, images, Expander(cache)
        self._cases_in = lru_cache(16)(partial(_cases_in, cache))
        self._joined_labels: dict[int, str | None] = {}
        """For each case that has several rows, by the hash of its place."""
        self._length = 0
        self._has_marks = False
        self._read_through()

    def __len__(self) -> int:
        return self._length or sum(1 for _ in self)

    def __iter__(self) -> Iterator[Entry]:
        return (entry for _, entry in self._cases())

    def check(self, is_held: Callable[[Place], bool]) -> None:
        """Refuse a box, point or slice that lies outside its image."""
        for number, entry in self._cases() if self._has_marks else ():
            if _is_marked(entry) and not is_held(entry.place):
                self._check_lesion(number, entry)

    def queries(self) -> Iterator[Entry]:
        """The rows as they are: one may name a stored case, which only a search can resolve."""
        for number, row in self._rows():
            if _is_marked(row) and not (row.mask or is_url(row.path)):
                for entry in self.table.at(number, self._expand, row):
                    self._check_lesion(number, entry)
            if row is not UNMATCHED:
                yield row

    def _check_lesion(self, number: int, entry: Entry) -> None:
        self.table.at(number, check_lesion, entry, os.path.relpath(entry.name, self.table.folder))

    def _cases(self) -> Iterator[tuple[int, Entry]]:
        """Each case and its row's number. A row with a mask or a folder may have several."""
        length = 0
        for number, row in self._rows():
            for entry in self.table.at(number, self._expand, row):
                length += 1
                yield number, entry
        self._length = length

    def _rows(self) -> Iterator[tuple[int, Entry]]:
        for number, entries in self.table.each(self._entries):
            for entry in entries:
                if self._joined_labels and (label := self._joined_labels.get(_place_hash(entry))):
                    yield number, replace(entry, label=label)
                else:
                    yield number, entry

    def _entries(self, row: Row) -> list[Entry]:
        column = self._images.column
        if is_blank(row.get(column, "")):
            # An export has such rows for subjects, and for images that were given as arrays.
            if column == "path" and "id" not in row:
                raise UsageError("its path is empty. Fill it in, or delete the row.")
            return [UNMATCHED]
        if not (files := self._images.files(row)):
            if column != "path":
                return [UNMATCHED]
            files = [os.path.join(self.table.folder, row[column])]
        label = join_labels(self._reader.labels_of(row))
        mark = self._reader.take_mark(row, files[0])
        columns = self._reader.facts_of(row, column)
        entry = Entry(
            files[0],
            label=label,
            patient=columns.pop("patient", None),
            annotation=mark.annotation,
            slice=mark.slice,
            columns=columns,
        )
        if len(files) == 1:
            return [entry]
        cases = self._cases_in(tuple(files))
        if len(cases) > 1 and _is_marked(entry):
            raise UsageError(f"its UID names {len(cases)} series or images, and a mark is in one.")
        return [replace(entry, image=case.image) for case in cases] or [UNMATCHED]

    def _read_through(self) -> None:
        """Check and count the rows, join those of one case, and say how the table was read."""
        places, unmatched = array("q"), array("q")
        rows = 0
        are_pictures = True
        for number, entries in self.table.each(self._entries):
            rows += 1
            if entries[0] is UNMATCHED or has_vanished(entries[0].name):
                unmatched.append(number)
            for entry in entries:
                if entry is not UNMATCHED:
                    places.append(_place_hash(entry))
                    are_pictures = are_pictures and is_flat_picture(entry.name) and not entry.mask
                    self._has_marks = self._has_marks or _is_marked(entry)
        self._length = rows if are_pictures else 0
        hashes, counts = np.unique(places, return_counts=True)
        remarks = self._join_rows(set(hashes[counts > 1].tolist()))
        if unmatched:
            remarks.append(f"{counted(len(unmatched), 'row')} unmatched: {row_numbers(unmatched)}.")
        key = f"images: {self.table.heading(self._images.column)}, by {self._images.way}"
        self._reader.describe(key, rows - len(unmatched), rows, remarks)

    def _join_rows(self, repeated: set[int]) -> list[str]:
        """Give each case with several rows all their labels. Returns a remark if any gains one."""
        patients: dict[tuple[int, str], tuple[int, str]] = {}
        gained: set[int] = set()
        for number, entries in self.table.each(self._entries) if repeated else ():
            for entry in entries:
                if (place := _place_hash(entry)) not in repeated:
                    continue
                for column, id in entry.facts.items():
                    if column in ("patient", "patient_id"):
                        first, said = patients.setdefault((place, column), (number, id))
                        if said != id:
                            raise self._reader.conflict(number, first, "image", "patient")
                earlier = self._joined_labels.get(place)
                joined = join_labels(split_labels(earlier) + split_labels(entry.label))
                self._joined_labels[place] = joined
                if earlier and joined != earlier:
                    gained.add(place)
        return [f"Cases with labels from several rows: {len(gained):,}."] if gained else []


def _cases_in(cache: SourceCache, files: Sequence[str]) -> list[Entry]:
    return [case for case in cases_in(files, cache, expected=False) if not case.is_no_case]


def _is_marked(entry: Entry) -> bool:
    return bool(entry.annotation) or entry.slice is not None


def _place_hash(entry: Entry) -> int:
    which = entry.part, entry.columns.get("series_uid"), entry.columns.get("volume_index")
    return hash((entry.path, which, entry.annotation, entry.slice))
