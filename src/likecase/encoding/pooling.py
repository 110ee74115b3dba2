"""Anchors that are means of several patients, so that a model can stay when one is removed."""

from collections.abc import Callable, Sequence

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray, Model, unit
from likecase.encoding.training import Training
from likecase.parallel import batched

PATIENTS = 5
FEWEST_PATIENTS = 300
"""With no more than these, the same few patients would make up too many of the means."""


def with_pooled_anchors(
    model: Model, training: Training, project: Callable[[Sequence[Array]], FloatArray]
) -> Model:
    """The model of a large collection with its anchors pooled. Any other is returned as it is.

    `project` turns descriptors into unit vectors like the anchors.
    """
    sample = training.larger_sample() if training.larger_sample else None
    if sample is None or len(np.unique(sample.patients)) <= FEWEST_PATIENTS:
        return model
    others = np.concatenate([project(page) for page in batched(sample.descriptors, 1024)])
    anchors = pooled(model["anchors"], others, sample.patients)
    return model | {"anchors": anchors, "is_pooled": np.array(True)}


def pooled(points: FloatArray, others: FloatArray, patients: IntArray) -> FloatArray:
    """For each unit point, the mean of its nearest among the others, one from each of PATIENTS."""
    sums = np.zeros_like(points)
    for at in range(0, len(points), 256):
        cosines = points[at : at + 256] @ others.T
        for _ in range(PATIENTS):
            nearest = cosines.argmax(1)
            sums[at : at + 256] += others[nearest]
            cosines[patients[nearest, None] == patients] = -np.inf
    return unit(sums)
