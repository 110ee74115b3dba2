"""Run native decoders in other processes, so that a crash or a hang costs one file only.

Not multiprocessing: that imports the user's `__main__` again, and one death breaks its whole pool.
Pickles pass only between a process and its own child, and are never stored.
"""

import atexit
import faulthandler
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from likecase import limits
from likecase.errors import LikecaseError, UnreadableError
from likecase.sources.failures import explained

R = TypeVar("R")

START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"

# A worker is taken for one call, so there are never more than there are threads calling at once.
_idle: list[subprocess.Popen[bytes]] = []


def isolated(
    work: Callable[..., R], *arguments: object, seconds: float = limits.FRAME_SECONDS
) -> R:
    """`work(*arguments)`, for a function that can be imported. Failures are UnreadableError."""
    worker, start = _take_worker(), time.monotonic()
    assert worker.stdin is not None
    assert worker.stdout is not None
    try:
        pickle.dump((seconds, work, arguments), worker.stdin, pickle.HIGHEST_PROTOCOL)
        worker.stdin.flush()
        result: R | LikecaseError = pickle.load(worker.stdout)
    except BaseException as error:
        _stop(worker)
        if not isinstance(error, EOFError | OSError | pickle.UnpicklingError):
            raise
        late = time.monotonic() - start >= seconds
        fault = f"did not finish in {seconds:g} s" if late else "crashed"
        raise UnreadableError(f"its decoder {fault}; export it again, uncompressed") from None
    _idle.append(worker)
    if isinstance(result, LikecaseError):
        raise result
    return result


def serve() -> None:
    """A worker's main loop: run each call from stdin, until the parent closes the pipe."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not pass for a reply.
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would hold patients' data.
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pickle.dump(_result_of(*pickle.load(sys.stdin.buffer)), replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


def _result_of(seconds: float, work: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """What the call returns, or the error that explains its failure. Past `seconds`, it exits."""
    # This watchdog needs neither the interpreter's lock nor a living parent.
    faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        with explained():
            return work(*arguments)
    except LikecaseError as error:
        return error
    finally:
        faulthandler.cancel_dump_traceback_later()


def _take_worker() -> subprocess.Popen[bytes]:
    """An idle worker that is still alive, or else a new one."""
    with suppress(IndexError):
        while (worker := _idle.pop()).poll() is not None:
            _stop(worker)
        return worker
    return subprocess.Popen(
        [sys.executable, "-c", START, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,  # Else Ctrl-C would look like a damaged file.
    )


def _stop(worker: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), worker:
        worker.kill()


@atexit.register
def stop_workers() -> None:
    while _idle:
        _stop(_idle.pop())


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)
