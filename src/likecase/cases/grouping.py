"""Groups of things that are linked, directly or through others."""

import numpy as np

from likecase.arrays import IntArray


def linked(*keys: IntArray, pairs: IntArray | None = None) -> IntArray:
    """Each row's group, where an equal value in any key links rows, and so does a pair."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = np.arange(len(keys[0]))
    links = [] if pairs is None else [pairs.T]
    for key in keys:
        _, firsts, values = np.unique(key, return_index=True, return_inverse=True)
        links.append(np.stack([rows, firsts[values]]))
    ends = np.hstack(links)
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (len(rows),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1])


def members_of(groups: IntArray) -> list[IntArray]:
    """The rows of each group, in the order of their first rows."""
    order = np.argsort(groups, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []
    return sorted(parts, key=lambda rows: rows[0])
