"""Apply a table of labels to the cases that its rows name."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from likecase.cases.record import Record
from likecase.indexing.table_facts import TableWriter
from likecase.progress import counted, notify
from likecase.sources.tables.columns import comparable
from likecase.sources.tables.labels import LabelRow, LabelTable
from likecase.sources.tables.paths import parts_of
from likecase.store.cases import PATH
from likecase.store.store import Store


def join(store: Store, labels: LabelTable, writer: TableWriter) -> int:
    """Label all matching cases, or none if rows conflict. Gives the number matched."""
    used: set[int] = set()
    matched = overruled = 0
    with store.changing_cases():
        for record, rows in _matches(store, labels):
            cells: dict[str, str] = {}
            firsts: dict[str, LabelRow] = {}
            for row in rows:
                for earlier in firsts.values():
                    labels.refuse_conflict(earlier, row)
                firsts |= dict.fromkeys(row.facts.keys() - firsts, row)
                cells |= row.facts
                used.add(row.number)
            matched += 1
            saved = writer.apply(record, cells)
            overruled += saved.labels != saved.facts.labels
    name = labels.table.name
    # Rows are named by number: their keys may be identifiers.
    if unmatched := [str(row.number) for row in labels.rows if row.number not in used]:
        shown = ", ".join(unmatched[:20]) + (", …" if len(unmatched) > 20 else "")
        are_numbers = all(row.typed.isdigit() for row in labels.rows if row.number not in used)
        notify(
            f"{name}: {counted(len(unmatched), 'row')} unmatched, naming no single case by "
            f"{labels.key}: row {shown}."
            + (" A spreadsheet may have dropped leading zeros." if are_numbers else "")
        )
    if overruled:
        notify(f"{name}: kept the edited label of {counted(overruled, 'case')}.")
    return matched


def _matches(store: Store, labels: LabelTable) -> Iterator[tuple[Record, list[LabelRow]]]:
    identities, key = store.cases.identities, labels.key
    by_value: dict[str | None, list[LabelRow]] = defaultdict(list)
    files = _files(store, labels) if key == "path" else {}
    for row in labels.rows:
        if key == "path":
            by_value[files.get(row.number)].append(row)
        elif key.startswith("patient"):
            by_value[identities.patient(row.value)].append(row)
        elif row.value:
            by_value[identities.hashed(key, row.value) if key == "accession" else row.value].append(
                row
            )
    by_value.pop(None, None)
    columns = {"path": [PATH], "patient": ["patient_key", "patient_id"]}
    named = [
        store.cases.column(name)
        .spelt(str if key == "path" else str.casefold)
        .among(map(str, by_value))
        for name in columns.get(key.removesuffix("_id"), [key])
    ]
    for record in store.cases.paged(np.flatnonzero(np.any(named, 0))):
        facts = record.header | record.facts.to_cells()
        if key == "path":
            values = {record.path}
        elif key.startswith("patient"):
            values = {identities.patient(facts.get("patient")), facts.get("patient_id")}
        else:
            values = {facts.get(key, "").casefold()}
        rows = [row for value in values for row in by_value.get(value, ())]
        if rows := [row for row in rows if not row.lesion or _marks(row, record)]:
            yield record, sorted(rows, key=lambda row: row.number)


def _marks(row: LabelRow, record: Record) -> bool:
    """A row's slice says nothing against a case that was given none."""
    cells = record.cells()
    return all(
        comparable(cells.get(name, "")) == cell or (name == "slice" and record.place.slice is None)
        for name, cell in row.lesion.items()
    )


def _files(store: Store, labels: LabelTable) -> dict[int, str]:
    """Each row's file: the one that its path leads to, or else the only one that ends that way."""
    held = set(store.cases.column(PATH).values[1:])
    files = {row.number: row.value for row in labels.rows if row.value in held}
    endings = {
        row.number: tuple(parts_of(row.typed)) for row in labels.rows if row.number not in files
    }
    found: dict[tuple[str, ...], set[str]] = {ending: set() for ending in endings.values()}
    for path in held if found else ():
        parts = parts_of(path)
        for start in range(len(parts)):
            if (paths := found.get(tuple(parts[start:]))) is not None:
                paths.add(path)
    return files | {
        number: min(found[ending]) for number, ending in endings.items() if len(found[ending]) == 1
    }
