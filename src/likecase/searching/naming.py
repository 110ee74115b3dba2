"""What a user calls a case or a patient → the stored one, or an error that lists the choices."""

import os
from contextlib import suppress
from dataclasses import replace

from likecase.cases.case import Case
from likecase.cases.place import Listing
from likecase.cases.record import Record
from likecase.errors import LikecaseError, UnreadableError, UsageError
from likecase.sources.cache import SourceCache
from likecase.sources.entry import Entry, canonical
from likecase.sources.places import entry_of, has_left
from likecase.store.store import Store

Named = str | os.PathLike[str] | Case
"""A case: itself, its id, or an indexed path that holds no other."""


def find_case(store: Store, case: Named) -> Record:
    """The case with this id, or the only one in the file at this path."""
    name = case.id if isinstance(case, Case) else os.fspath(case)
    records, shown = cases_named(store, name), Entry(name).name
    if not records and last_seen_at(store, name):
        raise LikecaseError(
            f"{shown} has changed since it was indexed. Index it again, or name the case by its id."
        )
    if not records:
        raise LikecaseError(
            f"{shown} is neither the id nor the path of a case in {store.database.folder}."
        )
    if len(records) > 1:
        choices = ", ".join(f"{one.id} ({one.annotation or 'whole'})" for one in records[:20])
        raise UsageError(f"{shown} holds {len(records)} cases. Name one by its id: {choices}.")
    return records[0]


def cases_named(store: Store, name: str) -> list[Record]:
    """By id, or by what the file at this path holds now, even if it was renamed since."""
    if record := store.cases.with_id(name):
        return [record]
    here = [record for record in last_seen_at(store, name) if not _is_replaced(store, record, name)]
    return here or _moved_to(store, name)


def last_seen_at(store: Store, path: str) -> list[Record]:
    return store.cases.with_path(canonical(path)) or store.cases.with_path(os.path.realpath(path))


def find_patient(store: Store, id: str, issuer: str | None = None) -> str | None:
    """The key of the one patient who has this id, in a table or in a header. None if no one has."""
    patients = store.patients
    keys = patients.named(id, issuer)
    if issuer is None and keys != [id.strip().casefold()]:
        keys += patients.with_header_id(store.cases.identities.patient(id))
    keys = list(dict.fromkeys(keys))
    if len(keys) > 1:
        raise UsageError(
            f"That id fits {len(keys)} patients. Name one of them by its key:\n"
            + store.cases.describe_patients(keys)
        )
    return keys[0] if keys else None


def _is_replaced(store: Store, record: Record, path: str) -> bool:
    """Whether the path is a file that now holds another image's bytes."""
    if not os.path.isfile(path):
        return False
    here = [one for one in record.listings if one.place.path == canonical(path)]
    changed = [one for one in here if has_left(store.cases, record, one)]
    # A mask may change without its image.
    return bool(changed) and not any(_has_image(store, record, one) for one in changed)


def _has_image(store: Store, record: Record, listing: Listing) -> bool:
    with suppress(OSError, UnreadableError):
        whole = replace(entry_of(store.cases, record, listing), annotation=None)
        return whole.digest() == listing.image_digest
    return True


def _moved_to(store: Store, path: str) -> list[Record]:
    """The cases that have left their places, and whose bytes this file has."""
    from likecase.sources.expanding import Expander

    with suppress(OSError, LikecaseError):
        for entry in (
            Expander(SourceCache())(Entry(canonical(path)))[:1] if os.path.isfile(path) else ()
        ):
            held = store.cases.in_file(entry.digest())
            return [one for one in held if has_left(store.cases, one, one.listings[0])]
    return []
