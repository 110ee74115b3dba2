"""The ways to score cases for one search: plainly, or by labels, a topic or judgements."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray
from likecase.pipeline.embeddings import Embeddings
from likecase.ranking.feedback import POOL, Relevance, Views
from likecase.ranking.label_prediction import FEWEST_PATIENTS
from likecase.ranking.learned import OtherCases
from likecase.ranking.neighbours import best, best_among
from likecase.ranking.topics import two_steps
from likecase.results.hits import Routing, Turn
from likecase.searching.index import Candidates, Index
from likecase.searching.queries import Query
from likecase.searching.regions import Finder
from likecase.searching.rules import AUTO, Rules
from likecase.searching.snapshot import Snapshot
from likecase.searching.topical import Topical

LIKELY, MOST_LIKELY = 0.02, 8

WIDER = 8
"""How many more cases are proposed, where they are scored by more than what proposed them."""


class Judged(NamedTuple):
    liked: tuple[int, ...]
    unliked: tuple[int, ...]


@dataclass(frozen=True)
class Asked:
    snapshot: Snapshot
    index: Index
    query: Query
    descriptors: Array | None
    seen: Embeddings | None
    """The query, as the method sees it."""
    own: Sequence[int]
    """The query itself and its patient's cases."""
    shown: BoolArray
    """By number, the cases that may be hits."""
    judged: Judged
    rules: Rules
    finder: Finder | None = None
    """Where the query's region is sought within whole pictures."""

    def nearest(self, count: int, among: BoolArray | None = None) -> IntArray:
        """At least those."""
        assert self.seen
        among = self.shown if among is None else among
        found = self.index.nearest(self.seen, among, count)
        return np.union1d(found, self.finder.proposed(among, count)) if self.finder else found

    @cached_property
    def plain(self) -> Callable[[Candidates], FloatArray]:
        """The check for copies, the scoring and the differential all ask for the same pool's."""
        seen = self.seen
        assert seen
        return lru_cache(1)(
            self.finder.scores if self.finder else lambda p: p.space.scores_of(seen)
        )


@dataclass(frozen=True)
class Scoring:
    scores: Callable[[Candidates], FloatArray]
    proposed: Callable[[int], list[IntArray]]
    """Where there are too many cases to score all: some that include the best so many."""
    likely: Sequence[tuple[str, float | None, int]] | None = None
    """Labels, their probabilities, and how many patients stand behind them."""
    routing: Routing | None = None


def scoring(asked: Asked, *, unfamiliar: bool | None) -> Scoring:
    rules, (liked, unliked) = asked.rules, asked.judged
    topical = None
    if rules.topic not in (None, AUTO):
        topical = asked.snapshot.topical(asked.index, rules.topic, rules.method, liked, unliked)
        found: Scoring | None = _by_topic(asked, topical)
    elif not asked.seen:
        found = None
    elif rules.learned:
        found = _by_labels(asked, asked.seen)
    elif rules.topic == AUTO:
        found = replace(_plainly(asked), routing=Routing()) if unfamiliar else _routed(asked)
    else:
        found = _plainly(asked)
    if rules.suggest:
        return _suggesting(asked, found, topical)
    return found if found and (topical or not (liked or unliked)) else _refined(asked, found)


def _plainly(asked: Asked) -> Scoring:
    method = asked.index.method

    def scores(pool: Candidates) -> FloatArray:
        return method.reranked(asked.plain(pool), pool.space.vectors, asked.shown[pool.numbers])

    return Scoring(scores, lambda n: [asked.nearest(WIDER * n if method.ranking.reranker else n)])


def _by_labels(asked: Asked, seen: Embeddings) -> Scoring:
    snapshot, index, point = asked.snapshot, asked.index, seen.points[0]
    known, learned = snapshot.learned(index)
    own = known.holds(asked.own)
    chances = learned.probabilities(point, own)
    likely = []
    for place, label in enumerate(best(chances, MOST_LIKELY)):
        if chances[label] >= LIKELY or (not place and chances[label]):
            patients = learned.patients_with(label, own)
            stated = round(float(chances[label]), 4) if patients >= FEWEST_PATIENTS else None
            likely.append((learned.names[label], stated, patients))

    def scores(pool: Candidates) -> FloatArray:
        others = None if pool is known else _others(asked, pool, ["label"])
        return learned.scores(point, chances, asked.plain(pool), own, others)

    def proposed(count: int) -> list[IntArray]:
        labels = snapshot.column("label")
        groups = (asked.shown & labels.having(name) for name, _, _ in likely[:2])
        return [asked.nearest(WIDER * count), *(asked.nearest(count, group) for group in groups)]

    return Scoring(scores, proposed, likely)


def _routed(asked: Asked) -> Scoring:
    assert asked.seen
    snapshot = asked.snapshot
    levels = snapshot.levels(asked.rules.route)
    known, router = snapshot.router(asked.index, levels)
    own = known.holds(asked.own)
    route = router(asked.seen.points[0], own)
    turns = [
        Turn(level, step.label, round(step.confidence, 4), step.patients)
        for level, step in zip(levels, filter(None, (*route.steps, route.declined)), strict=False)
    ]

    def scores(pool: Candidates) -> FloatArray:
        others = None if pool is known else _others(asked, pool, levels)
        return router.scores(route, asked.plain(pool), own, others)

    def proposed(count: int) -> list[IntArray]:
        along, found = asked.shown, [asked.nearest(WIDER * count)]
        for level, step in zip(levels, route.steps, strict=False):
            along = along & snapshot.column(level).having(step.label)
            found.append(asked.nearest(count, along))
        return found

    routing = Routing(turns[: len(route.steps)], turns[-1] if route.declined else None)
    return Scoring(scores, proposed, routing=routing)


def _others(asked: Asked, pool: Candidates, columns: Sequence[str]) -> OtherCases:
    values: list[Array] = [asked.snapshot.column(name).at(pool.numbers) for name in columns]
    for column in values:
        column[pool.holds(asked.own)] = None
    return OtherCases(pool.space.points, values)


def _by_topic(asked: Asked, topical: Topical) -> Scoring:
    if not asked.seen:
        return Scoring(topical.scores, lambda n: [best_among(topical.everywhere, asked.shown, n)])
    query: dict[str, FloatArray] = {}
    for index in topical.indexes:
        query |= (asked.seen if index is asked.index else index.described(asked.query)[1]).views
    ordered = two_steps(topical.views(topical.known), query, topical.learnt.weights)

    def scores(pool: Candidates) -> FloatArray:
        own = topical.everywhere[pool.numbers] if pool.is_rough else topical.scores(pool)
        return ordered(topical.members(pool.numbers, own), topical.views(pool))

    def proposed(count: int) -> list[IntArray]:
        _ = topical.everywhere  # Once, before the pages ask for it from several threads.
        return [best_among(asked.index.scan(scores), asked.shown, WIDER * count)]

    return Scoring(scores, proposed)


def _refined(asked: Asked, before: Scoring | None) -> Scoring:
    known, liked, unliked = _judgements(asked)

    def after(
        prior: Callable[[Candidates], FloatArray] | None,
    ) -> Callable[[Candidates], FloatArray]:
        prior = prior and lru_cache(1)(prior)
        score = known.space.feedback(asked.seen, prior and prior(known), liked, unliked)
        return lambda pool: score(pool.space, prior and prior(pool))

    scores = after(before.scores if before else None)
    # What is learnt from labels takes too long on all cases, so it proposes its own.
    is_dear = before and (before.likely or before.routing or asked.index.method.ranking.reranker)
    everywhere = cache(lambda: asked.index.scan(after(asked.plain) if is_dear else scores))

    def proposed(count: int) -> list[IntArray]:
        theirs = before.proposed(count) if before and is_dear else []
        return [best_among(everywhere(), asked.shown, 3 * count), *theirs]

    return replace(before or Scoring(scores, proposed), scores=scores, proposed=proposed)


def _suggesting(asked: Asked, before: Scoring | None, topical: Topical | None) -> Scoring:
    known, liked, unliked = _judgements(asked)

    def views(pool: Candidates) -> Views:
        return topical.views(pool) if topical else pool.space.views

    weights = topical.learnt.weights if topical else None
    prior = before.scores(known) if before else None
    relevance = Relevance(prior, views(known), liked, unliked, weights)

    def scores(pool: Candidates) -> FloatArray:
        prior, free = before.scores(pool) if before else None, asked.shown[pool.numbers]
        places = relevance.informative(prior, views(pool), free, 3 * asked.rules.k)
        found = np.zeros(len(free))
        found[places] = 1 - np.arange(len(places)) / max(len(places), 1)
        return found

    def proposed(count: int) -> list[IntArray]:
        # The prior is small beside a judgement, and is left out of the scan.
        doubt = asked.index.scan(lambda pool: -abs(relevance(None, views(pool)) - 0.5))
        theirs = before.proposed(count) if before else []
        return [best_among(doubt, asked.shown, 2 * max(POOL, count)), *theirs]

    return replace(before or Scoring(scores, proposed), scores=scores, proposed=proposed)


def _judgements(asked: Asked) -> tuple[Candidates, IntArray, IntArray]:
    """Cases to learn from, and the places among them of the liked and the unliked."""
    # The nearest set the scale of the plain scores, as they would among all cases.
    near = [asked.nearest(8)] if asked.seen else []
    known = asked.index.training_sample(*asked.judged, *near)
    return known, known.places(asked.judged.liked), known.places(asked.judged.unliked)
