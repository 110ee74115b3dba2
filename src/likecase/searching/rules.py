"""The options of a search."""

from dataclasses import dataclass
from typing import TypedDict

from likecase.errors import UsageError
from likecase.searching.filters import Where


class SearchOptions(TypedDict, total=False):
    k: int
    """How many hits: 10."""
    method: str | None
    """By default the first one held."""
    learned: bool
    """Rank by what the collection's labels teach, and give a differential."""
    where: Where | None
    """Search only the cases with these values in their columns."""
    per_patient: int
    """The most hits from one patient: 1. With 0 there is no limit."""
    include_same_patient: bool


@dataclass(frozen=True)
class Rules:
    k: int = 10
    method: str | None = None
    learned: bool = False
    where: Where | None = None
    per_patient: int = 1
    include_same_patient: bool = False

    def __post_init__(self) -> None:
        if self.k < 1:
            raise UsageError(f"k is the number of hits, at least 1, not {self.k}.")
        if self.per_patient < 0:
            raise UsageError(f"per-patient is 0 for no limit, or more, not {self.per_patient}.")
