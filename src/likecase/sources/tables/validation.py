"""Slips that every kind of table has in common."""

from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches

from likecase.progress import notify
from likecase.sources.tables.columns import comparable, is_identifying
from likecase.sources.tables.parsing import Table


def check_columns(table: Table) -> None:
    others = set(table.columns) - {"patient_id", "patient_age", "patient_sex"}
    for wanted in ("label", "patient"):
        if wanted not in others and (near := get_close_matches(wanted, others, 1, 0.8)):
            raise table.fault(
                table.header_row,
                f"is the column {near[0]!r} meant to be {wanted!r}? "
                f"Rename it, or add a column {wanted!r} beside it.",
            )
    if private := [name for name in table.columns if name != "accession" and is_identifying(name)]:
        notify(f"{table.name}: left out {', '.join(private)}, which could identify a patient.")


def usual_spellings(name: str, labels: Iterable[str | None]) -> dict[str | None, str]:
    """A label → the commonest that differs from it only in letter case or spacing, if another."""
    usual: dict[str, str] = {}
    spellings: dict[str | None, str] = {}
    for label, _ in Counter(filter(None, labels)).most_common():
        if label != (spelling := usual.setdefault(comparable(label).rstrip("."), label)):
            notify(f"{name}: the label {label!r} is read as {spelling!r}.")
            spellings[label] = spelling
    return spellings
