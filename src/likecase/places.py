"""Between an entry, which says where a case is read, and its record in the store."""

from likecase.sources.entry import Entry
from likecase.store.record import Place, Record


def place_of(entry: Entry) -> Place:
    return Place(entry.path, str(entry.region or ""), entry.slice, entry.part)


def entry_of(record: Record) -> Entry:
    numbers = record.region.split(",")
    return Entry(
        str(record.path),
        box=numbers if len(numbers) == 4 else None,
        point=numbers if len(numbers) == 2 else None,
        slice=record.slice,
    )
