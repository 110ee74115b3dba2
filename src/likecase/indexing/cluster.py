"""A Dask cluster as the place where files are hashed and read.

Its traffic is unencrypted unless TLS is set up. So only paths and annotations are sent, and the
results come back encrypted to a key that never leaves this process.
"""

import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from typing import Any

from likecase.errors import LikecaseError, UnreadableError
from likecase.indexing.reading import Hashed, Job, R, Results, T, Work, hashed
from likecase.parallel import batched, in_order
from likecase.progress import notify
from likecase.sources.entry import Entry, has_vanished, is_url
from likecase.sources.failures import explained
from likecase.sources.scans.cases import SeriesStack

try:
    from distributed import Client, KilledWorker, Security
    from nacl.public import PrivateKey, PublicKey, SealedBox
except ImportError:
    raise LikecaseError('A cluster needs the extra: pip install ".[cluster]"') from None

RECOUNT_SECONDS = 5
PAGE = 64
"""How many files a worker hashes, or reads the headers of, at a time."""
CERTIFICATES = (
    "Name them in Dask's configuration, or in DASK_DISTRIBUTED__COMM__TLS__CA_FILE and "
    "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT."
)
VERSION = version("likecase")


@contextmanager
def connected(address: str) -> Iterator["Dask"]:
    """`address` is a scheduler's. Dask's own configuration gives any certificates."""
    try:
        if (
            address.startswith("tls://")
            and not Security().get_connection_args("client")["ssl_context"]
        ):
            raise LikecaseError(f"{address} needs certificates. {CERTIFICATES}")
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        advice = f"\nIf one runs there, check the certificates. {CERTIFICATES}"
        advice = advice if address.startswith("tls://") else ""
        raise LikecaseError(f"No Dask scheduler answers at {address}: {error}{advice}") from None
    with client:
        yield Dask(client, address)


class Dask:
    """A connection to a scheduler, and the key that its results are encrypted to."""

    def __init__(self, client: Client, address: str) -> None:
        self._client, self._address, self._key = client, address, PrivateKey.generate()
        self._counted, self._threads = 0.0, 0
        if not self.threads():
            notify(f"Waiting for workers to join {address}.")

    def threads(self) -> int:
        """How many threads the workers have. It is counted anew, as workers come and go."""
        if time.monotonic() > self._counted + RECOUNT_SECONDS:
            with self.explained():
                self._counted, self._threads = (
                    time.monotonic(),
                    sum(self._client.nthreads().values()),
                )
        return self._threads

    def submit(self, work: Work, jobs: Sequence[Job]) -> "Submitted | None":
        entries = [_without_facts(job.entry) for job in jobs]
        if not all(entries):
            return None
        pairs = zip(jobs, entries, strict=True)
        anonymous = [job._replace(entry=entry) for job, entry in pairs if entry]
        return Submitted(self, work, anonymous, self._start(partial(work, anonymous)))

    def map(self, work: Callable[[T], R], items: Iterable[T | None]) -> Iterator[R | None]:
        def start(page: list[T | None]) -> tuple[int, Any]:
            has_work = any(item is not None for item in page)
            return len(page), self._start(partial(_each, work, page)) if has_work else None

        for count, future in in_order(map(start, batched(items, PAGE)), 2, self.threads):
            try:
                yield from self.result(future) if future else [None] * count
            except KilledWorker:
                yield from [None] * count

    def hashes(self, entries: Iterable[Entry | None]) -> Iterator[Hashed | None]:
        return self.map(hashed, (entry and _without_facts(entry) for entry in entries))

    def result(self, future: Any) -> Any:
        with self.explained():
            return pickle.loads(SealedBox(self._key).decrypt(future.result()))

    def _start(self, call: Callable[[], object]) -> Any:
        request = _Request(call, bytes(self._key.public_key), VERSION)
        with self.explained():
            return self._client.submit(_run_on_worker, request, pure=False)

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (LikecaseError, KilledWorker):
            raise
        except (Exception, CancelledError) as error:  # Dask's own share no base.
            raise LikecaseError(
                f"The cluster at {self._address} failed: {str(error).partition(chr(10))[0]}\n"
                "What was read is kept. Run the command again to go on."
            ) from None


@dataclass(frozen=True, repr=False)
class _Request:
    call: Callable[[], object]
    key: bytes
    version: str


@dataclass(frozen=True)
class Submitted:
    cluster: Dask
    work: Work
    jobs: list[Job]
    future: Any

    def result(self) -> Results:
        try:
            results: Results = self.cluster.result(self.future)
        except KilledWorker:
            if len(self.jobs) == 1:
                return [UnreadableError("each worker that tried it died")]
            alone = (self.cluster.submit(self.work, [job]) for job in self.jobs)
            return [result for sent in alone if sent for result in sent.result()]
        for (entry, _), result in zip(self.jobs, results, strict=True):
            is_missed = isinstance(result, UnreadableError) and "no such file" in str(result)
            if is_missed and not any(map(has_vanished, entry.files)):
                raise LikecaseError(f"A worker cannot see {entry.name}. Mount it at the same path.")
        return results


def _without_facts(entry: Entry) -> Entry | None:
    """The entry without what is known of its patient. None if it is not in files."""
    image = entry.image
    if not entry.path or is_url(entry.path) or not entry.files:
        return None
    if isinstance(image, SeriesStack):
        image = SeriesStack(image.series._replace(uid=""))
    return replace(entry, image=image, label=None, patient=None, columns={})


def _each(work: Callable[[T], R], items: Sequence[T | None]) -> list[R | None]:
    found: list[R | None] = [None] * len(items)
    for place, item in enumerate(items):
        # The machine that asked tries again, and names the cause.
        with suppress(UnreadableError), explained():
            found[place] = None if item is None else work(item)
    return found


def _run_on_worker(request: _Request) -> bytes:
    """Do the work, and encrypt its result."""
    if request.version != VERSION:
        raise LikecaseError(
            f"A worker has likecase {VERSION}, not {request.version}. Install the same."
        )
    return bytes(SealedBox(PublicKey(request.key)).encrypt(pickle.dumps(request.call())))
