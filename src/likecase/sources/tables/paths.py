"""Paths as they are typed into tables, often on another system."""

import os
import re
import unicodedata
from functools import cache

from likecase.sources.entry import canonical, has_vanished, is_url


def parts_of(cell: str) -> list[str]:
    """The names in a path, as a file system that ignores letter case would compare them."""
    return [_folded(part) for part in re.split(r"[\\/]+", cell) if part not in ("", ".")]


class Locator:
    """Finds the files that one table names."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._real_folder = cache(os.path.realpath)
        self._listings: dict[str, dict[str, str]] = {}

    def __call__(self, cell: str) -> str:
        """The file's canonical path; the literal one if it is nowhere to be found."""
        typed = cell.strip('"').replace("\0", "")
        if is_url(typed):
            return typed
        literal = os.path.join(self._folder, os.path.expanduser(typed.replace("\\", "/")))
        if os.path.isdir(literal):
            return os.path.realpath(literal)
        if not has_vanished(literal):
            folder, name = os.path.split(literal)
            return os.path.join(self._real_folder(folder), name)
        parts = parts_of(typed)
        # A path from a Windows drive or share: its end may lie beside the table.
        starts = range(1, len(parts)) if re.match(r"[A-Za-z]:[\\/]|\\\\", typed) else range(1)
        found = (self._follow(parts[start:]) for start in starts if not os.path.isabs(typed))
        return canonical(next(filter(None, found), literal))

    def _follow(self, parts: list[str]) -> str | None:
        path = self._folder
        for part in parts:
            if path not in self._listings:
                names = os.listdir(path) if os.path.isdir(path) and os.access(path, os.R_OK) else []
                self._listings[path] = {"..": "..", **{_folded(name): name for name in names}}
            if part not in self._listings[path]:
                return None
            path = os.path.join(path, self._listings[path][part])
        return path


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
