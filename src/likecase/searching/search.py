"""Rank an index for one query, under the rules about patients and copies."""

from collections import Counter

import numpy as np

from likecase.arrays import BoolArray, ByteArray, FloatArray, IntArray
from likecase.case import Case
from likecase.hits import Hit, Hits
from likecase.progress import notify
from likecase.ranking.copies import copies_among
from likecase.ranking.neighbours import best
from likecase.searching.index import Index
from likecase.searching.queries import Query
from likecase.searching.rules import Rules

# How far down a method's ranking a copy of the query is looked for.
COPY_DEPTH = 200


def search(index: Index, name: str, query: Query, allowed: BoolArray, rules: Rules) -> Hits:
    store, cases = index.store, index.cases
    others = allowed = allowed & ~index.among(query.itself)
    if not (rules.include_same_patient or index.has_one_patient):
        allowed = allowed & ~index.among(query.relatives)
        if others.any() and not allowed.any():
            notify(
                "Only the query's own patient is left; --include-same-patient shows those cases."
            )
    places = np.flatnonzero(allowed)
    scores = index.score(index.vector(query)[None])[0][places]
    fingerprint = (
        query.picture.fingerprint() if query.picture else store.fingerprints(query.itself)[0]
    )
    copies = _lift_copies(index, places, scores, fingerprint)

    most = rules.per_patient if rules.per_patient and not index.has_one_patient else rules.k
    depth = rules.k
    while True:
        ranked = best(scores, depth)
        ranked = np.concatenate([copies, ranked[~np.isin(ranked, copies)]])
        chosen = ranked[_within_quota(cases.patients[places[ranked]], most)][: rules.k]
        if len(chosen) == rules.k or depth >= len(places):
            break
        depth *= 8

    records = store.cases.numbered(cases.numbers[places[chosen]])
    hits = [
        record.public(Hit, rank=rank, score=round(float(score), 6))
        for rank, (record, score) in enumerate(zip(records, scores[chosen], strict=True), 1)
    ]
    return Hits(
        name,
        hits,
        method=index.method.name,
        case=query.record.public(Case) if query.record else None,
        picture=query.picture.thumbnail() if query.picture else None,
        thumbnail=store.thumbnail,
    )


def _lift_copies(index: Index, places: IntArray, scores: FloatArray, query: ByteArray) -> IntArray:
    """Give the query's copies the highest scores. Returns them, the closest first."""
    top = best(scores, COPY_DEPTH)
    if not len(top):
        return top
    found, likeness = copies_among(
        index.store.fingerprints(index.cases.numbers[places[top]]), query
    )
    scores[top[found]] = np.maximum(likeness, scores.max())
    return top[found]


def _within_quota(patients: IntArray, most: int) -> BoolArray:
    seen: Counter[int] = Counter()
    within = []
    for patient in patients.tolist():
        seen[patient] += 1
        within.append(seen[patient] <= most)
    return np.array(within, bool)
