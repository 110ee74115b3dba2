"""Decide, now that its pixels and UIDs are known, which held case an entry is."""

from enum import Enum, auto
from typing import NamedTuple

from likecase.cases.annotation import Annotation, Shape
from likecase.cases.case import Kind
from likecase.cases.fingerprint import is_edited_copy
from likecase.cases.record import Record, instance_of
from likecase.indexing.ledger import Ledger
from likecase.indexing.task import Task
from likecase.indexing.twins import is_second_home
from likecase.sources.places import has_left
from likecase.store.patients import claim_of
from likecase.store.removals import SAME_LESION, Evidence
from likecase.store.store import Store


class Verdict(Enum):
    HELD = auto()
    """It is this case, perhaps moved, edited or marked a little differently."""
    REPLACES = auto()
    """It is another image or lesion, in this case's place."""
    NEW = auto()
    REMOVED = auto()


class Identity(NamedTuple):
    verdict: Verdict
    record: Record | None = None


class Identifier:
    def __init__(self, store: Store, ledger: Ledger, *, restore: bool) -> None:
        self._store, self._cases, self._ledger = store, store.cases, ledger
        self._restore = restore

    def __call__(self, task: Task, case: Evidence) -> Identity:
        if record := self._with_same_content(case):
            return Identity(Verdict.HELD, record)
        earlier = self._cases.with_number(task.predecessor) if task.predecessor else None
        if earlier and not self._ledger.is_unaccounted_for(earlier.number):
            earlier = None
        overlap = self._overlap(earlier, case) if earlier else 0
        if overlap:
            # A row may be nearer to a lesion that was removed than to the one that is held.
            if not self._overlaps_removal(case, overlap):
                return Identity(Verdict.HELD, earlier)
        elif record := self._edited_and_moved(case):
            return Identity(Verdict.HELD, record)
        if self._is_removed(case):
            return Identity(Verdict.REMOVED)
        return Identity(Verdict.REPLACES, earlier) if earlier else Identity(Verdict.NEW)

    def _with_same_content(self, case: Evidence) -> Record | None:
        """One that was only saved anew, there or elsewhere, or that another source also has."""
        listing, place = case.listing, case.listing.place
        held = self._cases.with_content(case.content)
        held = [r for r in held if r.instance == instance_of(case.header) or r.listing_at(place)]
        for record in held:
            if (own := record.listing_at(place)) and (place.path or own.digest == listing.digest):
                return record
        for record in filter(self._has_left, held):
            return record
        alike = (r for r in held if str(r.annotation) == str(place.annotation) and place.path)
        return next((record for record in alike if is_second_home(record, listing)), None)

    def _edited_and_moved(self, case: Evidence) -> Record | None:
        """One whose DICOM UID it has, and which is no longer where it was."""
        uid, place = instance_of(case.header), case.listing.place
        for record in self._cases.with_instance(uid) if uid else ():
            # Some anonymisers give all images one UID, so it must look the same too.
            is_same = record.place[1:] == place[1:] and self._looks_like(record, case)
            if is_same and self._has_left(record):
                return record
        return None

    def _overlap(self, record: Record, case: Evidence) -> float:
        """How far it is the same lesion as the record's: 0 if it is in another image."""
        is_same_image = (
            record.pixels == case.pixels
            or record.listings[0].image_digest == case.listing.image_digest
            or self._looks_like(record, case)
            or self._has_same_uid(record, case)
        )
        if not is_same_image:
            return 0.0
        if record.annotation and record.annotation.mask and record.geometry.centre and case.extent:
            lesion = record.place._replace(
                annotation=Annotation(Shape.VOXEL, record.geometry.centre)
            )
            return lesion.overlap(case.extent)
        return record.place.overlap(case.listing.place)

    def _has_same_uid(self, record: Record, case: Evidence) -> bool:
        """Whether they share a UID that no other image has."""
        if not record.instance or record.instance != instance_of(case.header):
            return False
        if record.kind is Kind.VOLUME:
            return record.place.part == case.listing.place.part
        return all(one.path == record.path for one in self._cases.with_instance(record.instance))

    def _looks_like(self, record: Record, case: Evidence) -> bool:
        assert case.fingerprint is not None
        return is_edited_copy(self._store.fingerprints([record.number])[0], case.fingerprint)

    def _has_left(self, record: Record) -> bool:
        return self._ledger.is_unaccounted_for(record.number) and any(
            has_left(self._cases, record, listing) for listing in record.listings
        )

    def _overlaps_removal(self, case: Evidence, overlap: float) -> bool:
        if self._restore or not case.listing.place.annotation:
            return False
        return bool(self._store.removals.of_lesion(case, max(overlap, SAME_LESION)))

    def _is_removed(self, case: Evidence) -> bool:
        """Under `restore`, this forgets the removal."""
        removals = self._store.removals
        if not removals:
            return False
        claim = claim_of(self._cases.identities, case.listing.facts, case.header)
        if self._restore:
            removals.forget(case, claim)
            return False
        return bool(
            removals.of_case(case)
            or removals.of_patient(claim)
            or removals.in_format2(case.listing)
        )
