"""How likely each case's labels are to be wrong, judged by the other patients' cases.

Several simple predictors each guess a case's labels without its own group. Their guesses are
weighed to fit the given labels, allowing that some of those are wrong. Bayes' rule gives the doubt.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.audit.noisy_labels import one_of_many, several
from likecase.cases.grouping import members_of
from likecase.cases.labels import Labels
from likecase.ranking.kernel import Kernel

PART = 3000
"""More cases than this are judged in parts, each of which holds cases that look alike."""

RIDGES = (1, 8)
NEIGHBOURS, WITNESSES = 40, 3

FEWEST_GROUPS, UNSURE = 3, 0.49
"""A label that fewer other groups have cannot be learnt, so its doubt stays at or under UNSURE."""

MOST_LABELS = 200
"""In one part. The rarer ones are not judged."""

SEVERAL = 0.02
"""If more than this share of cases have several labels, each label is judged by itself."""


class Verdicts(NamedTuple):
    doubts: FloatArray
    """The chance that a case's labels are wrong."""
    suggestions: list[Labels]
    witnesses: IntArray
    """Cases × WITNESSES: the places of near cases that have the suggested label, or −1."""

    def put(self, places: IntArray, others: "Verdicts") -> None:
        """Take in the verdicts on the cases at these places."""
        self.doubts[places] = others.doubts
        self.witnesses[places] = np.where(others.witnesses < 0, -1, places[others.witnesses])
        for place, labels in zip(places, others.suggestions, strict=True):
            self.suggestions[place] = labels


def judge_labels(
    views: Sequence[FloatArray], labels: Sequence[Labels], groups: IntArray
) -> Verdicts:
    """Judge labelled cases, given one or more sets of their vectors.

    No case of one group is evidence on another: give a patient's cases and copies one group.
    """
    found = Verdicts(np.zeros(len(labels)), list(labels), np.full((len(labels), WITNESSES), -1))
    for part in _parts(views[0], np.arange(len(labels))):
        names, flags = _flags([labels[place] for place in part])
        part, flags = part[flags.any(1)], flags[flags.any(1)]
        if len(names) < 2 or len(np.unique(groups[part])) < 2:
            continue
        kernels = [_kernel(view[part].astype(np.float32)) for view in views]
        own_groups = np.unique(groups[part], return_inverse=True)[1]
        doubts, suggested, witnesses = _judged(kernels, flags, own_groups)
        suggestions = [tuple(names[label] for label in np.flatnonzero(row)) for row in suggested]
        found.put(part, Verdicts(doubts, suggestions, witnesses))
    return found


def _parts(points: FloatArray, places: IntArray) -> Iterator[IntArray]:
    """Halve the places across their main axis until each part is small enough."""
    if len(places) <= PART:
        yield places
        return
    sample = points[places[:: len(places) // 500 + 1]].astype(np.float32)
    axis = np.linalg.svd(sample - sample.mean(0), full_matrices=False).Vh[0]
    along = [points[page] @ axis for page in np.array_split(places, len(places) // PART)]
    for half in np.array_split(places[np.argsort(np.concatenate(along))], 2):
        yield from _parts(points, np.sort(half))


def _flags(labels: Sequence[Labels]) -> tuple[list[str], BoolArray]:
    """The commonest labels' names, and cases × those."""
    names, counts = np.unique([name for own in labels for name in own], return_counts=True)
    kept = sorted(names[np.argsort(-counts, stable=True)[:MOST_LABELS]].tolist())
    columns = {name: column for column, name in enumerate(kept)}
    flags = np.zeros((len(labels), len(kept)), bool)
    for row, own in enumerate(labels):
        flags[row, [columns[name] for name in own if name in columns]] = True
    return kept, flags


def _kernel(points: FloatArray) -> FloatArray:
    return Kernel(points, points)(points)


def _judged(
    kernels: Sequence[FloatArray], flags: BoolArray, groups: IntArray
) -> tuple[FloatArray, BoolArray, IntArray]:
    targets, members = flags.astype(np.float32), members_of(groups)
    nearest = [_nearest(kernel, groups) for kernel in kernels]
    guesses = [_by_votes(places, targets) for places in nearest]
    guesses += [_by_ridge(k, targets, members, ridge) for k in kernels for ridge in RIDGES]
    model = several if np.mean(flags.sum(1) > 1) > SEVERAL else one_of_many
    doubts, suggested = model(np.array(guesses), flags, 1 / np.sqrt(np.bincount(groups)[groups]))

    backing = sum(flags[own].any(0).astype(int) for own in members)
    is_rare = (flags & (backing <= FEWEST_GROUPS)).any(1)
    doubts[is_rare] *= UNSURE
    return doubts, suggested, _witnesses(nearest[0], flags, suggested, groups)


def _nearest(kernel: FloatArray, groups: IntArray) -> IntArray:
    """Each case's nearest in other groups, the nearest first, and −1 where there are too few."""
    distances = np.where(groups[:, None] == groups, np.float32(np.inf), -kernel)
    count = min(NEIGHBOURS, len(kernel) - 1)
    places = np.argpartition(distances, count, axis=1)[:, :count]
    places = np.take_along_axis(places, np.take_along_axis(distances, places, 1).argsort(1), 1)
    return np.where(groups[places] == groups[:, None], -1, places)


def _by_votes(nearest: IntArray, targets: FloatArray) -> FloatArray:
    weights = (nearest >= 0) / (4 + np.arange(nearest.shape[1], dtype=np.float32))
    return np.asarray(np.einsum("nk,nkl->nl", weights, targets[nearest]) / weights.sum(1)[:, None])


def _by_ridge(
    kernel: FloatArray, targets: FloatArray, members: Sequence[IntArray], ridge: float
) -> FloatArray:
    """What kernel ridge regression predicts for each group when it is fitted without it."""
    from scipy.linalg import inv

    gram = kernel + 1  # The constant learns how common each label is.
    gram[np.diag_indices(len(gram))] += ridge
    inverse = inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")
    weights = inverse @ targets
    errors = weights / inverse.diagonal()[:, None]
    for own in members:
        if len(own) > 1:
            errors[own] = np.linalg.solve(inverse[own[:, None], own], weights[own])
    return np.asarray(targets - errors)


def _witnesses(
    nearest: IntArray, flags: BoolArray, suggested: BoolArray, groups: IntArray
) -> IntArray:
    """The nearest cases, one a group, that have a label which the suggestion adds or else keeps."""
    added = suggested & ~flags
    wanted = np.where(added.any(1, keepdims=True), added, suggested)
    agrees = (flags[nearest] & wanted[:, None]).any(2) & (nearest >= 0)
    is_same_group = groups[nearest][:, :, None] == groups[nearest][:, None]
    agrees &= ~(np.tril(is_same_group, -1) & agrees[:, None]).any(2)
    first = np.argsort(~agrees, axis=1, stable=True)[:, :WITNESSES]
    found = np.take_along_axis(np.where(agrees, nearest, -1), first, 1)
    return np.pad(found, [(0, 0), (0, WITNESSES - found.shape[1])], constant_values=-1)
