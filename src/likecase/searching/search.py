"""Rank an index for one query, under the rules about patients and copies."""

from collections import Counter
from dataclasses import replace

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray
from likecase.case import Case
from likecase.hits import Hit, Hits, Likely
from likecase.progress import notify
from likecase.ranking.copies import copies_among
from likecase.ranking.neighbours import best
from likecase.ranking.novelty import outlines
from likecase.searching.index import Index
from likecase.searching.queries import Query
from likecase.searching.rules import Rules

# How many of the nearest cases are looked at for a copy of the query, or for anything like it.
NEAREST = 200

LIKELY = 0.02
MOST_LIKELY = 8


def search(index: Index, name: str, query: Query, allowed: BoolArray, rules: Rules) -> Hits:
    itself = index.among(query.itself)
    own = itself if index.has_one_patient else itself | index.among(query.relatives)
    shown = allowed & ~(itself if rules.include_same_patient else own)
    if not shown.any() and (allowed & ~itself).any():
        notify("Only the query's own patient is left; --include-same-patient shows those cases.")

    descriptors, vector = index.described(query)
    scores = plain = index.score(vector[None])[0]
    if rules.learned:
        point = index.method.points(index.model, vector[None])[0]
        scores, probabilities = index.learned(point, plain, own)
    else:
        scores = index.method.reranked(plain, index.vectors, shown)
    scores = scores.astype(np.float64)
    copies, likeness = _copies(index, query, _top(plain, shown, NEAREST))
    scores[copies] = np.maximum(likeness, scores.max(where=shown, initial=-np.inf))
    chosen = _first(index, scores, shown, copies, rules)

    hits = Hits(
        name,
        _explained(index, descriptors, _hits(index, chosen, scores), chosen),
        method=index.method.name,
        unfamiliar=False
        if len(copies)
        else _is_unfamiliar(index, descriptors, _top(plain, ~own, NEAREST)),
        case=query.record.public(Case) if query.record else None,
        picture=query.item.thumbnail() if query.item else None,
        thumbnail=index.store.thumbnail,
    )
    if not rules.learned:
        return hits
    differential = [] if hits.unfamiliar else _differential(index, probabilities, plain, own, shown)
    return replace(hits, differential=differential)


def _top(scores: FloatArray, among: BoolArray, count: int) -> IntArray:
    places = np.flatnonzero(among)
    return places[best(scores[places], count)]


def _copies(index: Index, query: Query, nearest: IntArray) -> tuple[IntArray, FloatArray]:
    """The query's copies, the closest first, which come first whatever the method makes of them."""
    store = index.store
    if not len(nearest) or query.vector is not None:
        return nearest[:0], np.zeros(0)
    own = query.item.fingerprint() if query.item else store.fingerprints(query.itself)[0]
    found, likeness = copies_among(store.fingerprints(index.cases.numbers[nearest]), own)
    return nearest[found], likeness


def _is_unfamiliar(index: Index, descriptors: Array, nearest: IntArray) -> bool | None:
    if not (index.method.flags_strangers and len(nearest)):
        return None
    cases = index.store.descriptors(index.method.features_key, index.cases.numbers[nearest])
    return bool((outlines(cases) @ outlines([descriptors])[0]).max() < index.model["familiar"])


def _first(
    index: Index, scores: FloatArray, shown: BoolArray, copies: IntArray, rules: Rules
) -> IntArray:
    """The k best places, with no more from one patient than the rules allow."""
    most = rules.per_patient if rules.per_patient and not index.has_one_patient else rules.k
    depth = rules.k
    while True:
        ranked = _top(scores, shown, depth)
        seen: Counter[int] = Counter()
        chosen = []
        for place in dict.fromkeys([*copies.tolist(), *ranked.tolist()]):
            seen[patient := index.cases.patients[place]] += 1
            if seen[patient] <= most:
                chosen.append(place)
        if len(chosen) >= rules.k or len(ranked) < depth:
            return np.array(chosen[: rules.k], int)
        depth *= 8


def _hits(index: Index, places: IntArray, scores: FloatArray) -> list[Hit]:
    records = index.store.cases.numbered(index.cases.numbers[places])
    return [
        record.public(Hit, rank=rank, score=round(float(score), 6))
        for rank, (record, score) in enumerate(zip(records, scores[places], strict=True), 1)
    ]


def _explained(index: Index, query: Array, hits: list[Hit], places: IntArray) -> list[Hit]:
    if not (explain := getattr(index.method.encoding, "explained", None)):
        return hits
    theirs = index.store.descriptors(index.method.features_key, index.cases.numbers[places])
    return [
        replace(hit, regions=explain(index.model, query, other))
        for hit, other in zip(hits, theirs, strict=True)
    ]


def _differential(
    index: Index, probabilities: FloatArray, plain: FloatArray, own: BoolArray, shown: BoolArray
) -> list[Likely]:
    learned = index.learned
    found: list[Likely] = []
    for label in best(probabilities, MOST_LIKELY):
        if probabilities[label] < LIKELY and (found or not probabilities[label]):
            break
        cases = (learned.labels == label) & ~own
        patients, is_backed = learned.backing(label, own)
        [example] = _hits(
            index, _top(plain, cases & shown if (cases & shown).any() else cases, 1), plain
        )
        probability = round(float(probabilities[label]), 4) if is_backed else None
        found.append(Likely(learned.names[label], probability, patients, example))
    return found
