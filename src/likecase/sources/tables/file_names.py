"""Look files up by the ends of their paths, as tables name them."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence

from likecase.sources import formats

IMAGE_ENDINGS = (
    *formats.PICTURE_ENDINGS,
    *formats.VOLUME_ENDINGS,
    *formats.DICOM_ENDINGS,
    *formats.UNSUPPORTED_ENDINGS,
)
ENDING = re.compile(r"\.[a-z][a-z0-9]{1,4}(\.gz)?$", re.I)
NUMBERED_FOLDER = re.compile(r"^[a-z]+[-_]?(?=\d{5,}$)")
"""The letters before a long number, as in `s50414267`, which tables leave out."""
DEEPEST = 12
"""Of a longer path, only this many of the last parts are compared."""
FEW = 100


def has_image_ending(name: str) -> bool:
    return name.lower().endswith(IMAGE_ENDINGS)


def may_be_image(path: str) -> bool:
    """DICOM files often have no ending, or a UID as their name."""
    return has_image_ending(path) or not ENDING.search(path)


def without_ending(name: str) -> str:
    return ENDING.sub("", name) if has_image_ending(name) else name


def folded(name: str) -> str:
    """The name as a file system that ignores letter case would compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def parts_of(path: str) -> list[str]:
    """The folded names in a path from any operating system."""
    parts = folded(path).replace("\\", "/").split("/")
    return [part for part in parts if part not in ("", ".", "..")]


class NameIndex:
    """Paths, by their last parts, with or without the file's ending."""

    def __init__(self, paths: Collection[str], *, are_folders: bool = False) -> None:
        self.paths, self._are_folders = paths, are_folders
        self._tables: dict[tuple[int, bool], dict[int, str | list[str]]] = {}

    def only(self, is_wanted: Callable[[str], bool]) -> "NameIndex":
        return NameIndex(list(filter(is_wanted, self.paths)), are_folders=self._are_folders)

    def find(self, cell: str) -> Sequence[str]:
        """The paths that end as the cell does. Its last `_` may stand for a folder's slash."""
        parts = parts_of(cell)[-DEEPEST:]
        found = self._ending_in(parts)
        if not found and len(parts) == 1 and has_image_ending(cell):
            return self._ending_in(parts[0].rsplit("_", 1))
        return found

    def narrowed(self, cell: str, found: Sequence[str], others: Iterable[str]) -> Sequence[str]:
        """Of several paths for one cell, those in the folders that the row's other cells name."""
        for other in others:
            if len(found) == 1:
                break
            if len(found) > FEW:
                found = self.find(f"{other}/{cell}") or found
            else:
                found = [path for path in found if folded(other) in parts_of(path)[:-1]] or found
        return found

    def _ending_in(self, parts: list[str]) -> Sequence[str]:
        if not parts:
            return ()
        is_short = parts[-1].isdecimal() if self._are_folders else not has_image_ending(parts[-1])
        key = len(parts), is_short
        if key not in self._tables:
            if len(parts) > 1 and not self._ending_in(parts[-1:]):  # Such as a date.
                return ()
            self._tables[key] = self._table(*key)
        found = self._tables[key].get(hash(tuple(parts)), ())
        return (found,) if isinstance(found, str) else found

    def _table(self, depth: int, is_short: bool) -> dict[int, str | list[str]]:
        # Hashes as keys, and a list only for namesakes, keep a million paths small.
        table: dict[int, str | list[str]] = {}
        for path in self.paths:
            parts = folded(path).rsplit("/", depth)[-depth:]
            if is_short:
                parts[-1] = self._shortened(parts[-1])
            key = hash(tuple(parts))
            if (earlier := table.get(key)) is None:
                table[key] = path
            elif isinstance(earlier, str):
                table[key] = [earlier, path]
            else:
                earlier.append(path)
        return table

    def _shortened(self, name: str) -> str:
        return NUMBERED_FOLDER.sub("", name) if self._are_folders else without_ending(name)
