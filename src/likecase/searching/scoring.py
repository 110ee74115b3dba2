"""Score every case for one query: plainly, or by labels, a topic or judgements."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray
from likecase.hits import Routing, Turn
from likecase.progress import notify
from likecase.ranking.feedback import informative
from likecase.ranking.neighbours import best_among
from likecase.ranking.novelty import outlines
from likecase.scan import Scan
from likecase.searching.index import Index
from likecase.searching.queries import NO_QUERY, Query
from likecase.searching.rules import AUTO, Rules
from likecase.searching.snapshot import Snapshot
from likecase.space import Space

# How many of the nearest cases are looked at for a copy of the query, or for anything like it.
NEAREST = 200

ESTIMATED = 2
"""How much further from the cases a lesion may lie if its outline had to be estimated."""


class Judged(NamedTuple):
    liked: tuple[int, ...]
    unliked: tuple[int, ...]


@dataclass(frozen=True)
class Scored:
    scores: FloatArray
    shown: BoolArray
    """The cases that may be hits."""
    own: BoolArray
    """The query itself and its patient's cases."""
    plain: FloatArray | None = None
    descriptors: Array | None = None
    seen: Space | None = None
    """The query, as the method sees it."""
    unfamiliar: bool | None = None
    probabilities: FloatArray | None = None
    routing: Routing | None = None


def scored(
    snapshot: Snapshot, index: Index, query: Query, judged: Judged, allowed: BoolArray, rules: Rules
) -> Scored:
    itself = index.among(query.itself)
    own = itself if index.has_one_patient else itself | index.among(query.relatives)
    known = [*judged.liked, *judged.unliked]
    if rules.suggest and (stored := snapshot.topics.get(rules.topic or AUTO)):
        known += stored.members + stored.strangers
    unseen = allowed & ~itself & ~index.among(known)
    shown = unseen if rules.include_same_patient else unseen & ~own
    if unseen.any() and not shown.any():
        notify("Only the query's own patient is left; --include-same-patient shows those cases.")

    found = Scored(np.zeros(len(own)), shown, own)
    if query is not NO_QUERY:
        descriptors, seen = index.described(query)
        plain = index.space.scores(seen)[0]
        unfamiliar = _is_unfamiliar(index, query, descriptors, best_among(plain, ~own, NEAREST))
        found = Scored(plain, shown, own, plain, descriptors, seen, unfamiliar)
        found = _for_query(snapshot, index, seen, found, rules)
    before = found.scores if found.seen else None
    liked, unliked = index.places(judged.liked), index.places(judged.unliked)
    views, weights = None, None
    if rules.topic not in (None, AUTO):
        topic = snapshot.learnt(index, rules.topic, rules.method, *judged)
        views, weights, before = topic.views, topic.weights, topic.scores
        if found.seen:
            points: dict[str, FloatArray] = {}
            for space in topic.spaces:
                other = snapshot.index(space.method.name)
                points |= (found.seen if other is index else other.described(query)[1]).views
            before = topic.like(points)
        found = replace(found, scores=before)
    elif len(liked) or len(unliked):
        found = replace(found, scores=index.space.refined(found.seen, before, liked, unliked))
    if rules.suggest:
        asked = informative(
            before,
            views or index.space.views,
            liked,
            unliked,
            3 * rules.k,
            barred=~shown,
            weights=weights,
        )
        scores = np.zeros(len(own))
        scores[asked] = 1 - np.arange(len(asked)) / max(len(asked), 1)
        found = replace(found, scores=scores)
    return found


def _for_query(
    snapshot: Snapshot, index: Index, seen: Space, found: Scored, rules: Rules
) -> Scored:
    plain = found.scores
    if not (rules.learned or rules.topic == AUTO):
        return replace(found, scores=index.method.reranked(plain, index.space.vectors, found.shown))
    point = seen.points[0]
    if rules.learned:
        scores, probabilities = index.learned(point, plain, found.own)
        return replace(found, scores=scores, probabilities=probabilities)
    if found.unfamiliar:
        return replace(found, scores=plain, routing=Routing())
    levels = snapshot.levels(rules.route)
    router = snapshot.router(index, levels)
    route = router(point, found.own)
    steps = filter(None, (*route.steps, route.declined))
    turns = [
        Turn(level, step.label, round(step.confidence, 4), step.patients)
        for level, step in zip(levels, steps, strict=False)
    ]
    routing = Routing(turns[: len(route.steps)], turns[-1] if route.declined else None)
    return replace(found, scores=router.scores(route, plain, found.own), routing=routing)


def _is_unfamiliar(
    index: Index, query: Query, descriptors: Array, nearest: IntArray
) -> bool | None:
    solid = query.item.volume if isinstance(query.item, Scan) and not query.item.displayed else None
    lesion = solid.lesion if solid else None
    # One plane of a lesion is unlike the mean of three, whatever it shows.
    is_one_plane = solid and lesion and len(solid.voxels) == 1
    if is_one_plane or not (index.method.flags_strangers and len(nearest)):
        return None
    method, store = index.method, index.store
    page = next(store.pages(method.features_key, index.cases.numbers[nearest]))
    rows = [
        row for case in store.descriptors(method.features_key, page) for row in method.rows(case)
    ]
    likeness = (outlines(rows) @ outlines(method.rows(descriptors)).T).max(0)
    usual = (1 - index.space.model["familiar"]) * (
        ESTIMATED if lesion and lesion.mask is None else 1
    )
    # Among copies the usual distance is 0, which rounding must not put out of reach.
    return bool(1 - np.median(likeness) > usual + 1e-5)
