"""Gather what several threads ask for at once into batches, which is what keeps a GPU busy."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

GPU_BATCH = 32

T = TypeVar("T")
R = TypeVar("R")


class Batcher(Generic[T, R]):
    """Calls `work` on all the items that came in while it was busy. No caller waits for company."""

    def __init__(self, work: Callable[[Sequence[T]], Sequence[R]], most: int) -> None:
        self._work, self._most = work, most
        self._waiting: list[tuple[T, Future[R]]] = []
        self._queue_lock, self._work_lock = threading.Lock(), threading.Lock()

    def __call__(self, item: T) -> R:
        result: Future[R] = Future()
        with self._queue_lock:
            self._waiting.append((item, result))
        while not result.done():
            with self._work_lock:
                if not result.done():
                    self._run_next_batch()
        return result.result()

    def _run_next_batch(self) -> None:
        with self._queue_lock:
            batch, self._waiting = self._waiting[: self._most], self._waiting[self._most :]
        try:
            values = self._work([item for item, _ in batch])
        except BaseException as error:  # Each caller raises it, and none is left waiting.
            for _, result in batch:
                result.set_exception(error)
        else:
            for (_, result), value in zip(batch, values, strict=True):
                result.set_result(value)
