"""Groups of things that are linked, directly or through others."""

from collections.abc import Iterable, Sequence

import numpy as np

from likecase.arrays import IntArray


def linked(keys: Sequence[tuple[object, ...]], pairs: Iterable[Sequence[int]] = ()) -> IntArray:
    """Each row's group, where rows are linked by an equal key in one place, or as one of `pairs`.

    A key of None equals nothing. A group is named by one of its rows.
    """
    leaders = list(range(len(keys)))

    def leader(row: int) -> int:
        while leaders[row] != row:
            leaders[row] = leaders[leaders[row]]
            row = leaders[row]
        return row

    first: dict[tuple[int, object], int] = {}
    for row, values in enumerate(keys):
        for key in enumerate(values):
            if key[1] is not None:
                leaders[leader(row)] = leader(first.setdefault(key, row))
    for one, other in pairs:
        leaders[leader(one)] = leader(other)
    return np.array([leader(row) for row in range(len(keys))], int)
