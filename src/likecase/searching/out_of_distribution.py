"""Whether a query is unlike everything in the collection."""

from collections.abc import Sequence

import numpy as np

from likecase.arrays import IntArray
from likecase.cases.scan import Scan
from likecase.ranking.out_of_distribution import unit_descriptors
from likecase.searching.queries import Query
from likecase.searching.request import NEAREST, Request

UNMASKED_SLACK = 2
"""How many times further from the cases a lesion may lie if its extent had to be estimated."""

QUICK_LOOK = 4
"""How many cases that are known to be near are tried first. One like the query settles it."""


def raw_likeness(request: Request, numbers: IntArray) -> float:
    """The query's cosine to the most similar of these cases, with nothing fitted.

    For a series it is the median over its slices.
    """
    assert request.query
    method, store = request.index.method, request.index.store
    first_page = next(store.pages(method.features_key, numbers))
    cases = store.descriptors(method.features_key, first_page)
    theirs = unit_descriptors([row for case in cases for row in method.features.parts(case)])
    ours = unit_descriptors(method.features.parts(request.query.descriptors))
    return float(np.median((theirs @ ours.T).max(0)))


def is_out_of_distribution(
    request: Request, query: Query, nearest: Sequence[int] = ()
) -> bool | None:
    """Whether no other patient's case is as like the query as is usual. None if it cannot be told.

    `nearest` are cases near the query, the closest first, if any are known already.
    """
    if request.is_compared_whole:
        return None
    index, item = request.index, query.item
    volume = item.volume if isinstance(item, Scan) and not item.displayed else None
    lesion = volume.lesion if volume else None
    # One plane of a lesion is unlike the mean of three, whatever it shows.
    is_one_plane = volume and lesion and len(volume.voxels) == 1
    if is_one_plane or not (request.query and index.method.features.is_embedding):
        return None
    slack = UNMASKED_SLACK if lesion and lesion.mask is None else 1
    # Among copies the usual distance is 0, which rounding must not put out of reach.
    least = float(1 - slack * (1 - index.model["familiar"]) - 1e-5)
    near = [number for number in nearest[:QUICK_LOOK] if number not in request.own]
    if near and raw_likeness(request, np.array(near)) >= least:
        return False
    others = index.has & ~index.mask(request.own)
    if not others.any():
        return None
    return raw_likeness(request, index.nearest(request.query.embeddings, others, NEAREST)) < least
