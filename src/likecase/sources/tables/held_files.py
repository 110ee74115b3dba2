"""Which indexed files a column of a table of labels names, with no row landing on a namesake."""

import os
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from likecase.sources.entry import has_vanished
from likecase.sources.tables import evidence
from likecase.sources.tables.file_names import FEW, NameIndex
from likecase.sources.tables.finding import DiskSearch, ImageColumn, folders_of
from likecase.sources.tables.paths import Locator, best_locator
from likecase.sources.tables.roles import Roles
from likecase.sources.tables.table import Row


class Sides(NamedTuple):
    """How many rows match only paths inside some place, only paths outside it, or both."""

    inside: int
    outside: int
    both: int


class HeldFiles:
    def __init__(
        self,
        roles: Roles,
        disk: DiskSearch,
        held: Collection[str],
        listed: Callable[[], Collection[str]],
    ) -> None:
        """`held` are the collection's paths. `listed` gives those of this run, even unreadable."""
        self._roles, self._table, self._disk = roles, roles.table, disk
        self._held, self._listed = held, listed

    def by_file(self, columns: list[str]) -> ImageColumn | None:
        """The best of the columns that name files. A row gets several only if it is ambiguous."""
        if not columns:
            return None
        # Spare the index of names where every row leads straight to a held file.
        locate = self._locator(columns[0])
        if len(columns) == 1 and all(path in self._held for path in self._own(columns[0], locate)):
            return ImageColumn(columns[0], "path", lambda row: [locate(row[columns[0]])])
        return self._by_name(columns, self._files, self._listed(), "file name")

    def by_folder(self, columns: list[str]) -> ImageColumn | None:
        """As `by_file`, but a row gets a folder."""
        if not columns:
            return None
        folders, listed = folders_of(self._files.paths), folders_of(self._listed()).paths
        return self._by_name(columns, folders, listed, "folder name")

    def under(self, folder: str) -> list[str]:
        """The held paths in a folder, at any depth."""
        start, paths = os.path.join(folder, ""), self._sorted
        following = (paths[n] for n in range(bisect_left(paths, start), len(paths)))
        return list(takewhile(lambda path: path.startswith(start), following))

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._held)

    @cached_property
    def _files(self) -> NameIndex:
        return NameIndex([*self._held, *(p for p in self._listed() if p not in self._held)])

    def _locator(self, column: str) -> Locator:
        return best_locator(self._table.folder, self._table.sample(column))[0]

    def _cells(self, column: str) -> Iterator[str]:
        return (row[column] for _, row in self._table.rows() if column in row)

    def _own(self, column: str, locate: Locator) -> Iterator[str]:
        """The paths that the column's cells lead to as they are typed."""
        paths = self._table.each(lambda row: locate(row[column]) if column in row else "")
        return (path for _, path in paths if path)

    def _by_name(
        self, columns: list[str], index: NameIndex, listed: Collection[str], way: str
    ) -> ImageColumn | None:
        column = evidence.best_column(self._roles, columns, index.find, len(index.paths))
        for other in () if column else columns:  # Such as Windows paths, or those through a link.
            is_path = other == "path" or evidence.are_file_names(self._table.sample(other))
            if is_path and any(
                map(self._held.__contains__, self._own(other, self._locator(other)))
            ):
                column = other
        if not column:
            return None
        key, locate = column, self._locator(column)
        own_folders = self._own_folders(key, locate)
        scope = self._scope(key, index, listed)

        def files(row: Row) -> Sequence[str]:
            cell = row[key]
            own = locate(cell)
            if own in self._held or (not has_vanished(own) and own in index.find(cell)):
                return [own]
            # Its own file is damaged, removed or deleted, so any other is another site's.
            if os.path.isfile(own) or os.path.dirname(own) in own_folders:
                return ()
            return scope.narrowed(cell, scope.find(cell), row.values())

        return ImageColumn(key, "path" if own_folders else way, files)

    def _own_folders(self, column: str, locate: Locator) -> set[str]:
        """The folders in which rows find held files just where their paths lead."""
        folders, exact, rows = set(), 0, 0
        for path in self._own(column, locate):
            rows += 1
            if path in self._held:
                exact += 1
                folders.add(os.path.dirname(path))
        # A name alone need not mean the table's own folder, unless most do.
        return folders if 2 * exact > rows else folders - {self._table.folder}

    def _scope(self, column: str, index: NameIndex, listed: Collection[str]) -> NameIndex:
        """The paths that the table is about, where its names fit those of several sites."""
        top = os.path.join(self._disk.tops[0], "")

        def is_beside(path: str) -> bool:
            return path.startswith(top)

        in_run = self._count_sides(column, index, listed.__contains__)
        if in_run.both:
            index = index.only(listed.__contains__)
        beside = self._count_sides(column, index, is_beside)
        if beside.both:
            return index.only(is_beside)
        if not beside.outside:
            return index
        is_about_own_folder = beside.inside >= beside.outside
        if not (is_about_own_folder or in_run.inside or in_run.both):
            # Files of these names may lie beside the table without being indexed.
            is_about_own_folder = any(map(self._disk.images.find, self._table.sample(column)))
        if is_about_own_folder:
            return index.only(lambda path: is_beside(path) or path in listed)
        return index

    def _count_sides(
        self, column: str, index: NameIndex, is_inside: Callable[[str], bool]
    ) -> Sides:
        inside = outside = both = 0
        for cell in self._cells(column):
            paths = index.find(cell)
            sides = set(map(is_inside, paths[:: len(paths) // FEW + 1]))
            inside += sides == {True}
            outside += sides == {False}
            both += len(sides) == 2
        return Sides(inside, outside, both)
