"""Find on disk the images that a manifest's rows name: by path, by name, by UID or by folder."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice

from likecase import limits
from likecase.errors import LikecaseError, UnreadableError, UsageError
from likecase.sources.cache import SourceCache
from likecase.sources.discovery import walk
from likecase.sources.entry import has_vanished
from likecase.sources.formats import DICOM_ENDINGS
from likecase.sources.masks import paired_masks
from likecase.sources.tables import evidence
from likecase.sources.tables.file_names import FEW, NameIndex, has_image_ending, may_be_image
from likecase.sources.tables.headings import ID_LIKE
from likecase.sources.tables.paths import Locator, best_locator
from likecase.sources.tables.reports import ENDINGS, names_reports
from likecase.sources.tables.roles import Roles
from likecase.sources.tables.table import Row, Table

TABLE_FOLDER = re.compile(r"(annotation|label|meta(data)?|csv|table|split)s?([ _-]?files)?", re.I)
"""A table in a folder of such a name has its images in a folder beside that one."""


@dataclass(frozen=True)
class ImageColumn:
    column: str
    way: str
    """How its cells name the images, for a message."""
    files: Callable[[Row], Sequence[str]]
    """Returns a row's path, or the several files that have its UID, or nothing."""


class DiskSearch:
    """The files under a table's folder, listed only if its paths do not lead to them."""

    def __init__(self, table: Table, cache: SourceCache, folders: Sequence[str] = ()) -> None:
        """`folders` are other places to look."""
        self._table, self._cache = table, cache
        is_aside = TABLE_FOLDER.fullmatch(os.path.basename(table.folder))
        self.tops = [os.path.dirname(table.folder) if is_aside else table.folder, *folders]
        self._locate = Locator(table.folder)

    def image_column(self, roles: Roles) -> ImageColumn | None:
        usual, others = evidence.usual_columns(roles), evidence.other_columns(roles)
        names = [c for c in others if evidence.are_paths(self._table.sample(c))]
        found = (
            self._by_path(roles, usual)
            or self._by_name(roles, usual)
            or (None if "path" in usual else self._by_path(roles, names))
            or (None if "path" in usual else self._by_name(roles, others))
            or self._by_uid(roles, usual + others)
            or self._by_folder(roles, usual or list(filter(ID_LIKE.search, others)))
        )
        if found or "path" not in usual:
            return found
        return self._typed("path", self._locate)  # Each missing file is then named.

    def locate(self, cell: str) -> str:
        """The path of a mask or a text file."""
        path = self._locate(cell)
        if cell.lower().endswith(ENDINGS) and has_vanished(path) and self._are_reports_elsewhere:
            found = self._reports.find(cell)
            return found[0] if len(found) == 1 else path
        return path

    def _by_path(self, roles: Roles, columns: list[str]) -> ImageColumn | None:
        locators = {}
        for column in columns:
            cells = self._table.sample(column)
            locate, share = best_locator(self._table.folder, cells)
            # Bare names may be in subfolders too, which a search by name will show.
            is_bare = not any("/" in cell or "\\" in cell for cell in cells)
            if share >= 0.5 or (share and not is_bare):
                locators[column] = locate
        if not locators:
            return None
        column = next(iter(locators))
        if len(locators) > 1:
            locate = locators[column]
            column = evidence.best_column(roles, list(locators), lambda c: [locate(c)], 1) or column
        self._locate = locators[column]
        return self._typed(column, self._locate)

    def _typed(self, column: str, locate: Locator) -> ImageColumn:
        way = "path"
        if locate.prefix:
            way = f"path without {locate.prefix}"
        elif locate.folder != self._table.folder:
            way = "path from the folder above"
        return ImageColumn(column, way, lambda row: [locate(row[column])])

    def _by_name(self, roles: Roles, columns: list[str]) -> ImageColumn | None:
        if not columns:
            return None
        return self._in_index(roles, columns, self.images, "file name")

    def _by_folder(self, roles: Roles, columns: list[str]) -> ImageColumn | None:
        if not columns:
            return None
        folders = folders_of(self.images.paths, self.tops)
        return self._in_index(roles, columns, folders, "folder name")

    def _in_index(
        self, roles: Roles, columns: list[str], index: NameIndex, way: str
    ) -> ImageColumn | None:
        if not (column := evidence.best_column(roles, columns, index.find, len(index.paths))):
            return None

        named_folders = tuple(os.path.join(folder, "") for folder in self.tops[1:])

        def files(row: Row) -> Sequence[str]:
            cell = row[column]
            found = index.find(cell)
            if len(found) > 1 and (own := self._locate(cell)) in found:
                return [own]
            found = index.narrowed(cell, found, row.values())
            if 1 < len(found) <= FEW:
                found = [path for path in found if path.startswith(named_folders)] or found
            if len(found) > 1:
                one, other = (os.path.relpath(path, self._table.folder) for path in found[:2])
                raise UsageError(
                    f"it could name {one} or {other}. Index the folder that is meant, "
                    "and give the table as its --labels."
                )
            return found

        return ImageColumn(column, way, files)

    def _by_uid(self, roles: Roles, columns: list[str]) -> ImageColumn | None:
        if not (columns := [c for c in columns if evidence.are_uids(self._table.sample(c))]):
            return None
        files = self._files_by_uid()

        def mean_files(column: str) -> float:
            counts = [len(files[cell]) for cell in self._table.sample(column) if cell in files]
            return sum(counts) / len(counts) if counts else float("inf")

        # An image's UID says more than its series', and that more than its study's.
        for column in sorted(columns, key=mean_files):
            if evidence.best_column(roles, [column], lambda c: files.get(c, ()), len(files)):
                break
        else:
            return None
        return ImageColumn(column, "UID", lambda row: files.get(row[column], ()))

    def _files_by_uid(self) -> dict[str, list[str]]:
        from likecase.sources.dicom.uids import read_uids

        files = defaultdict(list)
        for path in self.images.paths:
            if path.lower().endswith(DICOM_ENDINGS) or not has_image_ending(path):
                with suppress(UnreadableError, OSError):
                    for uid in self._cache.known(path, partial(read_uids, path), role="uids"):
                        files[uid].append(path)
        return files

    @cached_property
    def images(self) -> NameIndex:
        """Without the masks, which often have their images' names."""
        paths = list(filter(may_be_image, self._files))
        masks = paired_masks(lambda: paths, self._cache)
        return NameIndex([path for path in paths if path not in masks])

    @cached_property
    def _reports(self) -> NameIndex:
        return NameIndex([path for path in self._files if path.lower().endswith(ENDINGS)])

    @cached_property
    def _are_reports_elsewhere(self) -> bool:
        columns = [c for c in self._table.columns if names_reports(self._table, c)]
        cells = [cell for column in columns for cell in self._table.sample(column)[:200]]
        return all(has_vanished(self._locate(cell)) for cell in cells)

    @cached_property
    def _files(self) -> list[str]:
        paths = (path for path, _ in chain.from_iterable(map(walk, self.tops)))
        files = list(dict.fromkeys(islice(paths, limits.SEARCHED_FILES + 1)))
        if len(files) > limits.SEARCHED_FILES:
            raise LikecaseError(
                f"There are over {limits.SEARCHED_FILES:,} files under {self.tops[0]} in which to "
                f"look for the images of {self._table.name}. Give it a column of paths."
            )
        return files


def folders_of(paths: Collection[str], tops: Sequence[str] = ()) -> NameIndex:
    """The folders that hold these paths at any depth, below the `tops`."""
    folders: dict[str, None] = {}
    for path in paths:
        while (path := os.path.dirname(path)) not in folders and len(path) > 1 and path not in tops:
            folders[path] = None
    return NameIndex(folders, are_folders=True)
