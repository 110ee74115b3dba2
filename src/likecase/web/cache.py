"""Decoded films, kept in bounded memory for a short while."""

import threading
import time
from collections.abc import Hashable

from likecase.web.viewer import ViewerImage

SECONDS = 15 * 60
BYTES = 2**30
MOST = 256


class ImageCache:
    """The least recently used go first. The newest stays even if it alone is too large."""

    def __init__(self, most_bytes: int = BYTES, seconds: float = SECONDS) -> None:
        self._most_bytes, self._seconds = most_bytes, seconds
        self._films: dict[Hashable, tuple[float, ViewerImage]] = {}
        self._lock = threading.RLock()

    def get(self, key: Hashable) -> ViewerImage | None:
        with self._lock:
            self.expire()
            if film := self.drop(key):
                self._films[key] = time.monotonic(), film
            return film

    def put(self, key: Hashable, film: ViewerImage) -> ViewerImage:
        with self._lock:
            self.drop(key)
            room = self._most_bytes - film.nbytes
            while self._films and (
                len(self._films) >= MOST or sum(f.nbytes for _, f in self._films.values()) > room
            ):
                self.drop(next(iter(self._films)))
            self._films[key] = time.monotonic(), film
        return film

    def drop(self, key: Hashable) -> ViewerImage | None:
        with self._lock:
            return self._films.pop(key, (0, None))[1]

    def expire(self) -> None:
        with self._lock:
            oldest = time.monotonic() - self._seconds
            self._films = {key: held for key, held in self._films.items() if held[0] > oldest}
