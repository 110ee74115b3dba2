"""The checks that rest on a method's vectors: wrong labels and outliers."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from likecase.arrays import FloatArray, IntArray, pages, unit
from likecase.audit.label_doubt import Verdicts, judge_labels
from likecase.audit.outliers import outlier_scores
from likecase.audit.vectors import Reader, case_vectors, shortened
from likecase.cases.labels import Labels
from likecase.pipeline.method import Method
from likecase.ranking.out_of_distribution import unit_descriptors
from likecase.store.store import Store


def label_verdicts(
    store: Store, method: Method, numbers: IntArray, labels: Sequence[Labels], groups: IntArray
) -> Verdicts:
    """By the vectors as labels are learnt from them, and as a search compares them."""
    readers: list[Reader] = [_points(store, method), partial(case_vectors, store, method.name)]
    point, vector = (next(read(numbers[:1])) for read in readers)
    if np.array_equal(point, vector):
        readers.pop()
    return judge_labels([shortened(read, numbers) for read in readers], labels, groups)


def outlying(store: Store, method: Method, numbers: IntArray, groups: IntArray) -> FloatArray:
    """By a network's own descriptors if there are any: a fit to the cases draws strays inward."""

    def descriptors(numbers: IntArray) -> Iterator[FloatArray]:
        for page in pages(numbers, 256):
            cases = map(method.features.parts, store.descriptors(method.features_key, page))
            yield unit(np.array([unit_descriptors(parts).mean(0) for parts in cases]))

    read = descriptors if method.features.is_embedding else _points(store, method)
    return outlier_scores(read, numbers, groups)


def _points(store: Store, method: Method) -> Reader:
    model = store.methods.model(method.name)

    def points(numbers: IntArray) -> Iterator[FloatArray]:
        for page in case_vectors(store, method.name, numbers):
            yield method.encoding.points(model, page)

    return points
