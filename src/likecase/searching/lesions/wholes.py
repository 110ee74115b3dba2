"""Compare an unmarked query with the whole pictures in which the cases are marked."""

from contextlib import suppress

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray, unit
from likecase.cases.overview import Overview
from likecase.cases.picture import Picture
from likecase.errors import LikecaseError
from likecase.parallel import threaded
from likecase.pipeline.embeddings import Embeddings
from likecase.progress import progress
from likecase.ranking.out_of_distribution import unit_descriptors
from likecase.searching.index import Index
from likecase.store.lesions import WHOLE


def whole_scores(index: Index, query: Array) -> FloatArray:
    """By case number, how like the query's descriptors each case's whole picture is.

    A lesion without an overview gets the lowest score.
    """
    method, store = index.method, index.store
    lesions = np.intersect1d(index.numbers, store.lesions.with_overviews())
    unmarked = np.setdiff1d(index.numbers, store.cases.marked())
    cases = _described(index, lesions) + store.descriptors(method.features_key, unmarked)
    if method.features.is_embedding:
        # The method's model was fitted on lesions, and knows nothing of whole pictures.
        parts = [method.features.parts(case) for case in cases]
        theirs = unit_descriptors([part for case in parts for part in case])
        ours, mean = unit_descriptors(method.features.parts(query)), theirs.mean(0) * 0.9
        by_part = (unit(theirs - mean) @ unit(ours - mean).T).max(1)
        found = np.maximum.reduceat(by_part, np.cumsum([0, *map(len, parts[:-1])]))
    else:
        encoded = Embeddings.of(method, index.model, [query])
        found = Embeddings.of(method, index.model, cases).scores_of(encoded)
    scores = np.full(len(index.has), found.min())
    scores[np.concatenate([lesions, unmarked])] = found
    return scores


def _described(index: Index, numbers: IntArray) -> list[Array]:
    """The descriptors of these cases' overviews, which are kept once they have been computed."""
    store, name = index.store, WHOLE + index.method.features_key

    def describe(overview: Overview) -> Array:
        return index.method.describe(Picture(overview.image))

    held = np.intersect1d(numbers, store.parts.holders(name))
    found = dict(zip(held.tolist(), store.parts.each(name, held), strict=True))
    if new := np.setdiff1d(numbers, held).tolist():
        with progress("Describing the cases' whole pictures"):
            found |= zip(new, threaded(describe, store.lesions.overviews(new)), strict=True)
        # A reader's write fails at once if the collection is read-only, busy, or has moved on.
        with suppress(LikecaseError):
            store.parts.put((name, number, "", found[number]) for number in new)
    return [found[number] for number in numbers.tolist()]
