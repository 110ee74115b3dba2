"""Paths as they are typed into tables, often on another system."""

import os
import re
from collections.abc import Iterator
from functools import cache, lru_cache

from likecase import limits
from likecase.errors import UsageError
from likecase.sources.entry import canonical, has_vanished, is_url
from likecase.sources.tables.file_names import folded

SAMPLED = 200


class Locator:
    """Turns a table's paths into real ones."""

    def __init__(self, folder: str, prefix: str = "") -> None:
        """Paths are relative to `folder`, once `prefix` is taken off their start."""
        self.folder, self.prefix = folder, prefix
        self._listing = cache(_listing)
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
        slashed = typed.replace("\\", "/").removeprefix(self.prefix)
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
        """The path that has these parts in any letter case, if there is just one."""
        path = self.folder
        for part in parts:
            names = self._listing(path).get(folded(part), [])
            if part not in (*names, ".", "..") and len(names) != 1:
                return None
            path = os.path.join(path, names[0] if len(names) == 1 else part)
        return path


def best_locator(folder: str, cells: list[str]) -> tuple[Locator, float]:
    """How a column's paths lead to files from a table in `folder`, and the share of them that do.

    If none does as it is typed, they may start one folder up, or with folders that lie above
    the table's own or that its author had, as `CheXpert/train/1.jpg` does in `CheXpert/train.csv`.
    """
    cells = [cell for cell in cells[:SAMPLED] if _may_be_path(cell)]
    as_typed = Locator(folder)
    if not cells:
        return as_typed, 0.0
    locators = [as_typed]
    # A name alone could be any site's. And where their folder is there, the files are missing.
    folders = [cell.replace("\\", "/").split("/")[:-1] for cell in cells]
    if all(folders) and not os.path.isdir(os.path.dirname(as_typed(cells[0]))):
        locators.append(Locator(os.path.dirname(folder)))
        locators += [Locator(folder, prefix) for prefix in _shared_prefixes(folders)]
    for locate in locators:
        if found := sum(not has_vanished(locate(cell)) for cell in cells):
            return locate, found / len(cells)
    return as_typed, 0.0


def _may_be_path(cell: str) -> bool:
    return len(cell) <= limits.PATH_CHARACTERS and bool(cell.strip('"\0'))


def _shared_prefixes(folders: list[list[str]]) -> Iterator[str]:
    """The leading folders that all relative paths have, short of any path's last folder."""
    first = folders[0]
    for end in range(1, min(*map(len, folders), 9) if first[0] else 0):
        if all(parts[:end] == first[:end] for parts in folders):
            yield "/".join(first[:end]) + "/"


def _listing(folder: str) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else ():
        names.setdefault(folded(name), []).append(name)
    return names
