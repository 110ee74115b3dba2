"""Work spread over the cores in order and in bounded memory."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import Protocol, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R", covariant=True)

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

# Each worker holds a decoded picture, so more of them would break the bound on memory.
WORKERS = min(CORES, 8)


class Pending(Protocol[R]):
    def result(self) -> R: ...


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    stream = iter(items)
    while batch := list(islice(stream, size)):
        yield batch


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def local_pool() -> Iterator[ThreadPoolExecutor]:
    # The limit is global: pools in several threads would restore each other's values.
    is_main = threading.current_thread() is threading.main_thread()
    with _libraries().limit(limits=1 if is_main else None, user_api="blas"):
        pool = ThreadPoolExecutor(WORKERS)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def in_order(
    started: Iterable[T], ahead: int, more: Callable[[], int] | None = None
) -> Iterator[T]:
    """Draw `ahead` items a worker before they are needed. `more` counts workers elsewhere."""
    pending: deque[T] = deque()
    for item in started:
        pending.append(item)
        while len(pending) > ahead * (WORKERS + (more() if more else 0)):
            yield pending.popleft()
    while pending:
        yield pending.popleft()


def threaded(work: Callable[[T], R], items: Iterable[T], *, ahead: int = 4) -> Iterator[R]:
    """The results of `work` for each item, in order, computed on all cores."""
    with local_pool() as pool:
        for future in in_order((pool.submit(work, item) for item in items), ahead):
            yield future.result()


def in_slices(work: Callable[[slice], object], count: int, size: int, *, per_thread: int) -> None:
    """Run `work` on each `size` of `count` rows. A thread takes `per_thread` slices at a time.

    Fewer than that are not worth a thread, and are worked on in this one.
    """
    slices = (slice(start, start + size) for start in range(0, count, size))
    runs = list(batched(slices, per_thread))

    def work_through(run: list[slice]) -> None:
        for rows in run:
            work(rows)

    list(threaded(work_through, runs) if len(runs) > 1 else map(work_through, runs))
