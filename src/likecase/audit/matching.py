"""Guess how one picture lies on another, from the keypoints that they share."""

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray, unit

MATCHES = 24
"""How many of two pictures' keypoints, the most alike, are tried against each other."""


def matched(first: Array, second: Array) -> tuple[IntArray, FloatArray]:
    """For pairs of keypoint lists: how many matches agree on one transform, and that transform.

    Both lists are pairs × keypoints. A transform is 2 × 3, from the first's pixels to the second's.
    """
    ours, theirs, is_match = _mutual_matches(first, second)
    agree = _agreement(ours, theirs) & is_match[:, None] & is_match[:, :, None]
    inliers = agree[np.arange(len(agree)), agree.sum(2).argmax(1)]
    weights = inliers.astype(np.float32)
    transforms, errors = _fitted(ours, theirs, weights)
    transforms, _ = _fitted(ours, theirs, weights / (1 + errors**2))
    return inliers.sum(1), transforms


def _mutual_matches(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """The keypoints of each side that are most like each other, and whether each row is a match."""
    ours, theirs = (unit(side["description"].astype(np.float32)) for side in (first, second))
    alike = ours @ theirs.mT
    partners, cosines = alike.argmax(2), alike.max(2)
    cosines *= cosines == np.take_along_axis(alike.max(1), partners, 1)
    pairs, kept = np.arange(len(first))[:, None], np.argsort(-cosines, axis=1)[:, :MATCHES]
    return first[pairs, kept], second[pairs, partners[pairs, kept]], cosines[pairs, kept] > 0.5


def _agreement(ours: Array, theirs: Array) -> Array:
    """Whether the turn, zoom and shift that each match implies also explain each other match."""
    mirrors = ours["is_mirrored"] != theirs["is_mirrored"]
    places, arrows = (np.where(mirrors, ours[f].conj(), ours[f]) for f in ("place", "arrow"))
    turns = theirs["arrow"] / np.where(arrows == 0, 1, arrows)
    our_steps = places[:, None] - places[:, :, None]
    their_steps = theirs["place"][:, None] - theirs["place"][:, :, None]
    turn, size = turns[:, :, None], abs(theirs["arrow"])[:, None]
    return np.asarray(
        (mirrors[:, None] == mirrors[:, :, None])
        & (abs(turns[:, None] - turn) < 0.4 * abs(turn))
        & (abs(their_steps - turn * our_steps) < 0.5 * size + 0.15 * abs(their_steps))
    )


def _fitted(ours: Array, theirs: Array, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Affine transforms by weighted least squares, and each match's error in pixels.

    Arrows count a little too, which settles a fit to a few places in a row.
    """
    given = np.concatenate([ours["place"], ours["arrow"]], 1).astype(complex)
    wanted = np.concatenate([theirs["place"], theirs["arrow"]], 1)[..., None]
    is_place = np.broadcast_to(np.arange(given.shape[1]) < ours.shape[1], given.shape)
    terms = np.stack([given.real, given.imag, is_place], 2)
    weighted = terms.mT * np.tile(weights, 2)[:, None]
    solution = np.linalg.solve(weighted @ terms + 1e-6 * np.eye(3), weighted @ wanted)
    errors = abs(terms @ solution - wanted)[:, : ours.shape[1], 0]
    return np.concatenate([solution.real, solution.imag], 2).mT, errors
