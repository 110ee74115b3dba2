"""What a user searches for → a stored case, or a new one and the stored cases that are its kin."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from likecase.arrays import FloatArray
from likecase.cases.case import Kind
from likecase.cases.facts import Facts
from likecase.cases.fingerprint import is_edited_copy
from likecase.cases.picture import Item
from likecase.cases.place import Listing
from likecase.cases.record import Record
from likecase.cases.scan import Scan
from likecase.errors import UnreadableError, UsageError
from likecase.progress import notify
from likecase.searching.lesions.proposal import Proposal
from likecase.searching.naming import cases_named, last_seen_at
from likecase.sources.cache import SourceCache
from likecase.sources.entry import Entry, Failed, canonical, is_url
from likecase.sources.expanding import Expander
from likecase.sources.places import entry_of
from likecase.sources.reading import read_named
from likecase.sources.vectors import is_vector, read_vectors
from likecase.store.patients import claim_of
from likecase.store.store import Store


@dataclass(frozen=True)
class Query:
    """Stored cases are given by their numbers."""

    record: Record | None
    """The stored case that it is, or that it is a byte copy of."""
    item: Item | None
    """None if what is stored of the case still holds."""
    itself: list[int]
    """Cases that are never its hits."""
    relatives: list[int]
    """Cases of the same patient, and other lesions in its image."""
    patient: str | None
    """That patient's key, or for a patient who is not held the hash of their id."""
    kind: Kind
    vector: FloatArray | None = None
    """In place of a case or a picture, what the user has computed."""
    copies: list[int] = field(default_factory=list)
    """Cases with its very pixels in another file. They may be shown, but must teach it nothing."""
    proposal: Proposal | None = None
    """If it came unmarked, the region that likecase has marked in `item`."""
    is_compared_whole: bool = False
    """Whether it is compared with the whole pictures of cases that are lesions."""


NO_QUERY = Query(None, None, [], [], None, Kind.VECTOR)


def expanded(store: Store, entry: Entry) -> list[Entry]:
    """The queries that one entry stands for. A stored case that is unchanged comes as its id."""
    found = _expanded(store, entry)
    sound = [one for one in found if not isinstance(one.image, Failed)]
    for one in found if sound else ():
        if isinstance(one.image, Failed):
            notify(f"Could not read {one.name}: {one.image.error}.")
    return sound or found[:1]


def named_entries(store: Store, given: Entry) -> list[tuple[str, Entry]]:
    """What `expanded` gives, each with its name. A lone one keeps the name that the user gave."""
    entries = expanded(store, given)
    return [(given.name if len(entries) == 1 else entry.name, entry) for entry in entries]


def resolve(store: Store, entry: Entry) -> Query:
    """Read a query, if need be, and find its kin. `entry` is one of those that `expanded` gives."""
    facts = Facts.from_cells(store.cases.identities.protected(entry.facts))
    if is_vector(entry.image):
        vectors = read_vectors(entry.image)
        if len(vectors) != 1:
            raise UsageError(f"{entry.name} holds {len(vectors)} vectors, and a query is one.")
        patients = _patients(store, facts, [], {})
        relatives = _cases_of(store, patients)
        return Query(None, None, [], relatives, _first(patients), Kind.VECTOR, vectors[0])

    record, item, sisters = _identified(store, entry)
    twins = store.cases.with_pixels(item.pixels()) if item else []
    copies = sorted({twin.number for twin in twins} - {sister.number for sister in sisters})
    patients = _patients(store, facts, [record] if record else sisters, item.header if item else {})
    relatives = [sister.number for sister in sisters] + _cases_of(store, patients)
    place = record.place if record else entry.place
    if place.is_in_4d_file:
        relatives += [one.number for one in store.cases.with_path(str(place.path))]
    of_twins = _cases_of(store, [twin.patient_key for twin in twins if twin.patient_key])
    relatives += sorted(set(of_twins).difference(copies))
    # A picture that is marked anew is still the one case that was in it, or its whole.
    pictures = [sister for sister in sisters if sister.kind is Kind.PICTURE]
    itself = [record] if record else [r for r in pictures if len(sisters) == 1 or not r.annotation]
    return Query(
        record,
        item,
        [one.number for one in itself],
        relatives,
        _first(patients),
        record.kind if record else entry.kind,
        copies=copies,
    )


def _expanded(store: Store, entry: Entry) -> list[Entry]:
    if entry.is_composite or is_vector(entry.image):
        return [entry]
    if not entry.path:
        return Expander(SourceCache())(entry)
    named = cases_named(store, entry.path) or last_seen_at(store, entry.path)
    expand = Expander(SourceCache(store.notes))
    if len(named) != 1:
        return expand(replace(entry, image=canonical(entry.path)))
    [record] = named
    is_id = record.id == entry.path
    if not entry.annotation and entry.slice is None:
        if is_id or _is_current(store, record):
            return [replace(entry, image=record.id)]
        if record.annotation:
            marked = replace(entry, annotation=record.annotation, slice=record.place.slice)
            if os.path.isfile(entry.path):
                return expand(replace(marked, image=canonical(entry.path)))
            return [replace(marked, image=entry_of(store.cases, record).image)]
    if not record.path:
        raise UsageError(f"{entry.path} has no image file, so it cannot be marked anew.")
    if not is_id:
        return expand(replace(entry, image=canonical(entry.path)))
    slice = record.place.slice if entry.slice is None else entry.slice
    return expand(replace(entry, image=entry_of(store.cases, record).image, slice=slice))


def _identified(store: Store, entry: Entry) -> tuple[Record | None, Item | None, list[Record]]:
    """The stored case that it is, its pixels unless that case is current, and its image's cases."""
    cases = store.cases
    if record := cases.with_id(entry.path or entry.part):
        item = None if entry.path else read_query(store, entry)
        return record, item, _in_image(store, record)
    if not entry.path:
        return None, read_query(store, entry), []

    here = [one for one in cases.with_path(entry.path) if one.place.part == entry.part]
    for record in here:
        if (listing := record.listing_at(entry.place)) and _has_stamp(entry, listing.stamp):
            return record, None, here
    with suppress(OSError, UnreadableError):  # Reading it names the cause.
        listing = Listing(None, entry.place, digest=entry.digest())
        if same_bytes := cases.in_file(listing.image_digest):
            # Of several copies, the one at this path is the query itself.
            twins = sorted(cases.twins_of(listing), key=lambda twin: twin not in here)
            sisters = [one for one in same_bytes if one in here] or same_bytes
            return (twins[0], None, sisters) if twins else (None, read_query(store, entry), sisters)

    # It has changed since it was indexed. A series, or a picture that looks the same, is edited.
    item = read_query(store, entry)
    record = next((one for one in here if one.listing_at(entry.place)), None)
    if record and not entry.part and not _looks_like(store, record, item):
        return None, item, []
    return record, item, here


def _in_image(store: Store, record: Record) -> list[Record]:
    """The cases of a record's picture or series, itself included."""
    same_path = store.cases.with_path(record.path) if record.path else []
    return [one for one in same_path if one.place.part == record.place.part]


def read_query(store: Store, entry: Entry) -> Item:
    """The query's pixels, with its mark."""
    item = read_named(entry)
    is_lesion_on_a_slice = isinstance(item, Scan) and item.displayed and item.volume.lesion
    if is_lesion_on_a_slice and store.cases.mostly_solid_lesions():
        assert isinstance(item, Scan)
        return Scan(item.volume)  # Seen as the collection's lesions were.
    return item


def _looks_like(store: Store, record: Record, item: Item) -> bool:
    return is_edited_copy(store.fingerprints([record.number])[0], item.fingerprint())


def _patients(
    store: Store, facts: Facts, held: Sequence[Record], header: dict[str, str]
) -> list[str]:
    """The keys of all whom the query may be of: by its row, its cases, or else its header."""
    identities = store.cases.identities
    keys = [record.patient_key for record in held if record.patient_key]
    # A table's patient overrides the header's, which may be one id for a whole export.
    claim = claim_of(identities, facts, {} if keys else identities.protected(header))
    if not claim:
        return keys
    fitting = store.patients.fitting(claim)
    if keys and set(keys) & set(fitting):
        return keys
    if not (fitting or keys or facts.patient or facts.patient_id):
        # A table may have given the patient with this header's id another name.
        renamed = store.patients.with_header_id(claim.id, renamed=True)
        fitting = renamed if len(renamed) == 1 else []
    return [*fitting, *keys] or [identities.hashed("patient", f"{claim.id} {claim.traits}")]


def _cases_of(store: Store, patients: Sequence[str]) -> list[int]:
    return [number for key in set(patients) for number in store.patients.cases_of(key)]


def _first(patients: Sequence[str]) -> str | None:
    return patients[0] if patients else None


def _is_current(store: Store, record: Record) -> bool:
    """A folder may have gained slices or series, which only listing it again shows."""
    path = str(record.path)
    if is_url(path) or (os.path.isdir(path) and not record.annotation):
        return False
    return _has_stamp(entry_of(store.cases, record), record.listings[0].stamp)


def _has_stamp(entry: Entry, stamp: str) -> bool:
    try:
        return entry.stamp() == stamp
    except (OSError, UnreadableError):  # What is stored is all that there is.
        return True
