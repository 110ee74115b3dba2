"""A folder tree, or some loose files, as a source."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from likecase.sources.archives import archive_of
from likecase.sources.entry import Entry
from likecase.sources.finding import cases_in, walk
from likecase.sources.formats import is_picture
from likecase.sources.memory import Memory


class Files:
    """Pictures are listed anew on each pass. The rest must be held, to be joined into series."""

    kind = "picture"

    def __init__(
        self,
        origin: str | None,
        files: Callable[[], Iterable[tuple[str, str]]],
        memory: Memory,
        *,
        labelled: bool,
    ) -> None:
        self.origin, self._files, self._labelled = origin, files, labelled
        self._pictures, others = 0, {}
        for path, folder in files():
            if is_picture(path):
                self._pictures += 1
            else:
                others[path] = folder
        self._others = []
        for entry in cases_in(others, memory, expected=origin is None):
            first = next(iter(entry.files), "")
            label = others.get(archive_of(first) or first) if labelled else None
            self._others.append(replace(entry, label=label))

    @classmethod
    def under(cls, folder: str, memory: Memory, *, labelled: bool, without: str) -> "Files":
        top = os.path.realpath(folder)
        return cls(top, partial(walk, top, without), memory, labelled=labelled)

    @classmethod
    def zipped(cls, path: str, memory: Memory, *, labelled: bool) -> "Files":
        return cls(path, partial(_with_folders, [path]), memory, labelled=labelled)

    @classmethod
    def loose(cls, paths: Sequence[str], memory: Memory, *, labelled: bool) -> "Files":
        return cls(None, partial(_with_folders, paths), memory, labelled=labelled)

    def has_regrouped(self, entry: Entry) -> bool:
        """Whether a former case's files are now in others, as when a lone slice gains a series."""
        return any(
            (entry.path, entry.part) not in self._holders[file]
            for file in entry.files
            if file in self._holders
        )

    @cached_property
    def _holders(self) -> dict[str, set[tuple[str | None, str]]]:
        holders: dict[str, set[tuple[str | None, str]]] = {}
        for entry in self._others:
            for file in entry.files:
                holders.setdefault(file, set()).add((entry.path, entry.part))
        return holders

    def __len__(self) -> int:
        return self._pictures + len(self._others)

    def __iter__(self) -> Iterator[Entry]:
        for path, folder in self._files():
            if is_picture(path):
                yield Entry(path, label=folder if self._labelled else None)
        yield from self._others


def _with_folders(paths: Sequence[str]) -> list[tuple[str, str]]:
    return [(path, os.path.basename(os.path.dirname(path))) for path in paths]
