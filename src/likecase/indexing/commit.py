"""Commit what has been read, as whole cases."""

import base64
import hashlib
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

from likecase.cases.case import Kind
from likecase.errors import UnreadableError
from likecase.indexing.planning import Task
from likecase.indexing.reading import Done, Reading
from likecase.indexing.summary import Summary
from likecase.progress import progress
from likecase.sources.cache import SourceCache
from likecase.sources.entry import Composite
from likecase.sources.places import place_of
from likecase.store.record import Record
from likecase.store.store import Store

# The most work that an interruption loses, and that waits in memory.
COMMIT_SECONDS = 2
COMMIT_CASES = 1024


def commit_cases(
    store: Store, results: Iterable[Done], total: int, memory: SourceCache, summary: Summary
) -> Iterator[None]:
    """Pauses after each commit but the last."""
    done: list[Done] = []

    def commit() -> None:
        ready, done[:] = [(task, result) for task, result in done if task], []
        if ready:
            with store.changing_cases():
                for task, result in ready:
                    if isinstance(result, UnreadableError):
                        summary.failed(task.entry.name, result)
                    else:
                        _save(store, task, result, memory, summary)
        memory.keep_caseless()

    due = time.monotonic() + COMMIT_SECONDS
    with progress("Reading", total) as advance:
        try:
            for one in results:
                done.append(one)
                advance(1)
                if len(done) >= COMMIT_CASES or time.monotonic() > due:
                    commit()
                    yield
                    due = time.monotonic() + COMMIT_SECONDS
        finally:
            commit()


def _save(
    store: Store, task: Task, reading: Reading | None, memory: SourceCache, summary: Summary
) -> None:
    cases, place = store.cases, place_of(task.entry)
    # Fetched again, since another program may have labelled, removed or added it meanwhile.
    before = cases.with_id(task.id) if task.id else _fresh(store, task)
    if before is None:
        return
    record = replace(before, stated=dict(before.stated), stamp=task.stamp, digest=task.digest)
    record.path, record.region, record.slice, record.part = place
    if task.listed is not None:
        record.relist(task.listed, task.origin)
    elif task.origin and (record.origin is None or record.path != before.path):
        record.origin = task.origin
    if reading:
        record.content, record.header = reading.content, cases.identities.protected(reading.header)
    number = cases.save(record)
    if reading:
        if (record.content, record.header) != (before.content, before.header):
            store.save_picture(number, reading.fingerprint, reading.thumbnail, reading.slices)
        store.save_descriptors(number, reading.descriptors)
        store.save_patches(number, reading.patches)
    if isinstance(task.entry.image, Composite) and (recipe := task.entry.image.recipe()):
        store.save_recipe(number, recipe)
    memory.keep(task.entry.files, number)
    if task.given:
        store.save_descriptors(number, task.given)
    if not before.number:
        cases.forget_removal(place, task.digest)
        summary.added += 1
    elif (record.place, record.content, record.facts) != (
        before.place,
        before.content,
        before.facts,
    ):
        summary.changed += 1
    else:
        summary.unchanged += 1


def _fresh(store: Store, task: Task) -> Record:
    """A record under an id that the same source gets in any collection, unless that is taken."""
    place = place_of(task.entry)
    seed = ascii((place.path or task.digest, *place[1:])).encode()
    name = place.part if task.entry.kind == Kind.SUBJECT else ""
    while True:
        seed = hashlib.sha256(seed).digest()
        id = name or base64.b32encode(seed).decode()[:12].lower()
        holder = store.cases.with_id(id)
        if holder is None or holder.place == place or name:
            return holder or Record(id, *place, task.entry.kind)
