"""What to label next: `suggest` without a query."""

import numpy as np

from likecase.arrays import BoolArray
from likecase.progress import notify
from likecase.ranking.label_matrix import LabelMatrix
from likecase.ranking.labelling import worth_labelling
from likecase.results.hits import Hit, Hits
from likecase.searching.index import Index
from likecase.searching.snapshot import Snapshot

POOL = 3000
"""A batch is picked among so many unlabelled cases, in the light of as many labelled ones."""


def to_label(snapshot: Snapshot, index: Index, allowed: BoolArray, count: int) -> Hits:
    """Unlabelled cases that are typical, doubtful and unlike each other.

    `allowed` is a mask by case number. If all of those have labels, they are picked for review.
    """
    store, labels = snapshot.store, snapshot.column("label")
    is_open = allowed & index.has & (labels.codes == 0)
    if not is_open.any() and (is_open := allowed & index.has).any():
        notify("These cases all have labels, so the batch is picked as if they had none.")
    is_known = index.has & (labels.codes > 0) & ~is_open
    # Each round draws another pool, so that all of a large collection is in reach.
    random = np.random.default_rng(np.count_nonzero(is_known))
    drawn = [
        random.permutation(np.flatnonzero(mask))[:most]
        for mask, most in ((is_open, max(POOL, min(count, 3 * POOL))), (is_known, POOL))
    ]
    hits: list[Hit] = []
    if len(drawn[0]):
        numbers, patients = store.cases.ordered(np.concatenate(drawn))
        matrix = LabelMatrix.parse(labels.at(numbers)).hiding(is_open[numbers])
        flags = np.array([matrix.having(code) for code in range(len(matrix.names) + 1)]).T
        points = index.embeddings(numbers).points
        places, gains = worth_labelling(points, flags, is_open[numbers], patients, count)
        for record, gain in zip(store.cases.numbered(numbers[places]), gains, strict=True):
            about = {"rank": len(hits) + 1, "score": round(float(gain), 6), "cells": record.cells()}
            hits.append(record.to_case(Hit, **about))
    return Hits(None, hits, method=index.method.name, thumbnail=store.thumbnail)
