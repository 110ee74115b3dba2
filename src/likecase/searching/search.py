"""Scores → hits, under the rules about patients and copies."""

from collections import Counter
from dataclasses import replace

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray
from likecase.case import Case
from likecase.examples import NONE
from likecase.hits import Hit, Hits, Likely
from likecase.places import manifest_cells
from likecase.ranking.copies import copies_among
from likecase.ranking.neighbours import best, best_among
from likecase.searching.index import Index
from likecase.searching.queries import Query
from likecase.searching.rules import AUTO, Rules
from likecase.searching.scoring import NEAREST, Scored
from likecase.space import Space

LIKELY = 0.02
MOST_LIKELY = 8


def search(index: Index, name: str | None, query: Query, found: Scored, rules: Rules) -> Hits:
    scores, shown = found.scores.astype(np.float64), found.shown
    copies: IntArray = NONE
    likeness: FloatArray = np.zeros(0)
    if found.plain is not None:
        copies, likeness = _copies(index, query, best_among(found.plain, shown, NEAREST))
    unfamiliar = found.unfamiliar and not len(copies)
    if rules.suggest or rules.topic not in (None, AUTO):
        copies = NONE  # These rank for something other than likeness.
    else:
        scores[copies] = np.maximum(likeness, scores.max(where=shown, initial=-np.inf))
    chosen = _first(index, scores, shown, copies, rules)
    hits = _hits(index, chosen, scores, found.seen)
    return Hits(
        name,
        hits if found.descriptors is None else _explained(index, found.descriptors, hits, chosen),
        method=index.method.name,
        topic=rules.topic,
        routing=found.routing,
        unfamiliar=unfamiliar,
        differential=[] if unfamiliar and rules.learned else _differential(index, found),
        case=query.record.public(Case) if query.record else None,
        picture=query.item.thumbnail() if query.item else None,
        thumbnail=index.store.thumbnail,
    )


def _copies(index: Index, query: Query, nearest: IntArray) -> tuple[IntArray, FloatArray]:
    """The query's copies, the closest first, which come first whatever the method makes of them."""
    store = index.store
    if not len(nearest) or query.vector is not None:
        return nearest[:0], np.zeros(0)
    own = query.item.fingerprint() if query.item else store.fingerprints(query.itself)[0]
    found, likeness = copies_among(store.fingerprints(index.cases.numbers[nearest]), own)
    return nearest[found], likeness


def _first(
    index: Index, scores: FloatArray, shown: BoolArray, copies: IntArray, rules: Rules
) -> IntArray:
    """The k best places, with no more from one patient than the rules allow."""
    most = rules.per_patient if rules.per_patient and not index.has_one_patient else rules.k
    depth = rules.k
    while True:
        ranked = best_among(scores, shown, depth)
        seen: Counter[int] = Counter()
        chosen = []
        for place in dict.fromkeys([*copies.tolist(), *ranked.tolist()]):
            seen[patient := index.cases.patients[place]] += 1
            if seen[patient] <= most:
                chosen.append(place)
        if len(chosen) >= rules.k or len(ranked) < depth:
            return np.array(chosen[: rules.k], int)
        depth *= 8


def _hits(index: Index, places: IntArray, scores: FloatArray, query: Space | None) -> list[Hit]:
    hits: list[Hit] = []
    for place, record in zip(
        places, index.store.cases.numbered(index.cases.numbers[places]), strict=True
    ):
        score = round(float(scores[place]), 6)
        hit = record.public(Hit, rank=len(hits) + 1, score=score, cells=manifest_cells(record))
        if (
            hit.slice is None
            and record.kind == "volume"
            and (numbers := index.store.slice_numbers(record.number))
        ):
            matched = query and index.space.sizes[place] == len(numbers)
            row = index.space.best_row(query, place) if query and matched else len(numbers) // 2
            hit = replace(hit, slice=numbers[row])
        hits.append(hit)
    return hits


def _explained(index: Index, query: Array, hits: list[Hit], places: IntArray) -> list[Hit]:
    if not (explain := getattr(index.method.encoding, "explained", None)):
        return hits
    theirs = index.store.descriptors(index.method.features_key, index.cases.numbers[places])
    return [
        replace(hit, regions=explain(index.space.model, query, other))
        for hit, other in zip(hits, theirs, strict=True)
    ]


def _differential(index: Index, scored: Scored) -> list[Likely] | None:
    probabilities, plain, own, shown = scored.probabilities, scored.plain, scored.own, scored.shown
    if probabilities is None or plain is None:
        return None
    learned = index.learned
    found: list[Likely] = []
    for label in best(probabilities, MOST_LIKELY):
        if probabilities[label] < LIKELY and (found or not probabilities[label]):
            break
        cases = (learned.labels == label) & ~own
        patients, is_backed = learned.backing(label, own)
        [example] = _hits(
            index,
            best_among(plain, cases & shown if (cases & shown).any() else cases, 1),
            plain,
            scored.seen,
        )
        probability = round(float(probabilities[label]), 4) if is_backed else None
        found.append(Likely(learned.names[label], probability, patients, example))
    return found
