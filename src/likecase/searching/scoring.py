"""Score every case for one query: plainly, or by labels, a topic or judgements."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray
from likecase.hits import Routing, Turn
from likecase.progress import notify
from likecase.ranking.feedback import informative
from likecase.ranking.neighbours import best_among
from likecase.ranking.novelty import outlines
from likecase.searching.index import Index
from likecase.searching.queries import NO_QUERY, Query
from likecase.searching.rules import AUTO, Rules
from likecase.searching.snapshot import Snapshot

# How many of the nearest cases are looked at for a copy of the query, or for anything like it.
NEAREST = 200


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
    unfamiliar: bool | None = None
    probabilities: FloatArray | None = None
    routing: Routing | None = None


def scored(
    snapshot: Snapshot, index: Index, query: Query, judged: Judged, allowed: BoolArray, rules: Rules
) -> Scored:
    itself = index.among(query.itself)
    own = itself if index.has_one_patient else itself | index.among(query.relatives)
    unseen = allowed & ~itself & ~index.among([*judged.liked, *judged.unliked])
    shown = unseen if rules.include_same_patient else unseen & ~own
    if unseen.any() and not shown.any():
        notify("Only the query's own patient is left; --include-same-patient shows those cases.")

    found, vector = Scored(np.zeros(len(own)), shown, own), None
    if query is not NO_QUERY:
        descriptors, vector = index.described(query)
        found = _for_query(snapshot, index, vector, replace(found, descriptors=descriptors), rules)
    before = None if vector is None else found.scores
    liked, unliked = index.places(judged.liked), index.places(judged.unliked)
    views, weights = None, None
    if rules.topic not in (None, AUTO):
        topic = snapshot.learnt(index, rules.topic, rules.method, *judged)
        views, weights, before = topic.views, topic.weights, topic.scores
        if vector is not None:
            seen = (
                vector
                if space is index.space
                else snapshot.index(space.method.name).described(query)[1]
                for space in topic.spaces
            )
            points = (
                space.method.views(space.model, own[None])
                for space, own in zip(topic.spaces, seen, strict=True)
            )
            before = topic.like({name: point for some in points for name, point in some.items()})
        found = replace(found, scores=before)
    elif len(liked) or len(unliked):
        found = replace(found, scores=index.space.refined(vector, before, liked, unliked))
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
    snapshot: Snapshot, index: Index, vector: FloatArray, found: Scored, rules: Rules
) -> Scored:
    plain = index.space.score(vector[None])[0]
    found = replace(found, plain=plain, unfamiliar=_is_unfamiliar(index, found, plain))
    if not (rules.learned or rules.topic == AUTO):
        return replace(found, scores=index.method.reranked(plain, index.space.vectors, found.shown))
    point = index.method.points(index.space.model, vector[None])[0]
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


def _is_unfamiliar(index: Index, found: Scored, plain: FloatArray) -> bool | None:
    nearest = best_among(plain, ~found.own, NEAREST)
    if not (index.method.flags_strangers and len(nearest)) or found.descriptors is None:
        return None
    cases = index.store.descriptors(index.method.features_key, index.cases.numbers[nearest])
    return bool(
        (outlines(cases) @ outlines([found.descriptors])[0]).max() < index.space.model["familiar"]
    )
