"""Write what a table of labels says onto the cases that its rows have matched."""

from collections.abc import Mapping
from dataclasses import replace

from likecase.cases.record import Record
from likecase.indexing.erasing import remove
from likecase.indexing.ledger import Ledger
from likecase.store.history import Step
from likecase.store.patients import claim_of
from likecase.store.store import Store


class TableWriter:
    def __init__(self, store: Store, ledger: Ledger, step: Step) -> None:
        self._store, self._ledger, self._step = store, ledger, step
        self._identities, self._has_removals = store.cases.identities, bool(store.removals)
        self.barred = 0
        """How many new cases it has shown to be of a removed patient, and so has taken out."""

    def apply(self, before: Record, cells: Mapping[str, str]) -> Record:
        """Save a case with these cells. An empty one clears what a table had said in its column."""
        blanks = dict.fromkeys(cells, "")
        table = before.table.updated(blanks | self._identities.protected(cells))
        if table == before.table:
            return before
        record = replace(before, table=table)
        is_new = record.number >= self._ledger.first_new
        if not is_new:
            self._step.note_labels(before, record)
        self._store.cases.save(record)
        claim = claim_of(self._identities, record.facts, record.header)
        if is_new and self._has_removals and self._store.removals.of_patient(claim):
            remove(self._store, [record])
            self.barred += 1
        return record
