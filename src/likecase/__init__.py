"""Medical case retrieval: show it an image, get the most similar earlier cases."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from likecase.case import Case, Region
    from likecase.collection import Collection
    from likecase.duplicates import Duplicates
    from likecase.errors import LikecaseError, UnreadableError, UsageError
    from likecase.evaluation.paper.run import reproduce
    from likecase.evaluation.results import Evaluation
    from likecase.evaluation.run import evaluate
    from likecase.evaluation.sweeps import Sweep, sweep
    from likecase.hits import Hit, Hits, Likely
    from likecase.indexing.summary import Summary
    from likecase.method import Method
    from likecase.picture import Picture
    from likecase.searching.rules import SearchOptions
    from likecase.sources.entry import Entry

__all__ = [
    "Case",
    "Collection",
    "Duplicates",
    "Entry",
    "Evaluation",
    "Hit",
    "Hits",
    "LikecaseError",
    "Likely",
    "Method",
    "Picture",
    "Region",
    "SearchOptions",
    "Summary",
    "Sweep",
    "UnreadableError",
    "UsageError",
    "evaluate",
    "reproduce",
    "sweep",
]

_HOMES = (
    "errors",
    "case",
    "picture",
    "sources.entry",
    "hits",
    "method",
    "indexing.summary",
    "searching.rules",
    "duplicates",
    "collection",
    "evaluation.results",
    "evaluation.run",
    "evaluation.sweeps",
    "evaluation.paper.run",
)


def __getattr__(name: str) -> object:
    """Import on first use, so that `likecase --help` does not wait for NumPy."""
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"likecase.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'likecase' has no attribute {name!r}")
