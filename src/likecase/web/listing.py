"""A collection's counts, values and map as the page takes them."""

from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np

from likecase.collection import Collection
from likecase.searching.conditions import Where

MAP_SIDE = 10_000
"""The map's points are whole numbers up to this."""


class Listing:
    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._info_at = lru_cache(1)(lambda version: collection.info())

    def info(self) -> dict[str, Any]:
        """`Collection.info`, which is kept until the collection changes."""
        return dict(self._info_at(self._collection.cases.version()))

    def values(self, column: str) -> list[tuple[str, int]]:
        """A column's values and their counts, the commonest first. Patients are not listed."""
        is_open = column in ("label", *self.info()["columns"])
        return self._collection.cases.values(column).most_common() if is_open else []

    def map(self, method: str | None, where: Where) -> dict[str, list[Any]]:
        """Parallel lists, as `outputs.Map` describes them."""
        found = self._collection.cases.map(method, where)
        counts = Counter(label for labels in found.labels for label in labels)
        code_of = {label: code for code, (label, _) in enumerate(counts.most_common())}
        place_of = {labels: place for place, labels in enumerate(dict.fromkeys(found.labels))}
        label_sets = [sorted(code_of[label] for label in labels) for labels in place_of]
        label_set = [place_of[labels] for labels in found.labels]
        x, y = np.rint(MAP_SIDE * found.points).astype(int).T.tolist()
        return {
            "id": found.ids,
            "x": x,
            "y": y,
            "label": [max(label_sets[place], default=-1) for place in label_set],
            "labels": list(code_of),
            "label_set": label_set,
            "label_sets": label_sets,
        }
