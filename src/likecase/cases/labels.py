"""A case's labels: none, one or several, written as one text with bars between them."""

from collections.abc import Iterable

SEPARATOR = "|"

Labels = tuple[str, ...]
"""Sorted, and without repeats."""


def split_labels(text: str | None) -> Labels:
    """`"Mass|Effusion"` → `("Effusion", "Mass")`."""
    return tuple(sorted({part.strip() for part in (text or "").split(SEPARATOR)} - {""}))


def join_labels(labels: Iterable[str]) -> str | None:
    """The one text of some labels, or None if there are none."""
    return SEPARATOR.join(sorted(set(labels))) or None
