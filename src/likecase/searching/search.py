"""One search: from a query to its hits, under the rules about patients and copies."""

from dataclasses import replace
from functools import partial

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray
from likecase.cases.case import Case, Kind
from likecase.cases.picture import Picture
from likecase.cases.scan import Scan
from likecase.progress import notify
from likecase.ranking.copies import copies_among
from likecase.ranking.neighbours import at_most, best_among
from likecase.results.hits import Hit, Hits, Likely
from likecase.searching.conditions import parse_where
from likecase.searching.index import Candidates, Index
from likecase.searching.out_of_distribution import NEAREST, is_unfamiliar, likeness
from likecase.searching.queries import NO_QUERY, Query
from likecase.searching.regions import Finder
from likecase.searching.rules import AUTO, Rules
from likecase.searching.scoring import Asked, Judged, Scoring, scoring
from likecase.searching.snapshot import Snapshot
from likecase.searching.topic_learning import NONE

SHORTLIST = 24
"""The fewest that are scored exactly in a sketched collection, and so looked at for a copy."""


def search(
    snapshot: Snapshot, index: Index, name: str | None, query: Query, judged: Judged, rules: Rules
) -> Hits:
    descriptors, seen = (None, None) if query is NO_QUERY else index.described(query)
    own = query.itself + ([] if snapshot.has_one_patient else query.relatives)
    shown = _shown(snapshot, index, query, own, judged, rules)
    asked = _for_regions(
        Asked(snapshot, index, query, descriptors, seen, own, shown, judged, rules)
    )
    # Only routing has to know beforehand.
    unfamiliar = is_unfamiliar(asked, NONE) if rules.topic == AUTO else None
    how, depth = scoring(asked, unfamiliar=unfamiliar), max(SHORTLIST, 2 * rules.k)
    while True:
        pool = index.candidates(partial(_proposed, how, depth))
        allowed = shown[pool.numbers]
        nearest = best_among(asked.plain(pool), allowed, NEAREST) if seen else NONE
        copies, alike = _copies(asked, pool, nearest)
        scores, first = how.scores(pool).astype(np.float64), NONE
        if not rules.suggest and rules.topic in (None, AUTO):  # The others are not for likeness.
            first, highest = copies, scores.max(where=allowed, initial=-np.inf)
            scores[copies] = np.maximum(alike, highest)
        chosen = _first(asked, pool, scores, allowed, first)
        if index.is_complete(pool) or len(chosen) == rules.k or np.count_nonzero(allowed) < depth:
            break
        depth *= 8
    if rules.topic != AUTO:
        unfamiliar = is_unfamiliar(asked, pool.numbers[nearest])
    unfamiliar = unfamiliar and not len(copies)
    return Hits(
        name,
        _explained(index, descriptors, _hits(asked, pool, chosen, scores), pool.numbers[chosen]),
        method=index.method.name,
        topic=rules.topic,
        routing=how.routing,
        unfamiliar=unfamiliar,
        differential=[] if unfamiliar and rules.learned else _differential(asked, how),
        case=query.record.to_case(Case) if query.record else None,
        picture=query.item.thumbnail() if query.item else _example(asked),
        thumbnail=index.store.thumbnail,
    )


def _proposed(how: Scoring, count: int) -> IntArray:
    return np.concatenate(how.proposed(count))


def _example(asked: Asked) -> bytes | None:
    """What a sheet shows in place of a query."""
    if asked.seen:
        return None
    [first, *_] = asked.judged.liked or asked.snapshot.topic(str(asked.rules.topic)).members[:1]
    return asked.index.store.thumbnail_of_row(int(first), 0)


def _shown(
    snapshot: Snapshot, index: Index, query: Query, own: list[int], judged: Judged, rules: Rules
) -> BoolArray:
    shown = index.has & snapshot.matching(rules.where) if rules.where else index.has.copy()
    if rules.where and not shown.any():
        notify(f"No case has {' and '.join(map(str, parse_where(rules.where)))}.")
    shown[[*query.itself, *judged.liked, *judged.unliked]] = False
    if rules.suggest and (stored := snapshot.topics.get(rules.topic or AUTO)):
        shown[stored.members] = shown[stored.negatives] = False
    if not rules.include_same_patient and shown[own].any():
        shown[own] = False
        if not shown.any():
            notify(
                "Only the query's own patient is left; --include-same-patient shows those cases."
            )
    return shown


def _for_regions(asked: Asked) -> Asked:
    """Seek a marked query's region in unmarked cases, unless the cases are more like that region
    than like its whole picture, as crops of lesions are.
    """
    index, item = asked.index, asked.query.item
    if not (isinstance(item, Picture | Scan) and item.key.region and asked.seen):
        return asked
    if not (asked.shown & index.is_unmarked).any():
        return asked
    whole = item.unmarked() if isinstance(item, Scan) else replace(item, region=None)
    query = replace(asked.query, item=whole)
    descriptors, seen = index.described(query)
    wider = replace(asked, query=query, descriptors=descriptors, seen=seen)
    if likeness(wider, wider.nearest(SHORTLIST)) < likeness(asked, asked.nearest(SHORTLIST)):
        return asked
    marked = replace(whole, region=item.key.region)
    return replace(wider, finder=Finder(index, marked, seen, asked.seen, asked.shown))


def _copies(asked: Asked, pool: Candidates, nearest: IntArray) -> tuple[IntArray, FloatArray]:
    """The query's copies, the closest first, which come first whatever the method makes of them."""
    store, query = asked.index.store, asked.query
    if not len(nearest) or query.vector is not None:
        return NONE, np.zeros(0)
    own = query.item.fingerprint() if query.item else store.fingerprints(query.itself)[0]
    found, alike = copies_among(store.fingerprints(pool.numbers[nearest]), own)
    return nearest[found], alike


def _first(
    asked: Asked, pool: Candidates, scores: FloatArray, allowed: BoolArray, copies: IntArray
) -> IntArray:
    """The k best places, with no more from one patient than the rules allow."""
    k, most = asked.rules.k, 0 if asked.snapshot.has_one_patient else asked.rules.per_patient
    depth = k
    while True:
        ranked = best_among(scores, allowed, depth)
        places = dict.fromkeys([*copies.tolist(), *ranked.tolist()])
        chosen = at_most(most or k, places, pool.patients)
        if len(chosen) >= k or len(ranked) < depth:
            return chosen[:k]
        depth *= 8


def _hits(asked: Asked, pool: Candidates, places: IntArray, scores: FloatArray) -> list[Hit]:
    store, space = asked.index.store, pool.space
    hits: list[Hit] = []
    for place, record in zip(places, store.cases.numbered(pool.numbers[places]), strict=True):
        score = round(float(scores[place]), 6)
        hit = record.to_case(Hit, rank=len(hits) + 1, score=score, cells=record.cells())
        slices = store.slice_numbers(record.number) if record.kind == Kind.VOLUME else []
        if found := asked.finder and asked.finder.found(pool, place):
            slice = slices[found.row] if slices else hit.slice
            cells = {"slice": "" if slice is None else str(slice)}
            hit = replace(hit, region=found.region, outline=found.outline, slice=slice, cells=cells)
        elif slices and hit.slice is None:
            seen = asked.seen if space.sizes[place] == len(slices) else None
            hit = replace(
                hit, slice=slices[space.best_row(seen, place) if seen else len(slices) // 2]
            )
        hits.append(hit)
    return hits


def _explained(index: Index, query: Array | None, hits: list[Hit], numbers: IntArray) -> list[Hit]:
    if query is None or not (explain := index.method.encoding.explainer(index.model)):
        return hits
    theirs = index.store.descriptors(index.method.features_key, numbers)
    return [
        replace(hit, regions=explain(query, other)) for hit, other in zip(hits, theirs, strict=True)
    ]


def _differential(asked: Asked, how: Scoring) -> list[Likely] | None:
    if how.likely is None:
        return None
    index, labels, found = asked.index, asked.snapshot.column("label"), []
    for name, probability, patients in how.likely:
        theirs = labels.having(name) & index.has
        theirs[asked.own] = False
        among = theirs & asked.shown if (theirs & asked.shown).any() else theirs
        pool = index.candidates(partial(asked.nearest, 1, among))
        plain = asked.plain(pool)
        [example] = _hits(asked, pool, best_among(plain, among[pool.numbers], 1), plain)
        found.append(Likely(name, probability, patients, example))
    return found
