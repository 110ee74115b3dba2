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
    """By the vectors as a search compares them, and as labels are learnt from them."""
    vectors, model = partial(case_vectors, store, method.name), store.methods.model(method.name)

    def points(numbers: IntArray) -> Iterator[FloatArray]:
        return (method.encoding.points(model, page) for page in vectors(numbers))

    sample = next(vectors(numbers[:1]))
    are_the_same = np.array_equal(method.encoding.points(model, sample), sample)
    readers: list[Reader] = [vectors] if are_the_same else [points, vectors]
    return judge_labels([shortened(read, numbers) for read in readers], labels, groups)


def outlying(store: Store, method: Method, numbers: IntArray, groups: IntArray) -> FloatArray:
    """By a network's own descriptors if there are any: a fit to the cases draws strays inward."""

    def descriptors(numbers: IntArray) -> Iterator[FloatArray]:
        for page in pages(numbers, 256):
            cases = map(method.features.parts, store.descriptors(method.features_key, page))
            yield unit(np.array([unit_descriptors(parts).mean(0) for parts in cases]))

    vectors = partial(case_vectors, store, method.name)
    return outlier_scores(descriptors if method.features.is_embedding else vectors, numbers, groups)
