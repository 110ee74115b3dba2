"""Find the cases whose sources have vanished."""

import os
from collections import Counter
from collections.abc import Sequence

from likecase.places import entry_of, is_gone
from likecase.progress import counted, notify
from likecase.sources.brains.subjects import Subjects
from likecase.sources.entry import has_vanished
from likecase.sources.folders import Files
from likecase.sources.formats import is_picture
from likecase.sources.gathering import Source
from likecase.sources.tables.manifests import Manifest
from likecase.store.record import Record
from likecase.store.store import Store


def vanished(store: Store, sources: Sequence[Source], in_manifests: set[int]) -> list[Record]:
    """Cases of these sources, or of any if none is given, whose file or manifest row is gone."""
    origins = {source.origin for source in sources} - {None}
    manifests = {s.origin for s in sources if isinstance(s, Manifest | Subjects)} - {None}
    walked = {s.origin: s for s in sources if isinstance(s, Files) and s.origin}
    folders = tuple(os.path.join(origin, "") for origin in walked)

    def is_unlisted(record: Record) -> bool:
        if folder := walked.get(str(record.origin)):
            return not is_picture(str(record.path)) and folder.has_regrouped(
                entry_of(store, record)
            )
        return record.origin in manifests and hash(record.place) not in in_manifests

    gone: list[Record] = []
    present = set()
    for record in store.cases:
        if not (record.path or record.origin) or (
            sources
            and record.origin not in origins
            and not os.path.join(str(record.path), "").startswith(folders)
        ):
            continue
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
