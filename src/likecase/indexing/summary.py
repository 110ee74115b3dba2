"""What a run of indexing did."""

from collections import Counter
from dataclasses import dataclass, field

from likecase.errors import NotACaseError, UnreadableError
from likecase.progress import counted, notify


@dataclass(repr=False)
class Summary:
    added: int = 0
    changed: int = 0
    """Cases whose pixels, lesion, place or columns are new."""
    unchanged: int = 0
    pruned: int = 0
    overwritten: int = 0
    """Cases that were dropped since another held or removed image has taken their file's name."""
    set_aside: int = 0
    """Cases that were pruned or overwritten, and whose labels and topics wait for their return."""
    labelled: int = 0
    """Cases that a table of labels matched."""
    withheld: int = 0
    """New cases that may have text in their pixels, and so are never shown."""
    skipped: Counter[str] = field(default_factory=Counter)
    """How many sound files were no cases, by their kind."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """The cause for each input that could not be read."""
    fitted: list[str] = field(default_factory=list)

    def failed(self, name: str, error: UnreadableError) -> None:
        if isinstance(error, NotACaseError):
            self.skipped[str(error)] += 1
        elif str(error) not in (causes := self.unreadable.get(name, "")):
            # Several rows may mark one file, each with its own fault.
            self.unreadable[name] = "; ".join(filter(None, (causes, str(error))))
            notify(f"Could not read {name}: {error}.")

    def __repr__(self) -> str:
        counts = {
            "changed": self.changed,
            "unchanged": self.unchanged,
            "pruned": self.pruned,
            "overwritten": self.overwritten,
            "labelled": self.labelled,
            "unreadable": len(self.unreadable),
        }
        others = "".join(f", {count:,} {name}" for name, count in counts.items() if count)
        text = f"{counted(self.added, 'case')} added{others}."
        if self.skipped:
            text += f" Skipped {', '.join(counted(n, kind) for kind, n in self.skipped.items())}."
        if self.withheld:
            text += (
                f" {counted(self.withheld, 'case')} will be searched but never shown, since by "
                "the DICOM header there may be text in the pixels."
            )
        if self.set_aside:
            text += (
                f" The labels and topics of {counted(self.set_aside, 'image')} that left are set "
                "aside, and return with the image."
            )
        return text + (f" Fitted {', '.join(self.fitted)}." if self.fitted else "")
