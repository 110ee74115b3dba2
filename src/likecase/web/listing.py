"""A collection's cases in pages and on a map. What is slow is kept until the collection changes."""

import threading
from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray
from likecase.cases.case import Case
from likecase.collection import Collection
from likecase.parallel import batched
from likecase.pipeline.embeddings import Embeddings
from likecase.ranking.layout import layout
from likecase.searching.conditions import Where

PLACES = 10_000
"""Along each side of the map."""

MOST_ON_MAP = 50_000


class Listing:
    def __init__(self, collection: Collection) -> None:
        self._collection, self._store = collection, collection.store
        self._info = lru_cache(1)(lambda _: collection.info())
        self._layout, self._laying_out = lru_cache(4)(self._lay_out), threading.Lock()

    def info(self) -> dict[str, Any]:
        with self._store.database.transaction():
            return dict(self._info(self._store.revision()))

    def page(self, where: Where, offset: int, limit: int) -> tuple[int, list[Case]]:
        """How many match, and some of them in the order in which they were indexed."""
        with self._collection.searcher.current() as snapshot:
            numbers = snapshot.numbers[snapshot.matching(where)[snapshot.numbers]]
            records = self._store.cases.numbered(numbers[offset : offset + limit])
        return len(numbers), [record.to_case(Case) for record in records]

    def values(self, column: str) -> list[tuple[str, int]]:
        """A column's values and their counts, the commonest first. Patients are not listed."""
        is_open = column in ("label", *self.info()["columns"])
        return self._store.cases.column(column).counts().most_common() if is_open else []

    def map(self, method: str | None, where: Where) -> dict[str, list[Any]]:
        """Parallel lists. `label` counts into `labels`, and is −1 for a case without one."""
        with self._collection.searcher.current() as snapshot, self._laying_out:
            # A new label moves no case, so it does not cost a new layout.
            name = snapshot.methods(method)[0].name
            numbers, places, ids = self._layout(name, snapshot.revision[:2])
            shown = snapshot.matching(where)[numbers]
            labels = snapshot.column("label").at(numbers[shown]).tolist()
        names = [name for name, _ in Counter(filter(None, labels)).most_common()]
        codes = {name: code for code, name in enumerate(names)}
        x, y = np.rint(PLACES * places[shown]).astype(int).T.tolist()
        label = [codes.get(label, -1) for label in labels]
        return {"id": ids[shown].tolist(), "x": x, "y": y, "label": label, "labels": names}

    def _lay_out(self, name: str, _: object) -> tuple[IntArray, FloatArray, Array]:
        store, method = self._store, self._collection.catalogue.named(name)
        numbers, _ = store.cases.ordered(store.methods.encoded(name), MOST_ON_MAP)
        pages = [
            Embeddings(method, {}, *store.methods.vectors(name, page)).vectors
            for page in batched(numbers.tolist(), 256)
        ]
        places = layout(np.concatenate(pages)) if pages else np.zeros((0, 2))
        return numbers, places, store.cases.ids().at(numbers)
