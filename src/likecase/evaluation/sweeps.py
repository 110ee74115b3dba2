"""A method over a grid of its settings."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from likecase.arrays import FloatArray
from likecase.errors import UsageError
from likecase.evaluation.protocols import check_protocol
from likecase.evaluation.statistics import intervals
from likecase.evaluation.testbed import CollectionOrFolder, open_testbed
from likecase.evaluation.trials import Trials, run_trials
from likecase.pipeline.method import Method, configured

if TYPE_CHECKING:
    from pandas import DataFrame

Grid = Mapping[str, Iterable[str | int | float]]
MOST_SETTINGS = 100_000


@dataclass(frozen=True)
class Sweep:
    """The precision of a method under each combination of some settings."""

    trials: Trials
    varied: Sequence[str]
    """The names of the settings in the grid."""
    protocol: str

    def rows(self) -> list[dict[str, Any]]:
        """One for each combination: its settings, and p@1 to p@k."""
        means = self.trials.right.mean(1).cumsum(1) / np.arange(1, self.trials.right.shape[2] + 1)
        return [self._settings(n) | _by_depth(row) for n, row in enumerate(means)]

    def tuned(self) -> dict[str, Any]:
        """What choosing from the grid by p@1 gives, as a mean over any seeds.

        Under folds, each fold's settings are chosen on the other patients. Under leave-one-out
        they are chosen on the queries that score them, as in the paper.
        """
        by_seed, chosen = tuned_by_seed(self.trials, range(len(self.trials.methods)))
        return {
            **_by_depth(by_seed.mean((0, 1))),
            "interval": intervals(by_seed.mean(0)[:, :1], self.trials.patients)[0].tolist(),
            "settings": list(map(self._settings, chosen)),
        }

    def to_json(self) -> dict[str, Any]:
        return {"protocol": self.protocol, "tuned": self.tuned(), "rows": self.rows()}

    def to_frame(self) -> DataFrame:
        import pandas

        return pandas.DataFrame(self.rows())

    def _settings(self, place: int) -> dict[str, Any]:
        return {name: self.trials.methods[place].settings[name] for name in self.varied}


def sweep(
    collection: CollectionOrFolder,
    grid: Grid,
    *,
    method: str | Method = "pd-lst",
    k: int = 10,
    label: str = "label",
    protocol: str = "folds",
) -> Sweep:
    """Score every combination in `grid`, a setting → its values, reusing what they share."""
    check_protocol(protocol)
    if not 1 <= k <= 100:
        raise UsageError(f"k is the deepest rank scored, from 1 to 100, not {k}.")
    testbed = open_testbed(collection)
    methods = combinations(testbed.catalogue.chosen([method])[0], grid)
    testbed.prepare(methods, label)
    with testbed.store.database.transaction():
        trials = run_trials(testbed, testbed.cases(methods, label), methods, protocol, k)
    return Sweep(trials, list(grid), protocol)


def combinations(method: Method, grid: Grid) -> list[Method]:
    """The method under each combination of the grid's values."""
    values = [[one] if isinstance(one, str | int | float) else list(one) for one in grid.values()]
    if not 0 < (size := math.prod(map(len, values))) <= MOST_SETTINGS:
        raise UsageError(f"A grid may have 1 to {MOST_SETTINGS:,} combinations, not {size:,}.")
    return [configured([method], dict(zip(grid, row, strict=True)))[0] for row in product(*values)]


def tuned_by_seed(trials: Trials, places: Iterable[int]) -> tuple[FloatArray, list[int]]:
    """Seeds × queries × k, and the methods chosen. A seed is luck, so it is never chosen."""
    by_seed = defaultdict(list)
    for place in places:
        by_seed[trials.methods[place].settings.get("seed")].append(place)
    precisions, chosen = zip(*map(trials.tuned, by_seed.values()), strict=True)
    return np.array(precisions), [place for best in chosen for place in best]


def _by_depth(precision: FloatArray) -> dict[str, float]:
    return {f"p@{k}": float(value) for k, value in enumerate(precision, 1)}
