"""Whether a query is like anything in the collection."""

import numpy as np

from likecase.arrays import IntArray
from likecase.cases.scan import Scan
from likecase.ranking.out_of_distribution import unit_descriptors
from likecase.searching.scoring import Asked

NEAREST = 200
"""How many of the nearest cases are looked at for a copy of the query, or for anything like it."""

ESTIMATED = 2
"""How much further from the cases a lesion may lie if its outline had to be estimated."""


def likeness(asked: Asked, numbers: IntArray) -> float:
    """To the most like of these cases, with nothing fitted. For a series, that of most slices."""
    assert asked.descriptors is not None
    method, store = asked.index.method, asked.index.store
    cases = store.descriptors(method.features_key, next(store.pages(method.features_key, numbers)))
    theirs = unit_descriptors([row for case in cases for row in method.features.parts(case)])
    return float(
        np.median((theirs @ unit_descriptors(method.features.parts(asked.descriptors)).T).max(0))
    )


def is_unfamiliar(asked: Asked, near: IntArray) -> bool | None:
    """`near` are cases near the query, if any are known. One that is like it settles the matter."""
    index, item = asked.index, asked.query.item
    solid = item.volume if isinstance(item, Scan) and not item.displayed else None
    lesion = solid.lesion if solid else None
    # One plane of a lesion is unlike the mean of three, whatever it shows.
    is_one_plane = solid and lesion and len(solid.voxels) == 1
    if is_one_plane or not (asked.seen and index.method.features.is_embedding):
        return None
    usual = (1 - index.model["familiar"]) * (ESTIMATED if lesion and lesion.mask is None else 1)
    # Among copies the usual distance is 0, which rounding must not put out of reach.
    least = float(1 - usual - 1e-5)
    negatives = [number for number in near[:4].tolist() if number not in asked.own]
    if negatives and likeness(asked, np.array(negatives)) >= least:
        return False
    among = index.has.copy()
    among[asked.own] = False
    return (
        likeness(asked, index.nearest(asked.seen, among, NEAREST)) < least if among.any() else None
    )
