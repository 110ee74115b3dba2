"""The options of a search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from likecase.errors import UsageError
from likecase.searching.conditions import Where, one_or_many
from likecase.searching.naming import Named

AUTO = "auto"


class SearchOptions(TypedDict, total=False):
    k: int
    """How many hits: 10."""
    method: str | None
    """By default the first one held."""
    learned: bool
    """Rank by what the collection's labels teach, and give a differential."""
    topic: str | None
    """A trained topic, or "auto" to route the query to one."""
    route: Sequence[str]
    """The columns that "auto" routes by, the broadest first."""
    like: Sequence[Named]
    unlike: Sequence[Named]
    """Cases judged right and wrong. They steer the ranking, and are not shown again."""
    suggest: bool
    """Give the cases whose judgement would teach the most, in place of the best."""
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
    topic: str | None = None
    route: Sequence[str] = ()
    like: Sequence[Named] = ()
    unlike: Sequence[Named] = ()
    suggest: bool = False
    where: Where | None = None
    per_patient: int = 1
    include_same_patient: bool = False

    def __post_init__(self) -> None:
        for name in ("route", "like", "unlike"):
            object.__setattr__(self, name, one_or_many(getattr(self, name)))
        if self.learned and self.topic:
            raise UsageError("Rank by --learned or by --topic, not both.")
        if self.route and self.topic != AUTO:
            raise UsageError(f"--route goes with --topic {AUTO}.")
        if self.k < 1:
            raise UsageError(f"k is the number of hits, at least 1, not {self.k}.")
        if self.per_patient < 0:
            raise UsageError(f"per-patient is 0 for no limit, or more, not {self.per_patient}.")
