"""A collection's cases in pages and on a map. What is slow is kept until the collection changes."""

import json
import threading
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray
from likecase.case import Case
from likecase.collection import Collection
from likecase.errors import UsageError
from likecase.parallel import batched
from likecase.ranking.layout import layout
from likecase.searching.filters import Where, column_values, matching
from likecase.space import Space

PLACES = 10_000
"""Along each side of the map."""

MOST_ON_MAP = 50_000


class Page(NamedTuple):
    total: int
    cases: list[Case]


class Listing:
    def __init__(self, collection: Collection) -> None:
        self._collection, self._store = collection, collection.store
        self._kept = lru_cache(32)(lambda _, work, *arguments: work(*arguments))
        self._layout = lru_cache(4)(self._lay_out)
        self._laying_out = threading.Lock()

    def info(self) -> dict[str, Any]:
        return dict(self._current(self._collection.info))

    def page(self, where: Where, offset: int, limit: int) -> Page:
        """In the order in which they were indexed."""
        with self._store.database.transaction():
            numbers = self._current(self._matching, json.dumps(where))
            records = self._store.cases.numbered(numbers[offset : offset + limit])
        return Page(len(numbers), [record.public(Case) for record in records])

    def values(self, column: str) -> list[tuple[str, int]]:
        """A column's values and their counts, the commonest first. Patients are not listed."""
        return list(self._current(self._values, column))

    def map(self, method: str | None, where: Where) -> dict[str, list[Any]]:
        """Parallel lists. `label` counts into `labels`, and is −1 for a case without one."""
        with self._store.database.transaction():
            held = list(self._store.methods())
            if (method := method or held[0]) not in held:
                raise UsageError(f"The collection holds {', '.join(held)}, not {method}.")
            with self._laying_out:
                # A new label moves no case, so it does not cost a new layout.
                numbers, places, ids = self._layout(method, self._store.revision()[:2])
            shown = np.isin(numbers, self._current(self._matching, json.dumps(where)))
            labels = self._current(self._store.cases.column, "label").at(numbers[shown]).tolist()
        names = [name for name, _ in Counter(filter(None, labels)).most_common()]
        codes = {name: code for code, name in enumerate(names)}
        x, y = np.rint(PLACES * places[shown]).astype(int).T.tolist()
        return {
            "id": ids[shown].tolist(),
            "x": x,
            "y": y,
            "label": [codes.get(label, -1) for label in labels],
            "labels": names,
        }

    def _current(self, work: Callable[..., Any], *arguments: object) -> Any:
        with self._store.database.transaction():
            return self._kept(self._store.revision(), work, *arguments)

    def _matching(self, where: str) -> IntArray:
        numbers: IntArray = self._current(self._store.cases.numbers)
        return numbers[matching(self._store, json.loads(where))[numbers]]

    def _values(self, column: str) -> list[tuple[str, int]]:
        if column not in ("label", *self.info()["columns"]):
            return []
        return column_values(self._store, column).counts().most_common()

    def _lay_out(self, name: str, _: object) -> tuple[IntArray, FloatArray, Array]:
        store, method = self._store, self._collection.catalogue.named(name)
        numbers, _ = store.cases.ordered(store.encoded(name), MOST_ON_MAP)
        pages = [
            Space(method, {}, *store.vectors(name, page)).vectors
            for page in batched(numbers.tolist(), 256)
        ]
        places = layout(np.concatenate(pages)) if pages else np.zeros((0, 2))
        return numbers, places, store.cases.column("id").at(numbers)
