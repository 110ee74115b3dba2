"""What a user names → a stored case, or a new one and the stored cases that are its patient's."""

import os
from dataclasses import dataclass, replace

from likecase.arrays import FloatArray
from likecase.cases.case import Case, Kind
from likecase.cases.picture import Item
from likecase.cases.scan import Scan
from likecase.errors import LikecaseError, UnreadableError, UsageError
from likecase.progress import notify
from likecase.sources.cache import SourceCache
from likecase.sources.entry import Entry, Failed, canonical, is_url
from likecase.sources.expanding import Expander
from likecase.sources.places import entry_of, place_of
from likecase.sources.reading import read_named
from likecase.sources.vectors import is_vector, read_vectors
from likecase.store.record import Record
from likecase.store.store import Store

Named = str | os.PathLike[str] | Case
"""A case: itself, its id, or an indexed path that holds no other."""


@dataclass(frozen=True)
class Query:
    record: Record | None
    """The stored case that it is."""
    item: Item | None
    """None if what is stored of the case still holds."""
    itself: list[int]
    """Cases that are never its hits."""
    relatives: list[int]
    """Cases of the same patient."""
    patient: str | None
    """That patient's key."""
    kind: Kind
    vector: FloatArray | None = None
    """In place of a case or a picture, what the user has computed."""


NO_QUERY = Query(None, None, [], [], None, Kind.VECTOR)


def find_case(store: Store, case: Named) -> Record:
    """The case with this id, or the only one at this path."""
    name = case.id if isinstance(case, Case) else os.fspath(case)
    records, name = _named(store, name), Entry(name).name
    if not records:
        raise LikecaseError(
            f"{name} is neither the id nor the path of a case in {store.database.folder}."
        )
    if len(records) > 1:
        choices = ", ".join(f"{record.id} ({record.region or 'whole'})" for record in records[:20])
        raise UsageError(f"{name} holds {len(records)} cases. Name one by its id: {choices}.")
    return records[0]


def expanded(store: Store, entry: Entry) -> list[Entry]:
    """The queries that one entry stands for. A stored case that is unchanged comes as its id."""
    found = _expanded(store, entry)
    sound = [one for one in found if not isinstance(one.image, Failed)]
    for one in found if sound else ():
        if isinstance(one.image, Failed):
            notify(f"Could not read {one.name}: {one.image.error}.")
    return sound or found[:1]


def _expanded(store: Store, entry: Entry) -> list[Entry]:
    if entry.is_composite or not entry.path or is_vector(entry.image):
        return [entry] if entry.path or is_vector(entry.image) else Expander(SourceCache())(entry)
    named, expand = _named(store, entry.path), Expander(SourceCache(store.notes))
    if len(named) != 1:
        return expand(replace(entry, image=str(named[0].path) if named else canonical(entry.path)))
    [record] = named
    is_id = record.id == entry.path
    if not (entry.annotation or entry.slice is not None):
        if is_id or _is_current(store, record):
            return [replace(entry, image=record.id)]
        if record.region:
            return [replace(entry_of(store, record), patient=entry.patient, columns=entry.facts)]
    if not record.path:
        raise UsageError(f"{entry.path} has no image file, so it cannot be marked anew.")
    if not is_id:
        return expand(replace(entry, image=record.path))
    slice = record.slice if entry.slice is None else entry.slice
    return expand(replace(entry, image=entry_of(store, record).image, slice=slice))


def resolve(store: Store, entry: Entry) -> Query:
    """`entry` is one of those that `expanded` gives."""
    identities = store.cases.identities
    if is_vector(entry.image):
        vectors = read_vectors(entry.image)
        if len(vectors) != 1:
            raise UsageError(f"{entry.name} holds {len(vectors)} vectors, and a query is one.")
        key = identities.patient(entry.patient)
        return Query(
            None, None, [], store.cases.of_patient(key) if key else [], key, Kind.VECTOR, vectors[0]
        )

    record = store.cases.with_id(entry.path or entry.part)
    place = record.place if record else place_of(entry)
    sisters = (
        [r for r in store.cases.with_path(place.path) if r.part == place.part] if place.path else []
    )
    is_stored = bool(record and entry.path)
    record = record or next((sister for sister in sisters if sister.place == place), None)
    is_stored = is_stored or bool(record and entry.path and _has_stamp(entry, record.stamp))
    item = None if is_stored else read_named(entry)
    if (
        isinstance(item, Scan)
        and item.displayed
        and item.volume.lesion
        and store.cases.mostly_solid_lesions()
    ):
        item = Scan(item.volume)  # A lesion on a lone slice, seen as the collection's were.

    # A table's patient overrides the header's, which may be one id for a whole export.
    named_by = (
        identities.protected(entry.facts),
        *(r.facts for r in ([record] if record else sisters)),
    )
    keys = list(filter(None, map(identities.patient_of, named_by)))
    if item and not keys:
        keys = list(filter(None, [identities.patient_of(identities.protected(item.header))]))
    relatives = [sister.number for sister in sisters]
    relatives += [number for key in set(keys) for number in store.cases.of_patient(key)]
    itself = (
        [record]
        if record
        else [r for r in sisters if r.kind == Kind.PICTURE and (len(sisters) == 1 or not r.region)]
    )
    kind = record.kind if record else entry.kind
    return Query(record, item, [r.number for r in itself], relatives, next(iter(keys), None), kind)


def _named(store: Store, name: str) -> list[Record]:
    if record := store.cases.with_id(name):
        return [record]
    return store.cases.with_path(canonical(name)) or store.cases.with_path(os.path.realpath(name))


def _is_current(store: Store, record: Record) -> bool:
    """A folder may have gained slices or series, which only listing it again shows."""
    path = str(record.path)
    return not (is_url(path) or (os.path.isdir(path) and not record.region)) and _has_stamp(
        entry_of(store, record), record.stamp
    )


def _has_stamp(entry: Entry, stamp: str) -> bool:
    try:
        return entry.stamp() == stamp
    except (OSError, UnreadableError):  # What is stored is all that there is.
        return True
