"""Columns that give the label away, which a model could learn in place of the disease."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray
from likecase.cases.labels import Labels

STRONG = 0.2
FEWEST_GROUPS, MOST_LABELS = 5, 50
BINS = 8
"""A column of more different numbers than twice this is cut into so many ranges."""


@dataclass(frozen=True)
class Shortcut:
    column: str
    """Or the image size, width or height."""
    label: str
    """The one that it predicts best."""
    strength: float
    """The share of that label's variance which it explains in patients left out, up to 1."""
    value: str
    """The value, or range of values, that speaks most for the label."""
    rate: float
    """The share of cases with that value which have the label."""
    rate_elsewhere: float


def find_shortcuts(
    columns: Mapping[str, Array], labels: Sequence[Labels], groups: IntArray
) -> list[Shortcut]:
    """The strongest first. A column holds each case's text, or None."""
    common = Counter(name for own in labels for name in own).most_common(MOST_LABELS)
    flags = {name: np.array([name in own for own in labels]) for name, _ in common}
    judged = {name: has for name, has in flags.items() if _is_backed(has, groups)}
    found = []
    for column, cells in columns.items() if judged else ():
        values, codes = _coded(cells)
        strengths = _strengths(codes, groups, list(judged.values()))
        if max(strengths) >= STRONG:
            label = list(judged)[int(np.argmax(strengths))]
            has = judged[label]
            best = np.bincount(codes, has - has.mean()).argmax()
            rates = float(has[codes == best].mean()), float(has[codes != best].mean())
            found.append(Shortcut(column, label, max(strengths), values[best], *rates))
    return sorted(found, key=lambda shortcut: -shortcut.strength)


def _is_backed(has: BoolArray, groups: IntArray) -> bool:
    return min(len(np.unique(groups[side])) for side in (has, ~has)) >= FEWEST_GROUPS


def _coded(cells: Array) -> tuple[list[str], IntArray]:
    """The distinct values or ranges, and each case's place among them."""
    places: dict[str, int] = {}
    codes = np.array([places.setdefault(cell or "", len(places)) for cell in cells])
    try:
        numbers = np.array([float(value or "nan") for value in places])[codes]
    except ValueError:
        return list(places), codes
    known = np.isfinite(numbers)
    if len(places) <= 2 * BINS or not known.any():
        return list(places), codes
    starts = np.unique(np.quantile(numbers[known], np.arange(BINS) / BINS, method="lower"))
    codes = np.searchsorted(starts, numbers, "right") * known
    ranges = [numbers[codes == place + 1] for place in range(len(starts))]
    return ["", *(f"{own.min():g} to {own.max():g}" for own in ranges)], codes


def _strengths(codes: IntArray, groups: IntArray, flags: Sequence[BoolArray]) -> list[float]:
    """For each label, the Brier skill of its rate among other groups' cases of the same value."""
    _, cells = np.unique(codes * (groups.max() + 1) + groups, return_inverse=True)
    # A group has one vote on each value, however many cases it has.
    votes = 1 / np.bincount(cells)[cells]

    def of_others(values: FloatArray) -> FloatArray:
        return np.asarray(np.bincount(codes, values)[codes] - np.bincount(cells, values)[cells])

    voters, found = of_others(votes), []
    for has in flags:
        guesses = (of_others(votes * has) + has.mean()) / (voters + 1)
        found.append(float(1 - np.mean((has - guesses) ** 2) / has.var()))
    return found
