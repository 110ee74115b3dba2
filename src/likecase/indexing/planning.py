"""Decide, from stamps and bytes alone, which held case each entry is and whether to read it.

An entry that may be an edit of a held case waits until all others have been planned, since that
case may yet turn up under another name.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import tee

from likecase.arrays import Array
from likecase.cases.case import Kind
from likecase.cases.facts import Facts
from likecase.cases.place import Listing
from likecase.cases.record import Record
from likecase.cases.subject import Subject
from likecase.errors import UnreadableError
from likecase.features.regional import Regional
from likecase.indexing.ledger import Ledger
from likecase.indexing.predecessors import Predecessors
from likecase.indexing.reading import Cluster, Hashed, checked_digest
from likecase.indexing.summary import Summary
from likecase.indexing.task import Task
from likecase.indexing.twins import Twins
from likecase.sources.brains.subjects import Measured
from likecase.sources.entry import Entry, Failed, is_url
from likecase.sources.failures import explained
from likecase.sources.places import entry_of, has_left, is_overwritten
from likecase.sources.reading import read
from likecase.sources.source import Source
from likecase.store.removals import Evidence
from likecase.store.store import Store

OVERWRITTEN = "it has changed since it was indexed; index its source again"


class Planner:
    def __init__(
        self,
        store: Store,
        features: Mapping[Kind, frozenset[str]],
        ledger: Ledger,
        summary: Summary,
        *,
        restore: bool,
        cluster: Cluster | None,
    ) -> None:
        """`features` has the keys of the features that each kind of case must have."""
        self._store, self._cases, self._features = store, store.cases, features
        self._ledger, self._summary, self._cluster = ledger, summary, cluster
        self._identities = store.cases.identities
        self._has_removals = bool(store.removals) and not restore
        self._was_empty = not len(store.cases)
        self._twins = Twins(store.cases, ledger)
        self._predecessors = Predecessors(store.cases, ledger)
        self._met: set[int] = set()
        self._waiting: list[Task] = []

    def tasks(self, sources: Sequence[Source], given: Mapping[str, Array]) -> Iterator[Task | None]:
        """One item an entry: None where there is nothing to do. `given` has a row for each."""
        # A table's word on a case comes after that of a folder which also holds it.
        ordered = sorted(sources, key=lambda source: not source.is_folder)
        entries = ((source, *one) for source in ordered for one in self._with_hashes(source))
        for row, (source, entry, known) in enumerate(entries):
            waiting, own = len(self._waiting), {key: rows[row] for key, rows in given.items()}
            task = self._planned(entry, source, own, known)
            if len(self._waiting) == waiting:
                yield task
        for task in self._predecessors.assigned(self._waiting):
            yield task if task.predecessor or not self._is_barred(task) else None

    def catching_up(self, records: Iterable[Record]) -> Iterator[Task | None]:
        """Tasks for held cases that lack features, as when a method is added."""
        for record in records:
            if not record.path:
                yield None
            elif is_overwritten(self._cases, record):
                self._summary.failed(record.path, UnreadableError(OVERWRITTEN))
                yield None
            else:
                entry, listing = entry_of(self._cases, record), record.listings[0]
                task = Task(entry, listing, is_silent=True, is_catching_up=True)
                yield self._for_held(task, record)

    def _with_hashes(self, source: Source) -> Iterator[tuple[Entry, Hashed | None]]:
        """A cluster hashes the files at new places, some way ahead of the planning."""
        if not self._cluster or is_url(source.origin):
            return ((entry, None) for entry in source)
        entries, ahead = tee(source)
        new = (entry if self._is_new_file(entry) else None for entry in ahead)
        return zip(entries, self._cluster.hashes(new), strict=True)

    def _is_new_file(self, entry: Entry) -> bool:
        if isinstance(entry.image, Failed) or entry.kind is Kind.SUBJECT:
            return False
        return self._was_empty or not self._cases.has_place(entry.place)

    def _planned(
        self, entry: Entry, source: Source, given: Mapping[str, Array], known: Hashed | None
    ) -> Task | None:
        if isinstance(entry.image, Failed):  # Raised, it would keep downloads in its traceback.
            return self._failed(entry, entry.image.error)
        facts = Facts.from_cells(self._identities.protected(entry.facts))
        is_silent = not (source.is_table or facts.to_cells())
        listing = Listing(source.origin, entry.place, facts=facts)
        task = Task(entry, listing, is_silent=is_silent, given=given)
        try:
            with explained():
                if entry.kind is Kind.SUBJECT:
                    return self._for_subject(task)
                return self._for_file(task, known) if entry.path else self._for_memory(task)
        except UnreadableError as error:
            return self._failed(entry, error)

    def _for_file(self, task: Task, known: Hashed | None) -> Task | None:
        entry, place = task.entry, task.listing.place
        if not self._ledger.note(task.listing.source, place):
            return None
        is_repeat = self._has_met(place)
        listing = replace(task.listing, stamp=entry.stamp())
        if not (self._was_empty or task.given) and self._is_unchanged(listing):
            self._summary.unchanged += not is_repeat
            return None

        occupants = [] if self._was_empty else self._cases.at(place)
        if known and known.stamp == listing.stamp:
            listing = replace(listing, digest=known.digest)
        else:
            listing = replace(listing, digest=_digest(entry, listing, occupants))
        task = replace(task, listing=listing, is_repeat=is_repeat)
        for record in occupants:
            if _has_digest(record, listing):
                return self._for_held(task, record)
        if self._has_removals and self._store.removals.has_row(listing):
            self._ledger.displaced |= {record.number: place for record in occupants}
            return self._skipped(task)
        if not self._was_empty and (twin := self._twins.claim(listing)):
            self._ledger.displaced |= {record.number: place for record in occupants}
            return self._for_held(task, twin)

        task = self._to_read(task)
        may_be_an_edit = occupants or (not self._was_empty and self._predecessors.may_have(task))
        if may_be_an_edit and task.is_silent and is_url(place.path):
            # A PACS renames nothing, and a series that waited would keep its download on disk.
            [task] = self._predecessors.assigned([task])
        elif may_be_an_edit or (is_repeat and self._waiting):
            self._waiting.append(task)
            return None
        if is_repeat:  # The first source's task reads it, and is committed first.
            return replace(task, read=False)
        return task if task.predecessor or not self._is_barred(task) else None

    def _is_unchanged(self, listing: Listing) -> bool:
        if not (found := self._cases.unchanged(listing)):
            return False
        number, position = found
        self._ledger.found.add(number)
        # A case is read from its first place, so another must take over when that has gone.
        record = self._cases.with_number(number) if position else None
        return not (record and has_left(self._cases, record, record.listings[0]))

    def _for_subject(self, task: Task) -> Task | None:
        entry, place = task.entry, task.listing.place
        self._ledger.note(task.listing.source, place)
        record = self._cases.with_id(place.part)
        if record and record.place != place:
            raise UnreadableError("another case has its name as its id")
        if record and isinstance(entry.image, Measured):
            # Tables come a hemisphere or a measure at a time, so a later one adds to the earlier.
            stored = Subject.unpack(self._store.descriptors(Regional.key, [record.number])[0])
            entry = replace(entry, image=Measured(place.part, stored.updated(entry.image.subject)))
        listing = replace(task.listing, stamp=entry.stamp())
        listing = replace(listing, digest=_digest(entry, listing, [record] if record else []))
        task = replace(task, entry=entry, listing=listing)
        if not record:
            return None if self._is_barred(task) else self._to_read(task)
        task = self._for_held(task, record)
        return task if record.listings[0].digest == listing.digest else self._to_read(task)

    def _for_memory(self, task: Task) -> Task | None:
        item = read(task.entry, as_case=True)
        digest = hashlib.sha256(item.content() + item.header.get("sop_uid", "").encode()).digest()
        task = replace(task, listing=replace(task.listing, digest=digest[:16]))
        if self._has_met((task.listing.place, digest)):
            return None
        if held := self._cases.twins_of(task.listing):
            return self._for_held(task, held[0])
        return None if self._is_barred(task) else self._to_read(task)

    def _for_held(self, task: Task, record: Record) -> Task:
        self._ledger.found.add(record.number)
        missing = self._features[record.kind] - self._store.features_of(record.number)
        read = bool(missing) or not record.pixels or record.kind is not task.entry.kind
        return replace(task, number=record.number, features=missing, read=read)

    def _to_read(self, task: Task) -> Task:
        return replace(task, read=True, features=self._features[task.entry.kind])

    def _has_met(self, identity: object) -> bool:
        count = len(self._met)
        self._met.add(hash(identity))
        return len(self._met) == count

    def _is_barred(self, task: Task) -> bool:
        """Spares reading a new entry whose bytes already show that it was removed."""
        removals = self._store.removals
        if not self._has_removals or not removals.of_case(Evidence(task.listing)):
            return False
        self._skipped(task)
        return True

    def _skipped(self, task: Task) -> Task | None:
        self._summary.skipped["removed case"] += not task.is_repeat
        return None

    def _failed(self, entry: Entry, error: UnreadableError) -> Task | None:
        self._summary.failed(entry.name, error)
        self._ledger.unreadable_paths.add(entry.name)
        return None


def _digest(entry: Entry, listing: Listing, held: Sequence[Record]) -> bytes:
    """That of the files, which are not read if a held case has their stamp."""
    for record in held if listing.stamp else ():
        for known in record.listings:
            if (known.place, known.stamp) == (listing.place, listing.stamp):
                return known.digest
    return checked_digest(entry)


def _has_digest(record: Record, listing: Listing) -> bool:
    return any(
        (one.place, one.digest) == (listing.place, listing.digest) for one in record.listings
    )
