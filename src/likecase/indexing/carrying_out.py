"""Read and describe pictures on all cores, and commit them as whole cases."""

import base64
import hashlib
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from likecase.arrays import Array, ByteArray
from likecase.errors import UnreadableError, UsageError
from likecase.indexing.planning import Task
from likecase.indexing.summary import Summary
from likecase.method import Method
from likecase.parallel import threaded
from likecase.places import place_of
from likecase.progress import progress
from likecase.scan import Scan
from likecase.sources.entry import Composite
from likecase.sources.memory import Memory
from likecase.sources.reading import read
from likecase.store.record import Record
from likecase.store.store import Store

# The most work that an interruption loses, and that waits in memory.
COMMIT_SECONDS = 2
COMMIT_CASES = 1024

PORTION = 8


@dataclass(frozen=True, slots=True)
class Reading:
    content: bytes
    header: dict[str, str]
    fingerprint: ByteArray
    thumbnail: bytes | None
    descriptors: dict[str, Array]
    slices: list[tuple[int, bytes | None]]


def carry_out(
    store: Store,
    tasks: Iterable[Task | None],
    total: int,
    methods: Mapping[str, Method],
    memory: Memory,
    summary: Summary,
) -> None:
    """`methods` has one for each key of features."""

    def reading(task: Task) -> Reading | UnreadableError | None:
        if not task.read:
            return None
        try:
            picture = read(task.entry, as_case=True)
        except UnreadableError as error:
            return error.with_traceback(None)
        except UsageError as error:  # Its lesion does not fit, which only its pixels could show.
            return UnreadableError(str(error).partition(".\n")[0])
        descriptors = {key: methods[key].describe(picture) for key in task.features}
        return Reading(
            picture.content(),
            picture.header,
            picture.fingerprint(),
            picture.thumbnail(),
            descriptors,
            picture.slice_thumbnails() if isinstance(picture, Scan) else [],
        )

    def work(
        batch: list[Task | None],
    ) -> tuple[int, list[tuple[Task, Reading | UnreadableError | None]]]:
        return len(batch), [(task, reading(task)) for task in batch if task]

    done: list[tuple[Task, Reading | UnreadableError | None]] = []

    def commit() -> None:
        if not done:
            memory.keep_caseless()
            return
        results, done[:] = done[:], []
        with store.database.transaction(write=True):
            for task, result in results:
                if isinstance(result, UnreadableError):
                    summary.failed(task.entry.name, result)
                else:
                    _save(store, task, result, memory, summary)
            memory.keep_caseless()

    due = time.monotonic() + COMMIT_SECONDS
    with progress("Reading", total) as advance:
        try:
            for count, results in threaded(work, _portions(tasks), ahead=2):
                done += results
                advance(count)
                if len(done) >= COMMIT_CASES or time.monotonic() > due:
                    commit()
                    due = time.monotonic() + COMMIT_SECONDS
        finally:
            commit()


def _portions(tasks: Iterable[Task | None]) -> Iterator[list[Task | None]]:
    """Pictures go to a worker several at a time, and a series alone."""
    portion: list[Task | None] = []
    for task in tasks:
        portion.append(task)
        if len(portion) == PORTION or (task and task.entry.is_composite):
            yield portion
            portion = []
    yield portion


def _save(
    store: Store, task: Task, reading: Reading | None, memory: Memory, summary: Summary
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
    name = place.part if task.entry.kind == "subject" else ""
    while True:
        seed = hashlib.sha256(seed).digest()
        id = name or base64.b32encode(seed).decode()[:12].lower()
        holder = store.cases.with_id(id)
        if holder is None or holder.place == place or name:
            return holder or Record(id, *place, task.entry.kind)
