"""The figures of an evaluation."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from likecase.arrays import FloatArray, IntArray
from likecase.evaluation.metrics import METRICS, calibration_error
from likecase.evaluation.protocols import Probe
from likecase.evaluation.scoring import Outcome
from likecase.evaluation.statistics import SIGNIFICANT, holm, intervals, p_values
from likecase.progress import counted
from likecase.settings import Settings

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Evaluation(Mapping[str, dict[str, Any]]):
    """Each method → its metrics, as in `evaluation["pd-lst"]["map"]`."""

    protocol: str
    label: str
    settings: dict[str, Settings]
    probes: list[Probe]
    outcomes: dict[str, list[Outcome]]
    """For each method, one for each probe."""
    baselines: dict[str, FloatArray]
    cases: dict[int, tuple[str, str]]
    """The id and label of each case that was ranked."""
    thumbnail: Callable[[str], bytes | None]
    unreadable: dict[str, str]

    def __getitem__(self, method: str) -> dict[str, Any]:
        return self._figures[method]

    def __iter__(self) -> Iterator[str]:
        return iter(self.outcomes)

    def __len__(self) -> int:
        return len(self.outcomes)

    def to_json(self) -> dict[str, dict[str, Any]]:
        return self._figures

    def to_frame(self) -> DataFrame:
        """One row for each method and baseline."""
        import pandas

        rows = {name: self._measures(name).mean(0) for name in self} | self.baselines
        return pandas.DataFrame(list(rows.values()), index=list(rows), columns=list(METRICS))

    def per_query(self, method: str) -> DataFrame:
        import pandas

        ids = [probe.id for probe in self.probes]
        frame = pandas.DataFrame(self._measures(method), index=ids, columns=list(METRICS))
        return frame.assign(label=[probe.label for probe in self.probes])

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that needs no other."""
        from likecase.evaluation.report import write_evaluation

        write_evaluation(self, path)

    def beats(self, method: str, metric: str) -> list[str]:
        """The methods that this one is significantly better than."""
        tests = {name: tests[metric] for name, tests in self[method]["versus"].items()}
        return [name for name, t in tests.items() if t["difference"] > 0 and t["p"] < SIGNIFICANT]

    @property
    def heading(self) -> str:
        patients = counted(len(set(self._patients.tolist())), "patient")
        return f"{counted(len(self.probes), 'case')} of {patients} as queries; {self.protocol}"

    def __repr__(self) -> str:
        wins = [
            f"In map, {name} beats {', '.join(others)} (p<{SIGNIFICANT})."
            for name in self
            if (others := self.beats(name, "map"))
        ]
        return "\n".join([self.heading, self.to_frame().round(3).to_string(), *wins])

    @cached_property
    def _patients(self) -> IntArray:
        return np.array([probe.patient for probe in self.probes])

    def _measures(self, method: str) -> FloatArray:
        return np.array([outcome.measures for outcome in self.outcomes[method]])

    @cached_property
    def _figures(self) -> dict[str, dict[str, Any]]:
        labels = np.array([probe.label for probe in self.probes])
        groups = {str(label): labels == label for label in np.unique(labels)}
        versus, figures = self._comparisons(), {}
        for method in self:
            values = self._measures(method)
            figures[method] = {
                **_named(values.mean(0)),
                **self._differential(method),
                "intervals": _named(intervals(values, self._patients)),
                "versus": versus[method],
                "baselines": {name: _named(row) for name, row in self.baselines.items()},
                "per_label": {
                    label: {"queries": int(own.sum()), **_named(values[own].mean(0))}
                    for label, own in groups.items()
                },
                "queries": len(values),
                "protocol": self.protocol,
                "settings": self.settings[method],
            }
        return figures

    def _differential(self, method: str) -> dict[str, float | None]:
        if not (guesses := [outcome.guess for outcome in self.outcomes[method] if outcome.guess]):
            return {}
        stated = np.array([guess for guess in guesses if guess.probability is not None])
        return {
            "accuracy": float(np.mean([guess.is_right for guess in guesses])),
            "ece": calibration_error(stated[:, 1], stated[:, 0] > 0) if len(stated) else None,
        }

    def _comparisons(self) -> dict[str, dict[str, dict[str, Any]]]:
        versus: dict[str, dict[str, dict[str, Any]]] = {method: {} for method in self}
        gaps = {(a, b): self._measures(a) - self._measures(b) for a, b in combinations(self, 2)}
        if not gaps:
            return versus
        tests = p_values(np.hstack(list(gaps.values())), self._patients, len(gaps))
        adjusted = holm(tests.reshape(len(gaps), len(METRICS)))
        for ((a, b), gap), p in zip(gaps.items(), adjusted, strict=True):
            means, bounds = gap.mean(0), intervals(gap, self._patients)
            for one, other, sign in ((a, b, 1), (b, a, -1)):
                versus[one][other] = {
                    metric: {
                        "difference": float(sign * means[n]),
                        "interval": sorted((sign * bounds[n]).tolist()),
                        "p": float(p[n]),
                    }
                    for n, metric in enumerate(METRICS)
                }
        return versus


def _named(values: FloatArray) -> dict[str, Any]:
    return dict(zip(METRICS, values.tolist(), strict=True))
