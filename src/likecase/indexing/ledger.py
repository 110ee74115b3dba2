"""What one run has found out so far about which case is where."""

from dataclasses import dataclass, field

from likecase.cases.place import Place


@dataclass
class Ledger:
    """Cases go by their numbers. Places are kept as hashes, since there may be millions."""

    first_new: int
    """The cases from this number on were added by this run."""
    found: set[int] = field(default_factory=set)
    """The cases that an entry has turned out to be."""
    still_listed: set[int] = field(default_factory=set)
    """The hash of each source and place that has been met."""
    unreadable_paths: set[str] = field(default_factory=set)
    displaced: dict[int, Place] = field(default_factory=dict)
    """The cases whose place now holds something else, unless they have been found since."""

    def note(self, source: str | None, place: Place) -> bool:
        """Record that a source lists a place. False if it has done so before in this run."""
        count = len(self.still_listed)
        self.still_listed.add(hash((source, place)))
        return len(self.still_listed) > count

    def lists(self, source: str | None, place: Place) -> bool:
        return hash((source, place)) in self.still_listed

    def is_unaccounted_for(self, number: int) -> bool:
        """Whether the case was held before the run, and no entry has been it so far."""
        return number < self.first_new and number not in self.found
