"""A Dask cluster as the place where cases are read.

Its traffic is plain unless TLS is set up. So what goes out is paths and marks alone, and what
comes back is sealed to a key that never leaves this process.
"""

import pickle
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

from likecase.errors import LikecaseError, UnreadableError
from likecase.indexing.reading import Job, Results, Work
from likecase.progress import notify
from likecase.sources.entry import Entry, has_vanished, is_url
from likecase.sources.scans.cases import Stack

try:
    from distributed import Client, KilledWorker
    from nacl.public import PrivateKey, PublicKey, SealedBox
except ImportError:
    raise LikecaseError('A cluster needs the extra: pip install ".[cluster]"') from None

RECOUNT_SECONDS = 5
VERSION = version("likecase")


@contextmanager
def connected(address: str) -> Iterator["Dask"]:
    """`address` is a scheduler's. Dask's own configuration gives any certificates."""
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise LikecaseError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        yield Dask(client, address)


class Dask:
    def __init__(self, client: Client, address: str) -> None:
        self._client, self._address, self._key = client, address, PrivateKey.generate()
        self._counted, self._threads = 0.0, 0
        if not self.threads():
            notify(f"Waiting for workers to join {address}.")

    def threads(self) -> int:
        """Workers come and go."""
        if time.monotonic() > self._counted + RECOUNT_SECONDS:
            with self.explained():
                self._counted, self._threads = (
                    time.monotonic(),
                    sum(self._client.nthreads().values()),
                )
        return self._threads

    def submit(self, work: Work, jobs: Sequence[Job]) -> "Sent | None":
        entries = [_bare(job.entry) for job in jobs]
        if not all(entries):
            return None
        bare = [
            job._replace(entry=entry) for job, entry in zip(jobs, entries, strict=True) if entry
        ]
        order = _Order(work, bare, bytes(self._key.public_key), VERSION)
        with self.explained():
            return Sent(self, order, self._client.submit(_fill, order, pure=False))

    def opened(self, sealed: bytes, jobs: Sequence[Job]) -> Results:
        results: Results = pickle.loads(SealedBox(self._key).decrypt(sealed))
        for (entry, _), result in zip(jobs, results, strict=True):
            is_missed = isinstance(result, UnreadableError) and "no such file" in str(result)
            if is_missed and not any(map(has_vanished, entry.files)):
                raise LikecaseError(f"A worker cannot see {entry.name}. Mount it at the same path.")
        return results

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
class _Order:
    work: Work
    jobs: list[Job]
    key: bytes
    version: str


@dataclass(frozen=True)
class Sent:
    cluster: Dask
    order: _Order
    future: Any

    def result(self) -> Results:
        jobs = self.order.jobs
        try:
            with self.cluster.explained():
                return self.cluster.opened(self.future.result(), jobs)
        except KilledWorker:
            if len(jobs) == 1:
                return [UnreadableError("each worker that tried it died")]
        alone = (self.cluster.submit(self.order.work, [job]) for job in jobs)
        return [result for sent in alone if sent for result in sent.result()]


def _bare(entry: Entry) -> Entry | None:
    """Without what is known of its patient. None unless it is in files."""
    image = entry.image
    if not entry.path or is_url(entry.path) or not entry.files:
        return None
    if isinstance(image, Stack) and not isinstance(image.source, str):
        image = Stack(image.source._replace(uid=""))
    return replace(entry, image=image, label=None, patient=None, columns={})


def _fill(order: _Order) -> bytes:
    """On a worker."""
    if order.version != VERSION:
        raise LikecaseError(
            f"A worker has likecase {VERSION}, not {order.version}. Install the same."
        )
    return bytes(SealedBox(PublicKey(order.key)).encrypt(pickle.dumps(order.work(order.jobs))))
