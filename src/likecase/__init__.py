"""Medical case retrieval: show it an image, get the most similar earlier cases."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from likecase.case import Case, Region
    from likecase.collection import Collection
    from likecase.errors import LikecaseError, UnreadableError, UsageError
    from likecase.evaluation.results import Evaluation
    from likecase.evaluation.run import evaluate
    from likecase.hits import Hit, Hits
    from likecase.indexing.summary import Summary
    from likecase.methods import Method
    from likecase.picture import Picture
    from likecase.searching.rules import SearchOptions
    from likecase.sources.entry import Entry

__all__ = [
    "Case", "Collection", "Entry", "Evaluation", "Hit", "Hits", "LikecaseError", "Method",
    "Picture", "Region", "SearchOptions", "Summary", "UnreadableError", "UsageError", "evaluate",
]  # fmt: skip

_HOMES = (
    "errors", "case", "picture", "sources.entry", "hits", "methods", "indexing.summary",
    "searching.rules", "collection", "evaluation.results", "evaluation.run",
)  # fmt: skip


def __getattr__(name: str) -> object:
    """Import on first use, so that `likecase --help` does not wait for NumPy."""
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"likecase.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'likecase' has no attribute {name!r}")
