"""Commit what has been read, as whole cases."""

import base64
import hashlib
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from likecase.cases.case import Case, Kind
from likecase.cases.picture import is_burned_in
from likecase.cases.place import Listing
from likecase.cases.record import Record
from likecase.errors import UnreadableError
from likecase.indexing.identifying import Identifier, Verdict
from likecase.indexing.ledger import Ledger
from likecase.indexing.reading import Done, Reading
from likecase.indexing.summary import Summary
from likecase.indexing.task import Task
from likecase.progress import progress
from likecase.sources.cache import SourceCache
from likecase.sources.places import has_left
from likecase.store.history import Step
from likecase.store.removals import Evidence
from likecase.store.store import Store

# The most work that an interruption loses, and that waits in memory.
COMMIT_SECONDS = 2
COMMIT_CASES = 1024


class Committer:
    def __init__(
        self,
        store: Store,
        cache: SourceCache,
        ledger: Ledger,
        summary: Summary,
        step: Step,
        *,
        restore: bool,
    ) -> None:
        """`step` takes the changes of labels, so that they can be undone."""
        self._store, self._cases, self._cache = store, store.cases, cache
        self._ledger, self._summary, self._step = ledger, summary, step
        self._identify = Identifier(store, ledger, restore=restore)

    def commit(self, results: Iterable[Done], total: int) -> Iterator[None]:
        """Store results in batches, and pause after each batch but the last."""
        batch: list[Done] = []
        due = time.monotonic() + COMMIT_SECONDS
        with progress("Reading", total) as advance:
            try:
                for done in results:
                    batch.append(done)
                    advance(1)
                    if len(batch) >= COMMIT_CASES or time.monotonic() > due:
                        ready, batch = batch, []
                        self._commit_batch(ready)
                        yield
                        due = time.monotonic() + COMMIT_SECONDS
            finally:
                self._commit_batch(batch)

    def _commit_batch(self, batch: list[Done]) -> None:
        if ready := [(task, result) for task, result in batch if task]:
            with self._store.changing_cases():
                for task, result in ready:
                    if isinstance(result, UnreadableError):
                        self._summary.failed(task.entry.name, result)
                        self._ledger.unreadable_paths.add(task.entry.name)
                    else:
                        self._save(task, result)
        self._cache.keep_caseless()

    def _save(self, task: Task, reading: Reading | None) -> None:
        if reading:
            reading = replace(reading, header=self._cases.identities.protected(reading.header))
        if task.number or not reading:
            # Fetched again, since another program may have labelled or removed it meanwhile.
            if record := self._held(task):
                self._update(record, task, reading)
            return
        place = task.listing.place
        occupants = self._cases.at(place) if task.predecessor else []
        self._ledger.displaced |= {occupant.number: place for occupant in occupants}
        verdict, record = self._identify(task, _evidence(task, reading))
        if verdict is Verdict.REMOVED:
            self._summary.skipped["removed case"] += 1
        elif record and verdict is Verdict.HELD:
            self._update(record, task, reading)
        else:
            self._add(task, reading, in_place_of=record)

    def _held(self, task: Task) -> Record | None:
        if task.number:
            return self._cases.with_number(task.number)
        here = self._cases.at(task.listing.place)  # Where this run's earlier source has put it.
        return next((record for record in here if record.number in self._ledger.found), None)

    def _add(self, task: Task, reading: Reading, in_place_of: Record | None) -> None:
        """A case that takes another's place keeps its id, and nothing else of it."""
        record = Record("", task.entry.kind, [task.listing], stated=task.listing.facts)
        if in_place_of:
            self._summary.set_aside += self._store.set_aside.put(in_place_of, with_table=True)
            self._store.history.forget_case(in_place_of.number)
            record.id, record.number = in_place_of.id, in_place_of.number
            self._summary.changed += 1
        else:
            record.id = self._new_id(task, reading)
            self._summary.added += 1
        self._summary.withheld += is_burned_in(reading.header)
        self._write(record, task, reading, is_new_image=True)
        if self._store.set_aside.restore(record):
            self._cases.save(record)

    def _update(self, before: Record, task: Task, reading: Reading | None) -> None:
        record, listing = replace(before), task.listing
        if not task.is_silent:
            record.restate(listing)
        elif own := before.listing_by(listing.source):
            listing = replace(listing, facts=own.facts)
        is_edited = reading is not None and reading.content != before.content
        record.kind = task.entry.kind if is_edited else before.kind
        record.listings = self._listings(before, listing, is_edited=is_edited)
        if before.number < self._ledger.first_new:
            self._step.note_labels(before, record)
        self._write(
            record, task, reading, is_new_image=is_edited or self._looks_new(before, reading)
        )
        if task.is_repeat:
            return
        if is_edited or record.to_case(Case) != before.to_case(Case):
            self._summary.changed += 1
        elif not task.is_catching_up:
            self._summary.unchanged += 1

    def _listings(self, record: Record, new: Listing, *, is_edited: bool) -> list[Listing]:
        """The record's listings with the new one, less those that no longer lead to it."""
        listings = []
        for old in record.listings:
            if old.source == new.source and (old.source or old.place == new.place):
                listings.append(new)
            elif old.place == new.place:
                listings.append(replace(old, stamp=new.stamp, digest=new.digest))
            elif not (is_edited or has_left(self._cases, record, old)):
                listings.append(old)
        return listings if new in listings else [*listings, new]

    def _looks_new(self, record: Record, reading: Reading | None) -> bool:
        """Whether the same voxels are now shown differently, as after a change of their units."""
        if not reading:
            return False
        return not np.array_equal(self._store.fingerprints([record.number])[0], reading.fingerprint)

    def _write(
        self, record: Record, task: Task, reading: Reading | None, *, is_new_image: bool
    ) -> None:
        store, is_held = self._store, bool(record.number)
        if reading:
            record.content, record.pixels = reading.content, reading.pixels
            record.header, record.geometry = reading.header, reading.geometry
        number = self._cases.save(record)
        self._ledger.found.add(number)
        if is_new_image and is_held:
            store.drop_computed(number)
        if reading:
            store.save_picture(number, reading.fingerprint, reading.thumbnail, reading.slices)
            if reading.overview or is_held:
                store.lesions.save_overview(number, reading.overview)
            store.save_descriptors(number, reading.descriptors)
            store.save_patches(number, reading.patches)
        if task.given:
            store.save_descriptors(number, task.given)
        if recipe := task.entry.recipe():
            self._cases.save_recipe(record, str(task.entry.path), recipe)
        self._cache.keep(task.entry.files, number)

    def _new_id(self, task: Task, reading: Reading) -> str:
        """The id that the same image at the same place gets in any collection, if it is free."""
        path, part, slice, annotation = task.listing.place
        if task.entry.kind is Kind.SUBJECT:
            return part
        seed = ascii((path, part, slice, str(annotation), reading.content)).encode()
        while True:
            seed = hashlib.sha256(seed).digest()
            id = base64.b32encode(seed).decode()[:12].lower()
            if not self._cases.with_id(id):
                return id


def _evidence(task: Task, reading: Reading) -> Evidence:
    return Evidence(
        task.listing,
        reading.content,
        reading.pixels,
        reading.header,
        reading.geometry,
        reading.fingerprint,
    )
