"""Whether a query is unlike everything in the collection."""

from collections.abc import Sequence

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.cases.modality import modality_group
from likecase.cases.scan import Scan
from likecase.ranking.out_of_distribution import VOTES, likeness
from likecase.searching.queries import Query
from likecase.searching.request import Request

COMPARED = 200
"""A query is compared with at most so many cases, those that are nearest in appearance."""

UNMASKED_SLACK = 2
"""How many times further from the cases a lesion may lie if its extent had to be estimated."""


def raw_likeness(request: Request, numbers: IntArray) -> float:
    """The query's cosine to the most similar of these cases, with nothing fitted."""
    return float(_likeness(request, numbers)[0])


def is_out_of_distribution(
    request: Request, query: Query, nearest: Sequence[int] = ()
) -> bool | None:
    """Whether no other patient's case is as like the query as is usual. None if it cannot be told.

    Only cases that may be of the modality in its header count. `nearest` are cases near the query,
    the closest first, if any are known already.
    """
    index = request.index
    others = index.has & ~index.mask(request.own)
    if not (request.query and others.any()):
        return None
    if (same_modality := _may_share_modality(request, query)) is not None:
        others &= same_modality
    if not others.any():
        return True
    if (least := _least_likeness(request, query)) is None:
        return None

    def falls_short(numbers: IntArray) -> bool:
        return bool((_likeness(request, numbers)[: len(least)] < least).any())

    # A few cases mostly settle it as familiar, and the hits are at hand.
    near = np.array([number for number in nearest[:VOTES] if others[number]])
    if len(near) == VOTES and not falls_short(near):
        return False
    embeddings = request.query.embeddings
    return all(falls_short(index.nearest(embeddings, others, n)) for n in (VOTES, COMPARED))


def _may_share_modality(request: Request, query: Query) -> BoolArray | None:
    """The cases that are not known to be of another modality. None if the query has none."""
    case = query.item or query.record
    if not (case and (group := modality_group(case.header.get("modality")))):
        return None
    modalities = request.index.store.cases.column("modality")
    return modalities.where(lambda cell: modality_group(cell) in (group, None))


def _least_likeness(request: Request, query: Query) -> FloatArray | None:
    """What the query must reach in each aspect. None if its pixels cannot tell."""
    index, item = request.index, query.item
    volume = item.volume if isinstance(item, Scan) and not item.displayed else None
    lesion = volume.lesion if volume else None
    # One plane of a lesion is unlike the mean of three, whatever it shows.
    is_one_plane = volume and lesion and len(volume.voxels) == 1
    if is_one_plane or request.is_compared_whole or not index.method.features.is_embedding:
        return None
    is_estimated = query.proposal or (lesion and lesion.mask is None)
    slack = UNMASKED_SLACK if is_estimated else 1
    # Among copies the usual distance is 0, which rounding must not put out of reach.
    return np.atleast_1d(1 - slack * (1 - index.model["familiar"]) - 1e-5)


def _likeness(request: Request, numbers: IntArray) -> FloatArray:
    """In each aspect, how like these cases the query is. For a series, the median of its slices."""
    assert request.query
    method, store = request.index.method, request.index.store
    first_page = next(store.pages(method.features_key, numbers))
    cases = store.descriptors(method.features_key, first_page)
    theirs = method.aspects([part for case in cases for part in method.features.parts(case)])
    ours = method.aspects(method.features.parts(request.query.descriptors))
    return np.asarray(np.median(likeness(ours, theirs), axis=0))
