"""The figures of an evaluation."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from html import escape
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from likecase.arrays import FloatArray, IntArray
from likecase.cases.labels import join_labels
from likecase.evaluation.gallery import Outcome
from likecase.evaluation.metrics import METRICS, area_under_roc, calibration_error
from likecase.evaluation.protocols import LabelledQuery
from likecase.evaluation.statistics import SIGNIFICANT, holm, intervals, p_values
from likecase.progress import counted
from likecase.settings import Settings

if TYPE_CHECKING:
    from pandas import DataFrame

MOST_REPORTED_LABELS = 200


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Evaluation(Mapping[str, dict[str, Any]]):
    """Each method → its metrics, as in `evaluation["pd-lst"]["map"]`."""

    protocol: str
    label: str
    """The column that hits were judged by."""
    settings: dict[str, Settings]
    queries: list[LabelledQuery]
    query_noun: str = "case"
    with_patient_id: Container[str]
    """The ids of the queries whose patient is known."""
    outcomes: dict[str, list[Outcome]]
    """For each method, one for each query."""
    baselines: dict[str, FloatArray]
    scored_labels: list[str]
    """The labels whose probabilities each outcome's prediction holds."""
    cases: dict[int, tuple[str, str]]
    """By number, the id and the labels of each case that was ranked."""
    thumbnail: Callable[[int], bytes | None]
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
        """One row for each query, with its metrics and its labels."""
        import pandas

        ids = [query.id for query in self.queries]
        frame = pandas.DataFrame(self._measures(method), index=ids, columns=list(METRICS))
        return frame.assign(label=[join_labels(query.labels) or "" for query in self.queries])

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that needs no other."""
        from likecase.evaluation.charts import precision_curves
        from likecase.evaluation.examples import best_and_worst
        from likecase.evaluation.pages import write_page

        per_label = next(iter(self.values()))["per_label"]
        labels = sorted(per_label, key=lambda label: -per_label[label]["queries"])
        chance = self.baselines["chance"][METRICS.index("p@1")]
        write_page(
            path,
            "report.html",
            evaluation=self,
            metrics=METRICS,
            pairs=list(combinations(self, 2)),
            labels=labels[:MOST_REPORTED_LABELS],
            more_labels=len(labels[MOST_REPORTED_LABELS:]),
            curves=precision_curves(self.outcomes, len(self.cases), chance),
            examples={
                method: best_and_worst(self.queries, outcomes, self.cases, self.thumbnail)
                for method, outcomes in self.outcomes.items()
            },
        )

    def beats(self, method: str, metric: str) -> list[str]:
        """The methods that this one is significantly better than."""
        tests = {name: tests[metric] for name, tests in self[method]["versus"].items()}
        return [name for name, t in tests.items() if t["difference"] > 0 and t["p"] < SIGNIFICANT]

    @property
    def has_patients(self) -> bool:
        """Whether any query has a patient id. One without is resampled on its own."""
        return any(query.id in self.with_patient_id for query in self.queries)

    @property
    def heading(self) -> str:
        known = [query.patient for query in self.queries if query.id in self.with_patient_id]
        parts = []
        if known:
            parts.append(
                f"{counted(len(known), self.query_noun)} of {counted(len(set(known)), 'patient')}"
            )
        if unknown := len(self.queries) - len(known):
            parts.append(counted(unknown, self.query_noun) + (" without an id" if known else ""))
        return f"{' and '.join(parts)} as queries; {self.protocol}"

    def __repr__(self) -> str:
        return "\n".join([self.heading, self.to_frame().round(3).to_string(), *self._wins()])

    def _repr_html_(self) -> str:
        heading, *wins = (f"<p>{escape(text)}</p>" for text in (self.heading, *self._wins()))
        return "".join([heading, self.to_frame().round(3).to_html(), *wins])

    def _wins(self) -> list[str]:
        return [
            f"In map, {name} beats {', '.join(others)} (p<{SIGNIFICANT})."
            for name in self
            if (others := self.beats(name, "map"))
        ]

    @cached_property
    def _patients(self) -> IntArray:
        return np.array([query.patient for query in self.queries])

    def _measures(self, method: str) -> FloatArray:
        return np.array([outcome.measures for outcome in self.outcomes[method]])

    @cached_property
    def _queries_by_label(self) -> dict[str, list[int]]:
        """The places of each label's queries. One with several labels counts under each."""
        places = defaultdict(list)
        for place, query in enumerate(self.queries):
            for label in query.labels:
                places[label].append(place)
        return dict(sorted(places.items()))

    @cached_property
    def _figures(self) -> dict[str, dict[str, Any]]:
        versus, figures = self._comparisons(), {}
        for method in self:
            values, learned = self._measures(method), self._predictions_by_label(method)
            per_label = {
                label: {
                    "queries": len(own),
                    **_named(values[own].mean(0)),
                    **learned.get(label, {}),
                }
                for label, own in self._queries_by_label.items()
            }
            figures[method] = {
                **_named(values.mean(0)),
                **self._differential(method, learned),
                "intervals": _named(intervals(values, self._patients)),
                "versus": versus[method],
                "baselines": {name: _named(row) for name, row in self.baselines.items()},
                "per_label": per_label,
                "queries": len(values),
                "protocol": self.protocol,
                "settings": self.settings[method],
            }
        return figures

    def _predictions_by_label(self, method: str) -> dict[str, dict[str, float | None]]:
        """How well each label's probability tells its queries from the others."""
        rows = [one.prediction.probabilities for one in self.outcomes[method] if one.prediction]
        found = {}
        for label, probabilities in zip(self.scored_labels, np.transpose(rows), strict=True):
            has_label = np.isin(np.arange(len(rows)), self._queries_by_label[label])
            found[label] = {
                "auc": area_under_roc(probabilities, has_label),
                "ece": calibration_error(probabilities, has_label),
            }
        return found

    def _differential(
        self, method: str, by_label: Mapping[str, Mapping[str, float | None]]
    ) -> dict[str, float | None]:
        """How right and how well calibrated the likeliest label is, and the labels' mean AUC."""
        predictions = [one.prediction for one in self.outcomes[method] if one.prediction]
        if not predictions:
            return {}
        pairs = zip(predictions, self.queries, strict=True)
        is_right = np.array([prediction.likeliest in query.labels for prediction, query in pairs])
        stated = np.array([prediction.stated for prediction in predictions], float)
        is_stated = ~np.isnan(stated)
        ece = calibration_error(stated[is_stated], is_right[is_stated]) if is_stated.any() else None
        areas = [figures["auc"] for figures in by_label.values() if figures["auc"] is not None]
        auc = float(np.mean(areas)) if areas else None
        return {"accuracy": float(is_right.mean()), "ece": ece, "auc": auc}

    def _comparisons(self) -> dict[str, dict[str, dict[str, Any]]]:
        """Method → other method → metric → their difference, its interval and its p."""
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
