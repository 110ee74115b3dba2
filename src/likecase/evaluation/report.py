"""An evaluation as one HTML page."""

import base64
import io
from importlib.resources import files
from itertools import combinations
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from likecase.evaluation.metrics import CURVE_DEPTHS, CURVE_RECALLS, METRICS
from likecase.evaluation.results import SIGNIFICANT, Evaluation

EXAMPLES = 4
MOST_LABELS = 200


def render(evaluation: Evaluation) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(
        files(__package__).joinpath("report.html").read_text("utf-8")
    )
    first = next(iter(evaluation.values()))
    labels = sorted(first["per_label"], key=lambda label: -first["per_label"][label]["queries"])
    return template.render(
        evaluation=evaluation,
        metrics=METRICS,
        baselines=first["baselines"],
        pairs=list(combinations(evaluation, 2)),
        significant=SIGNIFICANT,
        labels=labels[:MOST_LABELS],
        more_labels=len(labels[MOST_LABELS:]),
        curves=_curves(evaluation),
        examples={method: _examples(evaluation, method) for method in evaluation},
    )


def _curves(evaluation: Evaluation) -> str:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    by_depth, by_recall = figure.subplots(1, 2, sharey=True)
    # Past the number of ranked cases, precision falls only because there are no more.
    shown = len(evaluation.cases) * 3 // 4 or 1
    for method, outcomes in evaluation.outcomes.items():
        precision = np.mean([outcome.by_depth for outcome in outcomes], 0)
        by_depth.plot(CURVE_DEPTHS[:shown], precision[:shown], label=method.replace("$", r"\$"))
        by_recall.plot(
            CURVE_RECALLS, np.mean([outcome.by_recall for outcome in outcomes], 0), "o-", ms=3
        )
    for axes in (by_depth, by_recall):
        chance = evaluation.baselines["chance"][METRICS.index("p@1")]
        axes.axhline(chance, color="grey", linestyle=":", label="chance")
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    by_depth.set(xlabel="hits, k", ylabel="precision", title="Precision at k")
    by_depth.xaxis.get_major_locator().set_params(integer=True)
    by_recall.set(xlabel="recall", title="Interpolated precision by recall")
    figure.legend(*by_depth.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    file = io.StringIO()
    with rc_context({"svg.hashsalt": "likecase", "svg.fonttype": "none"}):
        figure.savefig(
            file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return file.getvalue()[file.getvalue().index("<svg") :]


def _examples(evaluation: Evaluation, method: str) -> dict[str, list[dict[str, Any]]]:
    """The queries with the highest and the lowest average precision, each from another patient."""
    pairs = sorted(
        zip(evaluation.probes, evaluation.outcomes[method], strict=True),
        key=lambda pair: -pair[1].measures[0],
    )

    def tile(id: str, label: str, picture: bytes | None = None) -> dict[str, Any]:
        data = picture or evaluation.thumbnail(id)
        return {"id": id, "label": label, "picture": data and base64.b64encode(data).decode()}

    examples: dict[str, list[dict[str, Any]]] = {}
    half = (len(pairs) + 1) // 2
    for kind, ordered in (("Best", pairs[:half]), ("Worst", pairs[half:][::-1])):
        firsts: dict[int, Any] = {}
        for pair in ordered:
            firsts.setdefault(pair[0].patient, pair)
        examples[kind] = [
            {
                "query": tile(probe.id, probe.label, probe.thumbnail),
                "precision": outcome.measures[0],
                "hits": [tile(*evaluation.cases[number]) for number in outcome.first.tolist()],
            }
            for probe, outcome in list(firsts.values())[:EXAMPLES]
        ]
    return examples
