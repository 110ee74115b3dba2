"""Take cases out of a collection: for good by `remove`, or until they are offered again."""

from collections.abc import Iterable, Sequence

from likecase.cases.facts import Facts
from likecase.cases.record import Record
from likecase.indexing.prune import Unlisted
from likecase.store.patients import Claim, claim_of
from likecase.store.removals import Evidence
from likecase.store.store import Store


def let_go(store: Store, unlisted: Iterable[Unlisted], *, with_table: bool) -> tuple[int, int]:
    """Drop listings, and the cases that then have none, whose hand labels are set aside.

    Gives how many cases were dropped, and how many of them had work to set aside.
    """
    gone, set_aside = [], 0
    for earlier, remaining in unlisted:
        record = store.cases.with_number(earlier.number)  # It may have been labelled meanwhile.
        if record and remaining:
            record.listings = remaining
            store.cases.save(record)
        elif record:
            set_aside += store.set_aside.put(record, with_table=with_table)
            gone.append(record)
    if gone:
        store.delete(gone)
    return len(gone), set_aside


def remove(store: Store, records: Sequence[Record], *, of_patient: Sequence[Record] = ()) -> None:
    """Delete cases, and leave the marks that keep them out.

    Those of them that are `of_patient` go as a patient's, who is then kept out altogether.
    """
    fingerprints = store.fingerprints([record.number for record in records])
    store.delete(records)
    store.history.forget_empty_topics()
    held_paths = {path for path in {r.path for r in records} if path and store.cases.has_path(path)}
    for record, fingerprint in zip(records, fingerprints, strict=True):
        store.set_aside.drop_case(record)
        for listing in record.listings:
            about = record.content, record.pixels, record.header, record.geometry, fingerprint
            store.removals.add_case(
                Evidence(listing, *about), is_last=record.path not in held_paths
            )
    for claim in _claims(store, of_patient):
        store.removals.add_patient(claim)
        store.set_aside.drop_patient(claim.id)


def _claims(store: Store, records: Sequence[Record]) -> set[Claim]:
    """The ids of a removed patient: the table's, and the header's if no one else has it."""
    identities = store.cases.identities
    claims = {claim_of(identities, record.facts, record.header) for record in records}
    for claim in {claim_of(identities, Facts(), record.header) for record in records}:
        if claim and not store.patients.with_header_id(claim.id):
            claims.add(claim)
    return {claim for claim in claims if claim}
