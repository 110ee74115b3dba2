"""Apply a table of labels to the cases that its rows name, and add the lesions that it marks."""

import os
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from likecase.cases.record import Record
from likecase.errors import UsageError
from likecase.indexing.matching import AmbiguousName, KeyColumn, Matcher, Numbers
from likecase.indexing.statements import ID_COLUMNS, Lesions, Statements, is_of_series
from likecase.indexing.table_facts import TableWriter
from likecase.parallel import batched
from likecase.progress import counted, notify
from likecase.sources.cache import SourceCache
from likecase.sources.entry import Entry
from likecase.sources.expanding import Expander
from likecase.sources.places import entry_of
from likecase.sources.reading import check_lesion
from likecase.sources.source import Listed, Source
from likecase.sources.tables.label_tables import LabelRow, LabelTable
from likecase.sources.tables.rows import row_numbers
from likecase.store.store import Store

Group = tuple[list[Record], list[LabelRow]]
"""Some cases, and the rows that name just those."""


class Join:
    """The rows of one table, matched with the cases as they are held when it is made."""

    def __init__(
        self, store: Store, labels: LabelTable, sources: Sequence[Source], cache: SourceCache
    ) -> None:
        self._store, self._labels, self._table = store, labels, labels.table
        self._expand = Expander(cache)
        self._rows_by_cases: dict[Numbers, list[LabelRow]] = {}
        self._unmatched, self._ambiguous = array("q"), array("q")
        """The numbers of the rows that name no case, and of those that fit several files."""
        self._key = self._match(Matcher(store, labels, sources))

    def lesions(self) -> Source:
        """The lesions that the rows mark, but for those that only other sources list."""
        lesions = Listed()
        lesions.origin = origin = self._table.origin
        marked = [cases for cases, rows in self._rows_by_cases.items() if _has_marks(rows)]
        for records, rows in self._groups(marked):
            for row, entry, held in self._marks(records, rows):
                if not held:
                    name = os.path.relpath(entry.name, self._table.folder)
                    self._table.at(row.number, check_lesion, entry, name)
                if not held or any(record.listing_by(origin) for record in held):
                    lesions.append(entry)
        return lesions

    def apply(self, writer: TableWriter) -> int:
        """Label all matching cases, or none if rows conflict. Returns how many matched."""
        statements = Statements(self._labels, self._key)
        matched = by_hand = 0
        with self._store.changing_cases():
            for records, rows in self._groups(self._rows_by_cases):
                marking = defaultdict(list)
                for row, _, held in self._marks(records, rows):
                    for record in held:
                        marking[record.number].append(row)
                for record, cells in statements.about(records, rows, marking):
                    saved = writer.apply(record, cells)
                    matched += 1
                    by_hand += bool(cells.get("label")) and saved.labels != saved.table.labels
        self._report()
        if by_hand:
            notify(f"{self._table.name}: kept the edited label of {counted(by_hand, 'case')}.")
        return matched

    def _match(self, matcher: Matcher) -> KeyColumn:
        key, cases_of = matcher.key()
        ambiguity = None
        for number, row in self._table.rows():
            try:
                cases = cases_of(row) if key.column in row else ()
            except AmbiguousName as error:
                self._ambiguous.append(number)
                ambiguity = ambiguity or str(error)
                continue
            except UsageError as error:
                raise self._table.error(number, str(error)) from None
            if cases:
                held = key.slice_of(row) if key.slice_of else None
                read = self._labels.read(number, row, key.column, matcher.path_of(cases[0]))
                read = _on_slice(read, held.number) if held else read
                self._rows_by_cases.setdefault(cases, []).append(read)
            else:
                self._unmatched.append(number)
        # With so many namesakes, the few names that fit one file may fit the wrong one.
        if ambiguity and len(self._ambiguous) >= len(self._rows_by_cases):
            fix = "Name the folder that the table is about as this run's source."
            raise self._table.error(self._ambiguous[0], f"{ambiguity} {fix}")
        if not self._rows_by_cases:
            raise self._labels.no_match(key.column)
        return key

    def _groups(self, wanted: Iterable[Numbers]) -> Iterator[Group]:
        """These cases as they now are, each with its rows."""
        for page in batched(wanted, 512):
            numbers = sorted({number for cases in page for number in cases})
            held = {record.number: record for record in self._store.cases.paged(numbers)}
            for cases in page:
                records, rows = [held[n] for n in cases if n in held], self._rows_by_cases[cases]
                yield self._with_new_lesions(records) if _has_marks(rows) else records, rows

    def _with_new_lesions(self, records: list[Record]) -> list[Record]:
        """The cases, and any others that have since been added in the same images."""
        images = {record.place[:2] for record in records}
        found = {record.number: record for record in records}
        for path in {record.path for record in records if record.path}:
            at_path = self._store.cases.with_path(path)
            found |= {record.number: record for record in at_path if record.place[:2] in images}
        return list(found.values())

    def _marks(
        self, records: list[Record], rows: list[LabelRow]
    ) -> Iterator[tuple[LabelRow, Entry, list[Record]]]:
        """Each lesion that a row marks, with the row, and with the held cases that are it."""
        if not _has_marks(rows):
            return
        lesions = Lesions(records)
        # One case stands for each image: the whole one, if that is held.
        images = {r.place[:2]: r for r in sorted(records, key=lambda r: r.annotation is None)}
        for row in rows:
            named = [image for image in images.values() if is_of_series(row, image)]
            if row.mark.annotation and named:
                for entry in self._entries(row, named):
                    yield row, entry, lesions.marked_by(entry)

    def _entries(self, row: LabelRow, images: list[Record]) -> list[Entry]:
        """The row's lesions, each with those ids of its image that the table does not give."""
        image, slice = images[0], row.mark.slice
        if len(images) > 1 or not image.path:
            raise self._table.error(
                row.number,
                "its box, point or mask needs one image file to lie in, and the row names "
                f"{counted(len(images), 'case')}. Name the image with --column path=HEADING.",
            )
        if slice is None and not image.annotation:
            slice = image.place.slice
        inherited = set(ID_COLUMNS).difference(self._labels.columns)
        ids = {name: id for name, id in image.facts.to_cells().items() if name in inherited}
        entry = entry_of(self._store.cases, image)
        entry = replace(entry, annotation=row.mark.annotation, slice=slice, columns=ids)
        return self._table.at(row.number, self._expand, entry)

    def _report(self) -> None:
        groups, remarks = self._rows_by_cases.values(), []
        if several := sum(len({row.labels for row in rows} - {()}) > 1 for rows in groups):
            remarks.append(f"Images with labels from several rows: {several:,}.")
        if any(
            row.mark.slice is not None and not row.mark.annotation
            for rows in groups
            for row in rows
        ):
            remarks.append(
                "A whole scan gets the labels of all its slices. To make each slice a case, "
                "index the table as a source."
            )
        if self._unmatched:
            count = counted(len(self._unmatched), "row")
            remarks.append(f"{count} unmatched: {row_numbers(self._unmatched)}.")
        if self._ambiguous:
            remarks.append(f"Several files have the name in {row_numbers(self._ambiguous)}.")
        matched = sum(map(len, groups))
        rows = matched + len(self._unmatched) + len(self._ambiguous)
        joined = f"joined on {self._table.heading(self._key.column)}, by {self._key.way}"
        self._labels.reader.describe(joined, matched, rows, remarks)


def _on_slice(row: LabelRow, number: int) -> LabelRow:
    """The rows for a series' files are its findings, as if they all named it alike."""
    return row._replace(spelling=0, mark=row.mark._replace(slice=number))


def _has_marks(rows: list[LabelRow]) -> bool:
    return any(row.mark.annotation for row in rows)
