"""Whether a query is like anything in a collection, judged without labels.

Cases are compared in some aspects, each a unit vector a case. The first is their appearance. Any
others say what kind of image they are, such as its modality.
"""

from collections.abc import Sequence

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray, unit_blocks

FALSE_ALARMS = 0.03
"""The share of a collection's own cases that fall short in any aspect."""

VOTES = 10
"""A query's kind is compared with that of so many cases, the nearest in appearance.

The best match would not do: among thousands, some are always taken for another kind.
"""

SAME_KIND = 0.96
"""A likeness of kind that is always enough, however uniform the collection is."""


def unit_descriptors(descriptors: Sequence[Array]) -> FloatArray:
    """Unit vectors with nothing fitted, so that held cases and queries are measured alike."""
    return unit_blocks(np.array(descriptors, np.float32))


def likeness(queries: Sequence[FloatArray], cases: Sequence[FloatArray]) -> FloatArray:
    """Queries × aspects: how like the most similar of the cases each query is."""
    return _of_nearest(queries[0] @ cases[0].T, queries[1:], cases[1:])


def least_usual_likeness(cases: Sequence[FloatArray], patients: IntArray) -> FloatArray:
    """For each aspect, the likeness to other patients that nearly all of these cases reach."""
    appearance = np.where(patients[:, None] == patients, -1, cases[0] @ cases[0].T)
    found = _of_nearest(appearance, cases[1:], cases[1:])
    # Every aspect gives up equally many of its lowest cases, and together they give up few.
    lowest_ranks = found.argsort(0).argsort(0).min(1)
    rank = int(np.quantile(lowest_ranks, FALSE_ALARMS, method="lower"))
    least: FloatArray = np.sort(found, 0)[rank]
    least[1:] = least[1:].clip(max=SAME_KIND)
    return least


def _of_nearest(
    appearance: FloatArray, queries: Sequence[FloatArray], cases: Sequence[FloatArray]
) -> FloatArray:
    """Queries × aspects, from the cosines of appearance and the vectors of the other aspects."""
    votes = min(VOTES, appearance.shape[1])
    nearest = np.argpartition(appearance, -votes)[:, -votes:]
    of_kinds = [
        np.vecdot(ours, theirs[nearest].mean(1))
        for ours, theirs in zip(queries, cases, strict=True)
    ]
    return np.column_stack([appearance.max(1), *of_kinds])
