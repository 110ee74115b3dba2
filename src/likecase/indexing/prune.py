"""Find the cases whose sources have vanished."""

import os
from collections import Counter
from collections.abc import Sequence

import numpy as np

from likecase.arrays import IntArray
from likecase.progress import counted, notify
from likecase.sources.brains.subjects import Subjects
from likecase.sources.entry import has_vanished
from likecase.sources.folders import Files
from likecase.sources.formats import is_picture
from likecase.sources.gathering import Source
from likecase.sources.pacs.cases import Pacs
from likecase.sources.places import entry_of, is_gone
from likecase.sources.tables.manifests import Manifest
from likecase.store.cases import ORIGIN, PATH
from likecase.store.record import Record
from likecase.store.store import Store


def vanished(
    store: Store, sources: Sequence[Source], in_manifests: set[int], *, ask_pacs: bool
) -> list[Record]:
    """Cases of these sources, or of any if none is given, whose file or manifest row is gone."""
    manifests = {s.origin for s in sources if isinstance(s, Manifest | Subjects)} - {None}
    walked = {s.origin: s for s in sources if isinstance(s, Files) and s.origin}
    servers = {s.origin: s for s in sources if isinstance(s, Pacs) and ask_pacs}

    def is_unlisted(record: Record) -> bool:
        if server := servers.get(str(record.origin)):
            return server.has_lost(str(record.path))
        if folder := walked.get(str(record.origin)):
            return not is_picture(str(record.path)) and folder.has_regrouped(
                entry_of(store, record)
            )
        return record.origin in manifests and hash(record.place) not in in_manifests

    gone: list[Record] = []
    present = set()
    for record in store.cases.paged(_of(store, sources, list(walked))) if sources else store.cases:
        exists = not is_gone(store, record)
        if exists:
            present.add(record.origin)
        if not exists or is_unlisted(record):
            gone.append(record)

    def unmounted(record: Record) -> bool:
        if record.origin is None:
            return has_vanished(os.path.dirname(str(record.path)))
        return record.origin not in present

    for origin, count in Counter(record.origin for record in gone if unmounted(record)).items():
        notify(
            f"Kept {counted(count, 'case')} from {origin or 'missing folders'}: none of the files "
            "is there, so a drive may be unmounted. Use `likecase remove` to drop them."
        )
    return [record for record in gone if not unmounted(record)]


def _of(store: Store, sources: Sequence[Source], walked: Sequence[str]) -> IntArray:
    """The cases that these sources have listed, or that lie in the folders among them."""
    folders = tuple(os.path.join(folder, "") for folder in walked)
    with store.database.transaction():
        theirs = store.cases.column(ORIGIN).among(filter(None, (s.origin for s in sources)))
        if folders:
            paths = store.cases.column(PATH)
            theirs |= paths.among(p for p in paths.values[1:] if (p + os.sep).startswith(folders))
    return np.flatnonzero(theirs)
