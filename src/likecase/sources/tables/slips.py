"""Slips that a manifest and a table of labels have in common."""

from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches

from likecase.progress import notify
from likecase.sources.tables.columns import comparable, is_identifying
from likecase.sources.tables.parsing import Table


def check_columns(table: Table) -> None:
    for wanted in ("label", "patient"):
        if wanted not in table.columns and (
            near := get_close_matches(wanted, table.columns, 1, 0.8)
        ):
            if near[0] in ("patient_id", "patient_age", "patient_sex"):
                continue
            raise table.fault(
                table.header_row,
                f"is the column {near[0]!r} meant to be {wanted!r}? "
                f"Rename it, or add a column {wanted!r} beside it.",
            )
    if private := [name for name in table.columns if name != "accession" and is_identifying(name)]:
        notify(f"{table.name}: left out {', '.join(private)}, which could identify a patient.")


def usual_spellings(table: Table, labels: Iterable[str]) -> dict[str, str]:
    """Labels that differ only in letter case or spacing → the one that the table uses most."""
    usual: dict[str, str] = {}
    spellings = {
        label: usual.setdefault(comparable(label).rstrip("."), label)
        for label, _ in Counter(labels).most_common()
    }
    for label, spelling in spellings.items():
        if label != spelling:
            notify(f"{table.name}: the label {label!r} is read as {spelling!r}.")
    return spellings
