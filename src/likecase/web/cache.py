"""Decoded images, kept in bounded memory for a short while."""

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
        self._images: dict[Hashable, tuple[float, ViewerImage]] = {}
        self._lock = threading.RLock()

    def get(self, key: Hashable) -> ViewerImage | None:
        with self._lock:
            self.expire()
            if image := self.drop(key):
                self._images[key] = time.monotonic(), image
            return image

    def put(self, key: Hashable, image: ViewerImage) -> ViewerImage:
        with self._lock:
            self.drop(key)
            free = self._most_bytes - image.nbytes
            while self._images and (
                len(self._images) >= MOST
                or sum(held.nbytes for _, held in self._images.values()) > free
            ):
                self.drop(next(iter(self._images)))
            self._images[key] = time.monotonic(), image
        return image

    def drop(self, key: Hashable) -> ViewerImage | None:
        with self._lock:
            return self._images.pop(key, (0, None))[1]

    def expire(self) -> None:
        with self._lock:
            oldest = time.monotonic() - self._seconds
            self._images = {key: held for key, held in self._images.items() if held[0] > oldest}
