"""A collection's manifest, with more columns."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from likecase.arrays import IntArray
from likecase.results.exports import check_csv_name, manifest_headings, manifest_row
from likecase.results.rows import write_rows
from likecase.store.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, repr=False)
class CaseTable:
    """One row a case, in the order of indexing. Cases removed since are left out."""

    store: Store
    numbers: IntArray
    columns: Mapping[str, Sequence[object]]
    """A cell, or None, for each of `numbers`. They replace any columns of those names."""

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write it as a manifest, which can be indexed."""
        check_csv_name(path)
        write_rows(path, self._headings(), self._rows())

    def to_frame(self) -> DataFrame:
        import pandas

        return pandas.DataFrame(list(self._rows()), columns=self._headings()).infer_objects()

    def _headings(self) -> list[str]:
        usual = manifest_headings(self.store)
        return list(dict.fromkeys([*usual[:4], *self.columns, *usual[4:]]))

    def _rows(self) -> Iterator[dict[str, Any]]:
        places = np.zeros(self.numbers.max(initial=0) + 1, int)
        places[self.numbers] = np.arange(len(self.numbers))
        for record in self.store.cases.paged(np.sort(self.numbers)):
            more = {name: cells[places[record.number]] for name, cells in self.columns.items()}
            yield manifest_row(record) | more
