"""Labels and splits from the names of the folders that images lie in."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace

from likecase.sources.entry import Entry

SPLIT = re.compile(
    r"([a-z]+[ _-])?(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval|holdout)"
    r"([ _-]?(set|data|images|\d+))?",
    re.I,
)


class FolderLabels:
    """Labels each file by its first folder under `top`, other than one such as `train`."""

    def __init__(self, top: str, paths: Iterable[str], *, is_zip: bool = False) -> None:
        self._top = top
        trails = {tuple(self._folders(path)[:3]) for path in paths} - {()}
        firsts = {trail[0] for trail in trails}
        # Unpacking a download often leaves one folder around all the rest.
        has_splits = any(SPLIT.fullmatch(folder) for trail in trails for folder in trail[1:-1])
        has_depth = any(len(trail) > 1 for trail in trails)
        is_wrapped = len(firsts) == 1 and not SPLIT.fullmatch(min(firsts))
        self._skipped = int(is_wrapped and (has_splits or (is_zip and has_depth)))
        # Beside `control`, a folder `test` is a class.
        tops = {trail[self._skipped] for trail in trails if len(trail) > self._skipped}
        splits = set(filter(SPLIT.fullmatch, tops))
        self._splits = splits if len(splits) > 1 or splits == tops else set()

    def labelled(self, entry: Entry, path: str) -> Entry:
        """The entry of the file at `path`, with its label and, if it has one, its split."""
        folders = self._folders(path)[self._skipped :]
        own_name = os.path.basename(self._top).removesuffix(".zip")
        split = None
        if folders and folders[0] in self._splits:
            split = folders.pop(0)
        elif len(folders) > 1 and SPLIT.fullmatch(folders[1]):
            split = folders[1]
        elif folders and SPLIT.fullmatch(own_name):
            split = own_name
        label = folders[0] if folders else None if split else own_name
        return replace(entry, label=label, columns={"split": split} if split else {})

    def _folders(self, path: str) -> list[str]:
        return path.removeprefix(self._top).lstrip(os.sep).split(os.sep)[:-1]
