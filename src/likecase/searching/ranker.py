"""The one ranker. A search runs it on a collection, and an evaluation on each of its folds."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.cases.fingerprint import signatures
from likecase.cases.picture import Picture
from likecase.cases.scan import Scan
from likecase.ranking.neighbours import at_most, best_among
from likecase.searching.copies import Copies
from likecase.searching.index import Candidates
from likecase.searching.out_of_distribution import raw_likeness
from likecase.searching.queries import Query
from likecase.searching.regions import RegionSearch
from likecase.searching.request import SHORTLIST, EncodedQuery, Request
from likecase.searching.scoring import Scoring

GROWTH = 8
"""How many times deeper the ranker looks, each time that the patient rules leave too few hits."""

MOST_HIDDEN = 1000
"""In a large collection, how many of the query's own patient's cases are scored to be counted."""


@dataclass(frozen=True)
class Ranked:
    candidates: Candidates
    """The cases that were scored exactly."""
    scores: FloatArray
    places: IntArray
    """The hits in their order, as places among the candidates."""
    skipped: int
    """How many cases the limit on hits from one patient has passed over."""
    nearest: IntArray
    """The numbers of the eligible candidates that look most like the query, the closest first."""
    copies: Copies


def rank(request: Request, scoring: Scoring, k: int, per_patient: int = 0) -> Ranked:
    """The `k` best eligible cases, with at most `per_patient` from one patient unless that is 0."""
    index, depth = request.index, max(SHORTLIST, 2 * k)
    limit = per_patient if request.heeds_patients else 0
    while True:
        candidates = index.candidates(partial(_shortlist, request, scoring, depth))
        ranked = _rank_among(request, scoring, candidates, k, limit)
        is_exhausted = np.count_nonzero(request.eligible[candidates.numbers]) < depth
        if len(ranked.places) == k or is_exhausted or index.is_complete(candidates):
            return ranked
        depth *= GROWTH


def with_region_search(request: Request, query: Query) -> Request:
    """The request, changed to seek a marked query's region within the unmarked cases.

    It stays as it is if the cases are more like that region than like its whole picture, as crops
    of lesions are.
    """
    index, item, lesion = request.index, query.item, request.query
    if not (lesion and isinstance(item, Picture | Scan) and item.key.region):
        return request
    if query.proposal or not (request.eligible & index.is_unmarked).any():
        return request
    picture = item.unmarked() if isinstance(item, Scan) else replace(item, region=None)
    [signature] = signatures(picture.fingerprint())
    whole = EncodedQuery(*index.described(replace(query, item=picture)), signature)
    unmarked = replace(request, query=whole, batch_scores=None)
    as_whole = raw_likeness(unmarked, unmarked.nearest(SHORTLIST))
    if as_whole < raw_likeness(request, request.nearest(SHORTLIST)):
        return request
    marked = replace(picture, region=item.key.region)
    regions = RegionSearch(index, marked, whole.embeddings, lesion.embeddings, request.eligible)
    return replace(unmarked, regions=regions)


def _shortlist(request: Request, scoring: Scoring, depth: int) -> IntArray:
    hidden = np.array(request.hidden_own[:MOST_HIDDEN], int)
    return np.concatenate([hidden, *scoring.shortlist(depth)])


def _rank_among(
    request: Request, scoring: Scoring, candidates: Candidates, k: int, per_patient: int
) -> Ranked:
    eligible = request.eligible[candidates.numbers]
    nearest, copies = request.neighbours(candidates, request.eligible)
    first = np.zeros(0, int)
    scores = scoring.scores(candidates).astype(np.float64)
    if scoring.puts_copies_first and len(copies.numbers):
        first = np.concatenate([candidates.places([number]) for number in copies.numbers])
        scores[first] = np.maximum(copies.likeness, scores[eligible].max())
    if not per_patient:
        return Ranked(candidates, scores, _best(scores, eligible, first, k), 0, nearest, copies)
    depth = k
    while True:
        order = _best(scores, eligible, first, depth)
        places = at_most(per_patient, order.tolist(), candidates.patients)[:k]
        if len(places) == k or len(order) < depth:
            passed = np.flatnonzero(order == places[-1])[0] + 1 if len(places) == k else len(order)
            return Ranked(candidates, scores, places, int(passed) - len(places), nearest, copies)
        depth *= GROWTH


def _best(scores: FloatArray, eligible: BoolArray, first: IntArray, count: int) -> IntArray:
    """The places of the `count` best eligible cases, starting with those in `first`."""
    order = best_among(scores, eligible, count)
    if not len(first):
        return order
    return np.concatenate([first, order[~np.isin(order, first)]])[:count]
