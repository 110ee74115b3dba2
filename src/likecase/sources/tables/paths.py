"""Paths as they are typed into tables, often on another system."""

import os
import re
import unicodedata
from functools import cache, lru_cache

from likecase import limits
from likecase.errors import UsageError
from likecase.sources.entry import canonical, has_vanished, is_url


def parts_of(cell: str) -> list[str]:
    """The names in a path, as a file system that ignores letter case would compare them."""
    return [_folded(part) for part in re.split(r"[\\/]+", cell) if part not in ("", ".")]


class Locator:
    """Finds the files that one table names."""

    def __init__(self, folder: str) -> None:
        self._folder, self._listing = folder, cache(_listing)
        self._real_folder = lru_cache(4096)(
            lambda typed: os.path.realpath(os.path.join(folder, os.path.expanduser(typed)))
        )

    def __call__(self, cell: str) -> str:
        """The file's canonical path; the literal one if it is nowhere to be found."""
        typed = cell.strip('"').replace("\0", "")
        if is_url(typed):
            return typed
        if not 0 < len(typed) <= limits.PATH_CHARACTERS:
            raise UsageError(
                f"it has a path that is empty or over {limits.PATH_CHARACTERS:,} characters long."
            )
        slashed = typed.replace("\\", "/")
        folder, slash, name = slashed.rpartition("/")
        literal = os.path.join(self._real_folder(folder + slash), name)
        if os.path.isfile(literal):
            return literal
        if not has_vanished(literal) or os.path.isabs(typed):
            return canonical(literal)
        parts = [part for part in slashed.split("/") if part]
        # A path from a Windows drive or share: its end may lie beside the table.
        starts = range(1, len(parts)) if re.match(r"[A-Za-z]:[\\/]|\\\\", typed) else range(1)
        found = next(filter(None, (self._follow(parts[start:]) for start in starts)), None)
        return canonical(found) if found else literal

    def _follow(self, parts: list[str]) -> str | None:
        path = self._folder
        for part in parts:
            names = self._listing(path).get(_folded(part), [])
            if part not in (*names, ".", "..") and len(names) != 1:
                return None
            path = os.path.join(path, names[0] if len(names) == 1 else part)
        return path


def _listing(folder: str) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else ():
        names.setdefault(_folded(name), []).append(name)
    return names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
