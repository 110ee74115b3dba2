"""Decoded images and answers, kept in bounded memory for a short while."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import Generic, Protocol, TypeVar

SECONDS = 15 * 60
BYTES = 2**30
MOST = 256


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


Held = TypeVar("Held", bound=Sized)


class ExpiringCache(Generic[Held]):
    """The least recently used go first. The newest stays even if it alone is too large."""

    def __init__(self, most_bytes: int = BYTES, seconds: float = SECONDS) -> None:
        self._most_bytes, self._seconds = most_bytes, seconds
        self._items: dict[Hashable, tuple[float, Held]] = {}
        self._lock = threading.RLock()

    def get(self, key: Hashable) -> Held | None:
        with self._lock:
            self.expire()
            if item := self.drop(key):
                self._items[key] = time.monotonic(), item
            return item

    def put(self, key: Hashable, item: Held) -> Held:
        with self._lock:
            self.drop(key)
            free = self._most_bytes - item.nbytes
            while self._items and (
                len(self._items) >= MOST
                or sum(held.nbytes for _, held in self._items.values()) > free
            ):
                self.drop(next(iter(self._items)))
            self._items[key] = time.monotonic(), item
        return item

    def drop(self, key: Hashable) -> Held | None:
        with self._lock:
            return self._items.pop(key, (0, None))[1]

    def drop_where(self, is_unwanted: Callable[[Held], bool]) -> None:
        with self._lock:
            self._items = {
                key: held for key, held in self._items.items() if not is_unwanted(held[1])
            }

    def expire(self) -> None:
        """Drop what has gone unused for too long."""
        with self._lock:
            oldest = time.monotonic() - self._seconds
            self._items = {key: held for key, held in self._items.items() if held[0] > oldest}
