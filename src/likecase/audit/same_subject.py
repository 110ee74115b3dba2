"""How likely two pictures are to be different shots of one subject."""

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray
from likecase.audit.candidates import codes_of, pairs_of
from likecase.errors import UsageError
from likecase.ranking.neighbour_graph import neighbour_graph

THRESHOLD = 0.7
"""The chance from which a pair is reported, unless the user sets another."""

AGAINST_IDS = 0.99
"""The same, for two cases whose patient ids differ. Ids are seldom wrong, and films look alike."""

LOWEST = 0.01
"""Pairs with a lower chance are not kept."""

NEAREST, ORDINARY = 3, 8
"""A case's NEAREST neighbours are candidates, and the one at the rank ORDINARY is a stranger."""

USUAL_MARGIN = 0.025
"""That of the last candidate, for a network. Short vectors have larger ones by chance alone."""


def check_threshold(chance: float | None) -> None:
    if chance is not None and not LOWEST <= chance <= 1:
        raise UsageError(f"The chance of one subject is from {LOWEST} to 1, not {chance}.")


def margins(vectors: FloatArray) -> tuple[IntArray, FloatArray]:
    """Pairs of near cases, and by what share they are nearer than strangers."""
    nearest, cosines = neighbour_graph(vectors, ORDINARY)
    pairs, squares = pairs_of(nearest[:, :NEAREST]), (1 - cosines).clip(1e-4)
    found = 1 - np.sqrt(squares[:, :NEAREST].ravel() / squares[pairs, -1].mean(1))
    usual = np.median(1 - np.sqrt(squares[:, NEAREST - 1] / squares[:, -1]))
    found *= USUAL_MARGIN / max(usual, USUAL_MARGIN)
    if len(vectors) <= 4 * ORDINARY:  # So few cannot tell what is ordinary.
        found[:] = 0
    _, firsts = np.unique(codes_of(pairs), return_index=True)
    return pairs[firsts], found[firsts].clip(0)


def same_subject_chance(margin: FloatArray, evidence: Array) -> FloatArray:
    """From the vectors' margin and what alignment found.

    It is a logistic model, fitted to patients' other pictures in five public sets.
    """
    matches = np.log(evidence["matches"].clip(2, 12) / 2)
    logits = 40 * margin + 1.7 * matches + 10 * (evidence["correlation"] - 0.5).clip(0) - 3.9
    return np.asarray(1 / (1 + np.exp(-logits)))
