"""What is to be done for one entry."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from likecase.arrays import Array
from likecase.cases.place import Listing
from likecase.sources.entry import Entry


@dataclass(frozen=True, slots=True)
class Task:
    entry: Entry
    listing: Listing
    read: bool = False
    features: frozenset[str] = frozenset()
    """The keys of those to compute."""
    number: int | None = None
    """The held case that it is, if its bytes alone tell."""
    predecessor: int | None = None
    """The held case whose place it takes, and which it may be an edit of."""
    is_repeat: bool = False
    """Whether an earlier source of this run has listed the same place."""
    is_silent: bool = False
    """Whether the source says nothing of the case, as a folder does, and so withdraws nothing."""
    is_catching_up: bool = False
    """Whether no source has listed it, and it is read only for the features that it lacks."""
    given: Mapping[str, Array] = field(default_factory=dict)
    """Descriptors that the user has computed."""
