"""What likecase says while it works: notices through `logging`, bars on a terminal."""

import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

notify = logging.getLogger("likecase").warning


def counted(count: int, noun: str) -> str:
    plural = re.sub("(?<=[^aeiou])y$", "ie", noun) + "s"
    return f"{count:,} {noun if count == 1 else plural}"


@contextmanager
def progress(doing: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a bar on stderr, and give the function that advances it."""
    # In a notebook without widgets, rich shows a warning in place of each bar.
    if not (find_spec("ipywidgets") if "ipykernel" in sys.modules else sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        task = bars.add_task(escape(doing), total=total)
        yield lambda steps: bars.advance(task, steps)


@contextmanager
def quiet() -> Iterator[None]:
    """Drop notices, as when thousands of settings are tried on purpose."""
    logger, mute = logging.getLogger("likecase"), logging.Filter("nothing")
    logger.addFilter(mute)
    try:
        yield
    finally:
        logger.removeFilter(mute)
