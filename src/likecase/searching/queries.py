"""What a user names → a stored case, or a picture and the stored cases that are its patient's."""

import os
from dataclasses import dataclass, replace

from likecase.arrays import FloatArray
from likecase.case import Case
from likecase.errors import LikecaseError, UsageError
from likecase.picture import Item
from likecase.places import entry_of, place_of
from likecase.sources.entry import Entry, canonical, stamp_of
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
    kind: str
    vector: FloatArray | None = None
    """In place of a case or a picture, what the user has computed."""


NO_QUERY = Query(None, None, [], [], None, "nothing")


def find_case(store: Store, case: Named) -> Record:
    """The case with this id, or the only one in this file."""
    name = case.id if isinstance(case, Case) else os.fspath(case)
    records = _named(store, name)
    if not records:
        raise LikecaseError(
            f"{name} is neither the id nor the path of a case in {store.database.folder}."
        )
    if len(records) > 1:
        choices = ", ".join(f"{record.id} ({record.region or 'whole'})" for record in records)
        raise UsageError(f"{name} holds {len(records)} cases. Name one by its id: {choices}.")
    return records[0]


def resolve(store: Store, entry: Entry) -> Query:
    """`entry.image` may also be a case's id."""
    if is_vector(entry.image):
        vectors = read_vectors(entry.image)
        if len(vectors) != 1:
            raise UsageError(f"{entry.name} holds {len(vectors)} vectors, and a query is one.")
        key = store.cases.identities.patient(entry.patient)
        return Query(
            None, None, [], store.cases.of_patient(key) if key else [], key, "vector", vectors[0]
        )
    named = _named(store, name) if (name := entry.path or entry.part) else []
    path = named[0].path if named else entry.path
    sisters = store.cases.with_path(path) if named and path else named
    mark = place_of(entry)[1:3]
    record = next((r for r in sisters if r.place[1:3] == mark), None)
    if len(named) == 1 and mark == ("", None):
        record = named[0]
    by_id = bool(named) and named[0].id == entry.path

    item = None
    if entry.part:  # A subject's values as the query gives them, though it may be stored too.
        item = read_named(entry)
    elif not record or not (by_id or _is_current(record)):
        if named and not path:
            raise UsageError(f"{entry.path} has no image file, so it cannot be marked anew.")
        item = read_named(entry_of(record) if record else replace(entry, image=path or entry.image))

    identities = store.cases.identities
    stated = identities.protected(entry.facts)
    header = identities.protected(item.header) if item else {}
    # A table's patient overrides the header's, which may be one id for a whole export.
    named_by = (stated, *(r.facts for r in ([record] if record else sisters)))
    keys = list(filter(None, map(identities.patient_of, named_by)))
    keys = keys or list(filter(None, [identities.patient_of(header)]))
    relatives = [sister.number for sister in sisters]
    relatives += [number for key in set(keys) for number in store.cases.of_patient(key)]
    itself = [record] if record else [r for r in sisters if len(sisters) == 1 or not r.region]
    return Query(
        record,
        item,
        [r.number for r in itself],
        relatives,
        next(iter(keys), None),
        record.kind if record else entry.kind,
    )


def _named(store: Store, name: str) -> list[Record]:
    if record := store.cases.with_id(name):
        return [record]
    return store.cases.with_path(canonical(name)) or store.cases.with_path(os.path.realpath(name))


def _is_current(record: Record) -> bool:
    try:
        return stamp_of(str(record.path)) == record.stamp
    except OSError:  # What is stored is all that there is.
        return True
