"""Find the cases whose sources have vanished."""

import os
from collections import Counter
from collections.abc import Sequence

from likecase.progress import counted, notify
from likecase.sources.brains.subjects import Subjects
from likecase.sources.folders import Folder
from likecase.sources.gathering import Source
from likecase.sources.tables.manifests import Manifest
from likecase.store.record import Record
from likecase.store.store import Store


def vanished(store: Store, sources: Sequence[Source], in_manifests: set[int]) -> list[Record]:
    """Cases of these sources, or of any if none is given, whose file or manifest row is gone."""
    origins = {source.origin for source in sources} - {None}
    manifests = {s.origin for s in sources if isinstance(s, Manifest | Subjects)} - {None}
    folders = tuple(os.path.join(s.origin, "") for s in sources if isinstance(s, Folder))
    gone: list[Record] = []
    present = set()
    for record in store.cases:
        if not (record.path or record.origin) or (
            sources and record.origin not in origins and not str(record.path).startswith(folders)
        ):
            continue
        exists = not record.path or _exists(record.path)
        if exists:
            present.add(record.origin)
        if not exists or (record.origin in manifests and hash(record.place) not in in_manifests):
            gone.append(record)

    def unmounted(record: Record) -> bool:
        if record.origin is None:
            return not _exists(os.path.dirname(str(record.path)))
        return record.origin not in present

    for origin, count in Counter(record.origin for record in gone if unmounted(record)).items():
        notify(
            f"Kept {counted(count, 'case')} from {origin or 'missing folders'}: none of the files "
            "is there, so a drive may be unmounted. Use `likecase remove` to drop them."
        )
    return [record for record in gone if not unmounted(record)]


def _exists(path: str) -> bool:
    try:
        os.lstat(path)
    except OSError as error:  # A file that we may not look at has not vanished.
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True
