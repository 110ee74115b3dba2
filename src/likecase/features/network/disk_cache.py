"""Where downloaded towers, digests and compiled networks are kept. It never holds a case."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def cache_folder() -> Path:
    """A folder among Hugging Face's assets, so that `HF_HOME` moves it with the weights."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE).expanduser() / "likecase"


@contextmanager
def written(file: Path) -> Iterator[BinaryIO]:
    """Open a file for writing that appears under its name only once it is whole."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f"{file.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
