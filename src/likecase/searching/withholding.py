"""The one place that decides whether a query gets a differential, and says why not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from likecase.searching.queries import Query
from likecase.searching.request import Request
from likecase.searching.scoring import LikelyLabel
from likecase.searching.snapshot import Snapshot


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What is known of one search by labels."""

    snapshot: Snapshot
    images: Sequence[tuple[Query, Request]]
    """The query as it was searched for, or each image of a study."""
    likely: Sequence[LikelyLabel]
    """The differential that would be given."""
    is_unlike: bool
    """Whether the query is unlike everything in the collection."""


def reason_to_withhold(evidence: Evidence) -> str | None:
    """A sentence on why no probability would hold. None if the differential can be given."""
    return next(filter(None, (check(evidence) for check in _CHECKS)), None)


def _unlike_any_case(evidence: Evidence) -> str | None:
    return "The query is unlike anything in this collection." if evidence.is_unlike else None


_CHECKS: Sequence[Callable[[Evidence], str | None]] = (_unlike_any_case,)
"""The first that objects gives the reason."""
