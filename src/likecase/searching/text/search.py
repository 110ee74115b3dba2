"""A search by words alone, which needs no method's vectors."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from likecase.arrays import BoolArray, FloatArray
from likecase.progress import notify
from likecase.ranking.neighbours import best_among
from likecase.results.hits import Hidden, Hit, Hits
from likecase.searching.conditions import no_match
from likecase.searching.options import SearchOptions
from likecase.searching.ranker import GROWTH
from likecase.searching.snapshot import Snapshot
from likecase.searching.studies.members import with_study_cases
from likecase.store.store import Store


def search_by_words(snapshot: Snapshot, options: SearchOptions) -> Hits:
    """The cases that match `options["text"]`; under `as_study`, the best of each study."""
    store, text, where = snapshot.store, str(options["text"]), options["where"]
    search = snapshot.text(options["method"])
    eligible = search.exists & snapshot.matching(where) if where else search.exists
    if where and not eligible.any():
        notify(no_match(where))
    found = search.scores(text, eligible)
    most = 0 if snapshot.has_one_patient else options["per_patient"]
    study_of = snapshot.study_of if options["as_study"] else None

    numbers, skipped = list[int](), 0
    hits_of, studies = Counter[int](), set[int]()
    matches = eligible & (found.by_words | found.by_pixels)
    for number, patient in _in_order(store, found.scores, matches, options["k"]):
        if (study := number if study_of is None else study_of[number]) in studies:
            continue
        studies.add(study)
        hits_of[patient] += 1
        if most and hits_of[patient] > most:
            skipped += 1
            continue
        numbers.append(number)
        if len(numbers) == options["k"]:
            break

    hits = []
    for rank, record in enumerate(store.cases.numbered(numbers), 1):
        score = round(float(found.scores[record.number]), 6)
        hit = record.to_case(Hit, rank=rank, score=score, cells=record.cells())
        hits.append(found.explained(hit, record))
    return Hits(
        None,
        with_study_cases(store, hits, numbers, are_studies=options["as_study"]),
        text=text,
        hidden=Hidden(0, skipped) if skipped else None,
        thumbnail=store.thumbnail,
    )


def _in_order(
    store: Store, scores: FloatArray, among: BoolArray, expected: int
) -> Iterator[tuple[int, int]]:
    """The numbers and patients of the cases, the best first, a batch at a time.

    Many cases can tie, as those of one label do. Those go by their content, as in any search.
    """
    left, depth = among.copy(), GROWTH * expected
    while left.any():
        lowest = scores[best_among(scores, left, depth)[-1]]
        above = store.cases.with_patients(np.flatnonzero(left & (scores > lowest)))
        tied = store.cases.with_patients(np.flatnonzero(left & (scores == lowest)), depth)
        batch = np.hstack([above[:, np.argsort(-scores[above[0]], kind="stable")], tied])
        yield from zip(*batch.tolist(), strict=True)
        left[batch[0]], depth = False, GROWTH * depth
