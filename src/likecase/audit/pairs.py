"""Find the pairs of a collection's cases that are related by their pixels or their vectors.

This is the slow step of an audit, so a collection keeps the result until its cases change.
"""

import hashlib
from collections.abc import Sequence
from functools import partial

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray, pages
from likecase.audit import candidates
from likecase.audit.comparison import compared
from likecase.audit.keypoints import CENTRE, KEYPOINT, WHOLE, keypoints
from likecase.audit.pictures import Pictures
from likecase.audit.previews import Preview
from likecase.audit.same_subject import LOWEST, margins, same_subject_chance
from likecase.audit.vectors import case_vectors, shortened
from likecase.cases.case import Kind
from likecase.cases.grouping import members_of
from likecase.parallel import threaded
from likecase.progress import progress
from likecase.store.store import Store

VERSION = 2
"""Raise it when a change here would give other pairs, so that the kept ones are dropped."""

PAIR = np.dtype(
    [
        ("cases", "<i8", 2),  # Their numbers.
        ("difference", "<f4"),  # As in comparison.EVIDENCE: a copy has at most 1.
        ("likeness", "<f4"),  # The correlation of their fine detail.
        ("same_subject", "<f4"),  # The chance that they show one subject.
    ]
)

SLICE_ALLOWANCE = 2.5
"""How much more a picture may differ from a series' slice. It may be the one next to it."""


def related_pairs(store: Store, numbers: IntArray) -> Array:
    """The PAIRs among some cases, which are given in the order of their content.

    Of cases with the same content only the first takes part, and no two lesions of one picture
    are a pair.
    """
    same = store.cases.sameness(numbers)
    chosen = np.sort(np.unique(same.content, return_index=True)[1])
    chosen = chosen[np.isin(numbers[chosen], store.cases.numbers([Kind.PICTURE, Kind.VOLUME]))]
    if len(chosen) < 2:
        return np.zeros(0, PAIR)
    cases, owners = numbers[chosen], same.picture[chosen]
    state = hashlib.sha256(np.concatenate([cases, owners, same.content[chosen]]).tobytes())
    state.update(f"{VERSION} {store.revision().vectors}".encode())
    name = "pairs" if len(numbers) == len(store.cases) else "pairs in a sample"
    found = store.derived(name, state.digest(), lambda: _found(store, cases, owners).tobytes())
    return np.frombuffer(found, PAIR)


def _found(store: Store, cases: IntArray, owners: IntArray) -> Array:
    pictures = Pictures(store, cases)
    points, layouts = _described(pictures)
    near, near_margins = _near_by_vectors(store, cases, pictures)
    same_layout = candidates.by_layout(layouts)
    voted = candidates.by_keypoints(points, owners[pictures.cases])
    pairs, _ = candidates.distinct(np.concatenate([near, same_layout, voted]))
    pairs = pairs[np.not_equal(*owners[pictures.cases[pairs.T]])]

    codes = candidates.codes_of(pairs)
    is_same_layout = np.isin(codes, candidates.codes_of(same_layout))
    evidence = compared(pairs, points, pictures.previews, is_same_layout)
    margin, near_codes = np.zeros(len(pairs)), candidates.codes_of(near)
    _, here, there = np.intersect1d(codes, near_codes, return_indices=True)
    margin[here] = near_margins[there]

    found = np.zeros(len(pairs), PAIR)
    found["cases"] = cases[pictures.cases[pairs]]
    found["difference"], found["likeness"] = evidence["difference"], evidence["detail"]
    found["same_subject"] = same_subject_chance(margin, evidence)
    has_series = (pictures.counts[pictures.cases[pairs]] > 1).any(1)
    of_series = _joined(found[has_series], pairs[has_series], pictures)
    found = np.concatenate([found[~has_series], of_series])
    return found[(found["difference"] <= 1) | (found["same_subject"] >= LOWEST)]


def _described(pictures: Pictures) -> tuple[Array, FloatArray]:
    """Each picture's keypoints and its layout."""
    points = np.zeros((len(pictures.cases), WHOLE + CENTRE), KEYPOINT)

    def describe(job: tuple[IntArray, Sequence[Preview]]) -> FloatArray:
        places, previews = job
        points[places] = [keypoints(preview.content) for preview in previews]
        return candidates.layouts_of(np.array([preview.fingerprint for preview in previews]))

    jobs = ((page, pictures.previews(page)) for page in pages(np.arange(len(points)), 32))
    layouts = []
    with progress("Looking", len(points)) as advance:
        for page in threaded(describe, jobs):
            layouts.append(page)
            advance(len(page))
    return points, np.concatenate(layouts)


def _near_by_vectors(
    store: Store, cases: IntArray, pictures: Pictures
) -> tuple[IntArray, FloatArray]:
    """Pairs of lone pictures that are near by the first method that has any, and their margins."""
    for method in store.methods.held():
        places = np.flatnonzero(np.isin(cases, store.methods.encoded(method)))
        places = places[pictures.counts[places] == 1]
        if len(places) > 1:
            vectors = shortened(partial(case_vectors, store, method), cases[places], whitening=0.5)
            pairs, found = margins(vectors)
            return pictures.firsts[places[pairs]], found
    return np.zeros((0, 2), int), np.zeros(0)


def _joined(found: Array, pairs: IntArray, pictures: Pictures) -> Array:
    """One PAIR for all those between the slices of a series and another case.

    They are copies if a third of the pictures of the one that has fewer match the other's.
    """
    joined = []
    close = np.flatnonzero(found["difference"] <= SLICE_ALLOWANCE)
    for rows in members_of(candidates.codes_of(pictures.cases[pairs[close]])):
        own = close[rows]
        counts = pictures.counts[pictures.cases[pairs[own[0]]]]
        if 3 * len(np.unique(pairs[own, counts.argmin()])) >= counts.min():
            best = found[own[found["difference"][own].argmin()]]
            joined.append((best["cases"], 0, best["likeness"], 1))
    return np.array(joined, PAIR)
