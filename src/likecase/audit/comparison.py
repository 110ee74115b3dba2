"""Compare pairs of pictures closely: match their keypoints, align them, and judge the fit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray, pages
from likecase.audit.agreement import agreement
from likecase.audit.alignment import COARSE, FINE, Overlay, aligned, is_plausible, zoom_of
from likecase.audit.matching import matched
from likecase.audit.previews import Preview, Previews
from likecase.parallel import threaded
from likecase.progress import progress

EVIDENCE = np.dtype(
    [
        ("matches", "i2"),  # Keypoints that agree on one transform.
        ("correlation", "f4"),  # Of the coarse overlay.
        ("detail", "f4"),  # As in Agreement.
        ("difference", "f4"),  # The residue, as a multiple of what a copy may have.
    ]
)

FEWEST_MATCHES = 5
LEAST_CORRELATION, LEAST_OVERLAP = 0.6, 0.35


class Tolerance(NamedTuple):
    """How much a copy may differ: `agreement`'s noise, and the most residue that it may find."""

    noise: float
    residue: float


# Neighbouring slices lie in the same place, and differ where contrast is high. A copy in that
# place was never resampled, so it differs only where contrast is low, by compression.
MOVED, IN_PLACE = Tolerance(8, 0.22), Tolerance(30, 0.15)
UNMOVED = 0.02
"""A picture is in place if no corner moves by this share of its side."""

RESIDUE_A_BEND = 1.7
"""Bent greys amplify noise, and do not commute with shrinking."""

WORTH_REFINING = 2
"""The difference up to which a coarse overlay is made again in full."""


def compared(
    pairs: IntArray, keypoints: Array, previews: Previews, same_layout: BoolArray
) -> Array:
    """The EVIDENCE on each pair. One with the `same_layout` is aligned even without keypoints."""
    evidence, transforms = np.zeros(len(pairs), EVIDENCE), np.zeros((len(pairs), 2, 3))
    evidence["difference"] = np.inf
    blocks = pages(np.arange(len(pairs)), 128)
    guesses = threaded(lambda block: matched(*keypoints[pairs[block].T]), blocks)
    for block, guess in zip(blocks, guesses, strict=True):
        evidence["matches"][block], transforms[block] = guess

    def compare(job: tuple[IntArray, Sequence[Preview], Sequence[Preview]]) -> int:
        for place, first, second in zip(*job, strict=True):
            starts = [second.frame @ np.linalg.inv(first.frame)] if same_layout[place] else []
            if evidence["matches"][place] >= FEWEST_MATCHES:
                starts.append(np.vstack([transforms[place], [0, 0, 1]]))
            evidence[place] = (evidence["matches"][place], *_closely(first, second, starts))
        return len(job[0])

    worthwhile = np.flatnonzero(same_layout | (evidence["matches"] >= FEWEST_MATCHES))
    jobs = ((b, previews(pairs[b, 0]), previews(pairs[b, 1])) for b in pages(worthwhile, 16))
    with progress("Aligning", len(worthwhile)) as advance:
        for done in threaded(compare, jobs):
            advance(done)
    return evidence


def _closely(first: Preview, second: Preview, starts: list[FloatArray]) -> tuple[float, ...]:
    """The EVIDENCE from `correlation` on, by the best of some guesses at the transform."""
    starts = [start for start in starts if is_plausible(start)]
    if not starts:
        return 0, 0, np.inf
    if np.prod(first.content.size) * zoom_of(starts[-1]) ** 2 > np.prod(second.content.size):
        first, second, starts = second, first, [np.linalg.inv(start) for start in starts]
    overlays = []
    for start in starts:
        overlays.append(aligned(first.content, second.content, start, COARSE, 4))
        if overlays[-1].correlation > 0.9:
            break
    coarse = max(overlays, key=lambda overlay: overlay.correlation)
    if coarse.correlation < LEAST_CORRELATION or not is_plausible(coarse.transform):
        return coarse.correlation, 0, np.inf
    detail, difference = _judged(coarse, first, second)
    if difference <= WORTH_REFINING:
        fine = aligned(first.content, second.content, coarse.transform, FINE, 1)
        detail, difference = _judged(fine, first, second)
    return coarse.correlation, detail, difference


def _judged(overlay: Overlay, first: Preview, second: Preview) -> tuple[float, float]:
    """The overlay's `detail` and `difference`, as in EVIDENCE."""
    if overlay.inside.mean() < LEAST_OVERLAP:
        return 0, np.inf
    change = np.linalg.inv(second.frame) @ overlay.transform @ first.frame - np.eye(3)
    corners = [[0, 0, 1, 1], [0, 1, 0, 1], [1, 1, 1, 1]]
    tolerance = IN_PLACE if abs(change @ corners).max() < UNMOVED else MOVED
    found = agreement(overlay, tolerance.noise)
    return found.detail, found.residue / (tolerance.residue + RESIDUE_A_BEND * found.bend)
