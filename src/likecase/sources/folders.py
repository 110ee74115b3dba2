"""A folder tree as a source."""

import os
from collections.abc import Iterator

from likecase.sources.entry import Entry


class Folder:
    """Every file under a folder, but for hidden ones and those of the collection itself."""

    kind = "picture"

    def __init__(self, path: str | os.PathLike[str], *, labelled: bool, without: str) -> None:
        self.origin = os.path.realpath(path)
        self._labelled, self._without = labelled, os.path.realpath(without)
        self._length = sum(1 for _ in self)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Entry]:
        visited = {self._without}
        pending: list[tuple[str, str | None]] = [(self.origin, None)]
        while pending:
            folder, branch = pending.pop()
            if folder in visited:
                continue
            visited.add(folder)
            label = (branch or os.path.basename(self.origin)) if self._labelled else None
            try:
                with os.scandir(folder) as items:
                    names = sorted((item.name, item.is_dir()) for item in items)
            except OSError:
                yield Entry(folder)  # Reading it will name the cause.
                continue
            for name, is_folder in names:
                if name.startswith(".") or name == "__MACOSX":
                    continue
                path = os.path.join(folder, name)
                if is_folder:
                    pending.append((os.path.realpath(path), branch or name))
                else:
                    yield Entry(path, label=label)
