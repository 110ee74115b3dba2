"""Labels that a user sets by hand, which override those of sources and tables."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from likecase.cases.labels import Labels
from likecase.cases.record import Record
from likecase.errors import UsageError
from likecase.sources.tables.columns import comparable
from likecase.store.store import Store


def set_labels(store: Store, records: Sequence[Record], labels: Labels, mode: str) -> None:
    """`mode` is set, add or drop. The last two leave each case's other labels as they are."""
    if mode not in ("set", "add", "drop"):
        raise UsageError(f"The mode is set, add or drop, not {mode!r}.")
    if mode != "set" and not labels:
        raise UsageError(f"Name a label to {mode}.")
    spelled = _usual_spellings(store, labels, records if mode == "set" else [])
    named = set(map(comparable, labels))

    def changed(record: Record) -> Labels:
        others = [] if mode == "set" else [a for a in record.labels if comparable(a) not in named]
        return tuple(sorted(others if mode == "drop" else [*others, *spelled]))

    _relabel(store, records, changed)


def reset_labels(store: Store, records: Sequence[Record]) -> None:
    _relabel(store, records, lambda _: None)


def _relabel(
    store: Store, records: Iterable[Record], hand_labels: Callable[[Record], Labels | None]
) -> None:
    """Give each case the hand labels that the function returns for it, as one step to undo."""
    step = store.history.step()
    for before in records:
        after = replace(before, hand_labels=hand_labels(before))
        if after != before:
            step.note_labels(before, after)
            store.cases.save(after)


def _usual_spellings(store: Store, labels: Labels, records: Sequence[Record]) -> Labels:
    """The labels as the other cases spell them, where they differ only in case or spacing.

    The cases that are being labelled have no say, so that all of a class can be spelled anew.
    """
    counts = store.cases.column("label").label_counts()
    counts -= Counter(label for record in records for label in record.labels)
    usual: dict[str, str] = {}
    for label, _ in counts.most_common():
        usual.setdefault(comparable(label), label)
    return tuple(sorted({usual.setdefault(comparable(label), label) for label in labels}))
