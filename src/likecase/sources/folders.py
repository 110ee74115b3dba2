"""A folder tree, or some loose files, as a source."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from likecase.sources.archives import archive_of
from likecase.sources.cache import SourceCache
from likecase.sources.discovery import STATS, cases_in
from likecase.sources.entry import Entry
from likecase.sources.formats import is_flat_picture
from likecase.sources.source import Source


class Files(Source):
    """Pictures are listed anew on each pass. The rest must be held, to be joined into series."""

    def __init__(
        self,
        origin: str | None,
        files: Callable[[], Iterable[tuple[str, str]]],
        memory: SourceCache,
        *,
        labelled: bool,
    ) -> None:
        """`files` gives each path with the name of a folder, which is its label if `labelled`."""
        self.origin, self._files, self._labelled = origin, files, labelled
        self.is_folder = origin is not None
        self.stats: list[str] = []
        self._pictures, others = 0, {}
        for path, folder in files():
            if is_flat_picture(path):
                self._pictures += 1
            elif os.path.basename(path) in STATS:
                self.stats.append(path)
            else:
                others[path] = folder
        self._others = []
        for entry in cases_in(others, memory, expected=origin is None):
            first = next(iter(entry.files), "") if labelled else ""
            label = others.get(archive_of(first) or first)
            self._others.append(replace(entry, label=label) if label else entry)

    @property
    def has_images(self) -> bool:
        return bool(self._pictures) or not all(entry.is_no_case for entry in self._others)

    def __len__(self) -> int:
        return self._pictures + len(self._others)

    def __iter__(self) -> Iterator[Entry]:
        for path, folder in self._files() if self._pictures else ():
            if is_flat_picture(path):
                yield Entry(path, label=folder if self._labelled else None)
        yield from self._others
