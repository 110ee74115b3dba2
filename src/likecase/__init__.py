"""Medical case retrieval: show it an image, get the most similar earlier cases."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from likecase.blob_figure import draw_blobs
    from likecase.case import Case, Region
    from likecase.collection import Collection
    from likecase.duplicates import Duplicates
    from likecase.errors import LikecaseError, UnreadableError, UsageError
    from likecase.evaluation.feedback import evaluate_feedback
    from likecase.evaluation.paper.run import reproduce
    from likecase.evaluation.results import Evaluation
    from likecase.evaluation.run import evaluate
    from likecase.evaluation.sweeps import Sweep, sweep
    from likecase.evaluation.topics import evaluate_topics
    from likecase.hits import Hit, Hits, Likely
    from likecase.indexing.summary import Summary
    from likecase.method import Method
    from likecase.picture import Picture
    from likecase.searching.rules import SearchOptions
    from likecase.sources.entry import Entry
    from likecase.topics import Topic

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
    "Topic",
    "UnreadableError",
    "UsageError",
    "draw_blobs",
    "evaluate",
    "evaluate_feedback",
    "evaluate_topics",
    "reproduce",
    "sweep",
]

_HOMES = {
    "blob_figure": "draw_blobs",
    "case": "Case Region",
    "collection": "Collection",
    "duplicates": "Duplicates",
    "errors": "LikecaseError UnreadableError UsageError",
    "evaluation.feedback": "evaluate_feedback",
    "evaluation.paper.run": "reproduce",
    "evaluation.results": "Evaluation",
    "evaluation.run": "evaluate",
    "evaluation.sweeps": "Sweep sweep",
    "evaluation.topics": "evaluate_topics",
    "hits": "Hit Hits Likely",
    "indexing.summary": "Summary",
    "method": "Method",
    "picture": "Picture",
    "searching.rules": "SearchOptions",
    "sources.entry": "Entry",
    "topics": "Topic",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `likecase --help` does not wait for NumPy."""
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"likecase.{home}"), name)
    raise AttributeError(f"module 'likecase' has no attribute {name!r}")
