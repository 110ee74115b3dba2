"""Choose the cases whose labels would teach the most."""

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.ranking.kernel import Kernel

RIDGE = 0.1
SHARPNESS = 3
"""The power of a case's doubt by which it weighs."""


def worth_labelling(
    points: FloatArray, flags: BoolArray, may_pick: BoolArray, patients: IntArray, count: int
) -> tuple[IntArray, FloatArray]:
    """The places of up to `count` cases, and the share of all doubt that each would cover.

    `flags` are cases × labels, and all false for an unlabelled case. Each pick is the case that is
    most like the doubtful cases which no labelled case or earlier pick is like. So picks are
    typical, doubtful and unlike each other. A patient comes twice only when all have come once.
    """
    kernel, is_labelled = Kernel(points, points)(points), np.asarray(flags.any(1))
    doubts = (_doubts(kernel, flags, is_labelled) ** SHARPNESS).astype(np.float32)
    likeness = np.square(kernel[may_pick])
    covered = np.square(kernel[is_labelled]).max(0, initial=0)
    gains, turns = np.full(len(likeness), np.inf), np.zeros(len(likeness))
    picks, scores = [], []
    for _ in range(min(count, len(likeness))):
        is_open, is_fresh = turns == turns.min(), np.zeros(len(likeness), bool)
        # A gain can only fall, so an old one is a bound, and few need working out again.
        while not is_fresh[best := np.where(is_open, gains, -1).argmax()]:
            stale = np.argsort(np.where(is_open & ~is_fresh, -gains, 1))[:128]
            gains[stale] = (likeness[stale] - covered).clip(0) @ doubts
            is_fresh[stale] = True
        picks.append(best)
        scores.append(gains[best] / doubts.sum())
        covered = np.maximum(covered, likeness[best])
        turns += patients[may_pick] == patients[may_pick][best]
        turns[best] = np.inf
    return np.flatnonzero(may_pick)[picks], np.array(scores)


def _doubts(kernel: FloatArray, flags: BoolArray, is_labelled: BoolArray) -> FloatArray:
    """1 less the lead of the best label over the next, by kernel ridge regression."""
    if np.count_nonzero(flags.any(0)) < 2:
        return np.ones(len(kernel))
    gram = kernel[is_labelled][:, is_labelled] + RIDGE * np.eye(is_labelled.sum(), dtype="f")
    scores = np.sort(kernel[:, is_labelled] @ np.linalg.solve(gram, flags[is_labelled].astype("f")))
    return np.asarray((1 - scores[:, -1] + scores[:, -2]).clip(0.01))
