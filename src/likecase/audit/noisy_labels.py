"""Weigh several guesses at cases' labels against given labels, some of which are wrong.

Guesses are predictors × cases × labels, each roughly a probability. `flags` are cases × labels,
and `votes` say how much each case counts in the fit.
Both models give each case's chance of being wrong, and the labels that it most likely has.
"""

from collections.abc import Callable

import numpy as np

from likecase.arrays import BoolArray, FloatArray

WRONG = 0.1
"""The share of cases that the fit takes to be wrongly labelled, so that they do not mislead it."""

SHRINKAGE = 1e-3

Likelihood = Callable[[FloatArray], tuple[FloatArray, FloatArray]]
"""Logits → the given labels' likelihoods, and the slopes of their logarithms by the logits."""


def one_of_many(
    guesses: FloatArray, flags: BoolArray, votes: FloatArray
) -> tuple[FloatArray, BoolArray]:
    """For labels that exclude each other. A wrong label is any other one, with equal chances."""
    slip = WRONG / (flags.shape[1] - 1)

    def chances(logits: FloatArray) -> FloatArray:
        powers = np.exp(logits - logits.max(1, keepdims=True))
        return np.asarray(powers / powers.sum(1, keepdims=True))

    def likelihood(logits: FloatArray) -> tuple[FloatArray, FloatArray]:
        each = chances(logits)
        own = (each * flags).sum(1, keepdims=True)
        given = (1 - WRONG) * own + slip * (1 - own)
        return given, (1 - WRONG - slip) * each * (flags - own) / given

    logits = _fitted(guesses, flags, votes, likelihood)
    own = (chances(logits) * flags).sum(1).clip(1e-12, 1)
    odds = slip * (1 - own) / ((1 - WRONG) * own)
    return _doubts(odds), np.arange(flags.shape[1]) == logits.argmax(1)[:, None]


def several(
    guesses: FloatArray, flags: BoolArray, votes: FloatArray
) -> tuple[FloatArray, BoolArray]:
    """For labels that occur together. One may be surplus, missing, or in place of another."""
    lost = WRONG / flags.sum(1).mean()
    surplus = WRONG / max((~flags).sum(1).mean(), 1)

    def likelihood(logits: FloatArray) -> tuple[FloatArray, FloatArray]:
        true = 1 / (1 + np.exp(-logits))
        stated = (1 - lost) * true + surplus * (1 - true)
        given = np.where(flags, stated, 1 - stated)
        return given, (2 * flags - 1) * (1 - lost - surplus) * true * (1 - true) / given

    logits = _fitted(guesses, flags, votes, likelihood)
    against = np.exp(np.where(flags, -logits, logits))
    dropping = (against * flags).sum(1) * surplus / WRONG
    adding = (against * ~flags).sum(1) * lost / WRONG
    odds = WRONG / (1 - WRONG) * (dropping + adding + dropping * adding) / 3
    return _doubts(odds), (logits > 0) | (logits == logits.max(1, keepdims=True))


def _doubts(odds: FloatArray) -> FloatArray:
    return np.asarray(odds / (1 + odds))


def _fitted(
    guesses: FloatArray, flags: BoolArray, votes: FloatArray, likelihood: Likelihood
) -> FloatArray:
    """The likeliest mixture of the guesses, their logarithms and the labels' rates, as logits."""
    from scipy.optimize import minimize

    rates = np.broadcast_to(np.log(flags.mean(0)), flags.shape)
    logarithms = np.log(guesses.clip(0) + 0.1 / flags.shape[1])
    terms = np.concatenate([guesses, logarithms, [rates]], dtype=np.float32)
    terms -= terms.mean((1, 2), keepdims=True)
    terms /= terms.std((1, 2), keepdims=True) + 1e-3
    terms = np.concatenate([terms, np.ones_like(terms[:1])]).reshape(len(terms) + 1, -1)

    def logits(weights: FloatArray) -> FloatArray:
        mixed = (weights.astype(np.float32) @ terms).reshape(flags.shape)
        return np.asarray(mixed.clip(-30, 30), float)

    shares = (votes / votes.sum())[:, None]

    def loss(weights: FloatArray) -> tuple[float, FloatArray]:
        given, slopes = likelihood(logits(weights))
        value = SHRINKAGE * weights @ weights - (shares * np.log(given)).sum()
        slope = 2 * SHRINKAGE * weights - terms @ (shares * slopes).astype(np.float32).ravel()
        return float(value), slope

    start = np.full(len(terms), 1 / len(terms))
    return logits(minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-5).x)
