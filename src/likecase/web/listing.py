"""A collection's counts, values and map as the page takes them."""

import hashlib
from collections import Counter
from collections.abc import Hashable
from functools import lru_cache
from typing import Any

import numpy as np

from likecase.collection import Collection
from likecase.searching.conditions import Where

FEW_IDS = 500
"""Up to this many are quicker to look up one by one than in a list of all ids."""
MAP_SIDE = 10_000
"""The map's points are whole numbers up to this."""


def public_version(version: Hashable) -> str:
    """A text that changes whenever a version does. The version itself holds the secret key."""
    return hashlib.sha256(repr(version).encode()).hexdigest()[:16]


class Listing:
    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._info_at = lru_cache(1)(lambda version: collection.info())

    def info(self) -> dict[str, Any]:
        """`Collection.info`, which is kept until the collection changes."""
        return dict(self._info_at(self._collection.cases.version()))

    def ids(self, where: Where, among: list[str] | None) -> list[str]:
        """The ids of the cases that meet the conditions, of all or of those `among`."""
        cases = self._collection.cases
        if among is None:
            return cases.ids(where)
        if not where and len(among) <= FEW_IDS:
            return [id for id in among if id in cases]
        matching = set(cases.ids(where))
        return [id for id in among if id in matching]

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
