"""An evaluation as one HTML page."""

from itertools import combinations
from typing import Any

import numpy as np

from likecase.evaluation.figures import Figures
from likecase.evaluation.metrics import CURVE_DEPTHS, CURVE_RECALLS, METRICS
from likecase.evaluation.pages import inline, page, panels, svg
from likecase.evaluation.results import SIGNIFICANT, Evaluation
from likecase.evaluation.topics import ONE_EXAMPLE, TOGETHER

EXAMPLES = 4
MOST_LABELS = 200


def render(evaluation: Evaluation) -> str:
    first = next(iter(evaluation.values()))
    labels = sorted(first["per_label"], key=lambda label: -first["per_label"][label]["queries"])
    return page(
        "report.html",
        title="likecase evaluation",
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


def render_figures(figures: Figures) -> str:
    singles = [name for name in figures.methods if name.endswith(ONE_EXAMPLE)]
    figure, [axes] = panels(1, 4)
    colours = {
        name: f"C{n}" for n, name in enumerate(m for m in figures.methods if m not in singles)
    }
    for name, row in figures.methods.items():
        colour, label = colours[name.removesuffix(ONE_EXAMPLE)], name.replace("$", r"\$")
        if "pages" in row:
            pages = np.arange(len(row["pages"])) + 1
            axes.plot(pages, row["pages"], "o-", color=colour, label=label)
            axes.plot(
                pages,
                row["pages_without_feedback"],
                "--",
                color=colour,
                label=f"{label}, no feedback",
            )
            axes.set(xlabel="page", xticks=pages)
        else:
            axes.plot(
                CURVE_RECALLS,
                row["precision_by_recall"],
                "--" if name in singles else "o-",
                color=colour,
                label=label,
                # It may coincide with the best method's curve, which must show through.
                linewidth=6 if name == TOGETHER else 1.5,
                alpha=0.35 if name == TOGETHER else 1,
            )
            axes.set(xlabel="recall")
    axes.set(ylabel="precision")
    figure.legend(loc="outside right upper", frameon=False)
    return page(
        figures.template,
        title="likecase evaluation",
        figures=figures,
        singles=singles,
        plot=svg(figure),
    )


def _curves(evaluation: Evaluation) -> str:
    figure, (by_depth, by_recall) = panels(2, sharey=True)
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
    by_depth.set(xlabel="hits, k", ylabel="precision", title="Precision at k")
    by_depth.locator_params("x", integer=True)
    by_recall.set(xlabel="recall", title="Interpolated precision by recall")
    figure.legend(*by_depth.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return svg(figure)


def _examples(evaluation: Evaluation, method: str) -> dict[str, list[dict[str, Any]]]:
    """The queries with the highest and the lowest average precision, each from another patient."""
    pairs = sorted(
        zip(evaluation.probes, evaluation.outcomes[method], strict=True),
        key=lambda pair: -pair[1].measures[0],
    )

    def tile(id: str, label: str, picture: bytes | None = None) -> dict[str, Any]:
        return {"id": id, "label": label, "picture": inline(picture or evaluation.thumbnail(id))}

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
