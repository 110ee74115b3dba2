"""Read and describe cases, on this machine's cores or on a cluster's."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from likecase.arrays import Array, ByteArray
from likecase.cases.geometry import Geometry
from likecase.cases.overview import Overview
from likecase.cases.patches import Patches
from likecase.cases.picture import Item, Picture
from likecase.cases.scan import Scan
from likecase.errors import UnreadableError, UsageError
from likecase.indexing.task import Task
from likecase.parallel import Pending, in_order, local_pool
from likecase.pipeline.method import Method
from likecase.sources.entry import Entry
from likecase.sources.formats import checked_format
from likecase.sources.reading import read

T = TypeVar("T")
R = TypeVar("R")

PORTION = 8
BATCH_PIXELS = 2**23


class Hashed(NamedTuple):
    """The digest of an entry's files, and their stamp just before it was taken."""

    stamp: str
    digest: bytes


class Job(NamedTuple):
    entry: Entry
    features: frozenset[str]


@dataclass(frozen=True, slots=True)
class Reading:
    content: bytes
    pixels: bytes
    geometry: Geometry
    header: dict[str, str]
    fingerprint: ByteArray
    thumbnail: bytes | None
    descriptors: dict[str, Array]
    patches: dict[str, Patches]
    slices: list[tuple[int, bytes | None]]
    overview: Overview | None


class _Read(NamedTuple):
    """A job whose case is in memory."""

    place: int
    item: Item
    features: frozenset[str]


Results = list[Reading | UnreadableError]
Work = Callable[[Sequence[Job]], Results]
Done = tuple[Task | None, Reading | UnreadableError | None]


class Cluster(Protocol):
    def submit(self, work: Work, jobs: Sequence[Job]) -> Pending[Results] | None:
        """None for jobs that only this machine can read."""

    def threads(self) -> int: ...

    def map(self, work: Callable[[T], R], items: Iterable[T | None]) -> Iterator[R | None]:
        """Light work on many items, in order. None for None, and for any that a worker fails on."""

    def hashes(self, entries: Iterable[Entry | None]) -> Iterator[Hashed | None]:
        """Likewise what `hashed` gives for each entry."""


def hashed(entry: Entry) -> Hashed:
    return Hashed(entry.stamp(), checked_digest(entry))


def checked_digest(entry: Entry) -> bytes:
    """Raises UnreadableError for a file in no known format."""
    if not entry.is_composite:
        checked_format(entry.name)
    return entry.digest()


def readings(
    tasks: Iterable[Task | None], methods: Mapping[str, Method], cluster: Cluster | None
) -> Iterator[Done]:
    """In the tasks' order. `methods` has one for each key of features."""
    # A worker that has other weights must refuse, and not describe cases differently.
    pinned = {key: replace(method, built_with=key) for key, method in methods.items()}
    work, more = partial(read_all, pinned), cluster.threads if cluster else None
    with local_pool() as pool:

        def start(portion: list[Task | None]) -> tuple[list[Task | None], Pending[Results]]:
            jobs = [Job(task.entry, task.features) for task in portion if task and task.read]
            sent = cluster.submit(work, jobs) if cluster and jobs else None
            return portion, sent or pool.submit(work, jobs)

        for portion, pending in in_order(map(start, _portions(tasks)), 2, more):
            results = iter(pending.result())
            yield from ((task, next(results) if task and task.read else None) for task in portion)


def read_all(methods: Mapping[str, Method], jobs: Sequence[Job]) -> Results:
    """Read the jobs' cases, and describe them in batches."""
    results: dict[int, Reading | UnreadableError] = {}
    batch: list[_Read] = []
    for place, job in enumerate(jobs):
        try:
            batch.append(_Read(place, read(job.entry, as_case=True), job.features))
        except UnreadableError as error:
            results[place] = error.with_traceback(None)
        except UsageError as error:  # Its lesion does not fit, which only its pixels could show.
            results[place] = UnreadableError(str(error).partition(".\n")[0])
        if _is_full(batch):
            results |= _described(methods, batch)
            batch = []
    results |= _described(methods, batch)
    return [results[place] for place in range(len(jobs))]


def _described(methods: Mapping[str, Method], batch: Sequence[_Read]) -> dict[int, Reading]:
    """Each case's reading, by the place of its job."""
    found = {place: _undescribed(item) for place, item, _ in batch}
    for key, method in methods.items():
        if wanted := [one for one in batch if key in one.features]:
            descriptions = method.describe_for_indexing([one.item for one in wanted])
            for one, (descriptors, patches) in zip(wanted, descriptions, strict=True):
                found[one.place].descriptors[key] = descriptors
                if patches:
                    found[one.place].patches[key] = patches
    return found


def _undescribed(item: Item) -> Reading:
    content = item.content()
    pixels = item.pixels() if item.is_marked else content
    slices = item.slice_thumbnails() if isinstance(item, Scan) else []
    return Reading(
        content,
        pixels,
        item.geometry,
        item.header,
        item.fingerprint(),
        item.thumbnail(),
        {},
        {},
        slices,
        Overview.of(item),
    )


def _is_full(batch: Sequence[_Read]) -> bool:
    """Only small pictures wait for each other, so that a batch takes little memory."""
    pictures = [one.item for one in batch if isinstance(one.item, Picture)]
    pixels = sum(picture.image.width * picture.image.height for picture in pictures)
    return len(pictures) < len(batch) or pixels >= BATCH_PIXELS


def _portions(tasks: Iterable[Task | None]) -> Iterator[list[Task | None]]:
    """Pictures go to a worker several at a time, and a series alone."""
    portion: list[Task | None] = []
    for task in tasks:
        portion.append(task)
        if len(portion) == PORTION or (task and task.entry.is_composite):
            yield portion
            portion = []
    yield portion
