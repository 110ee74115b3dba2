"""An evaluation as one HTML page."""

import os
from itertools import combinations, cycle, product
from typing import Any

import numpy as np
from matplotlib.colors import TABLEAU_COLORS

from likecase.evaluation.figures import Figures
from likecase.evaluation.metrics import CURVE_DEPTHS, CURVE_RECALLS, METRICS
from likecase.evaluation.pages import inline, panels, svg, write_page
from likecase.evaluation.results import Evaluation
from likecase.evaluation.topics import ONE_EXAMPLE, TOGETHER

EXAMPLES = 4
MOST_LABELS = 200


def write_evaluation(evaluation: Evaluation, path: str | os.PathLike[str]) -> None:
    first = next(iter(evaluation.values()))
    labels = sorted(first["per_label"], key=lambda label: -first["per_label"][label]["queries"])
    write_page(
        path,
        "report.html",
        evaluation=evaluation,
        metrics=METRICS,
        baselines=first["baselines"],
        pairs=list(combinations(evaluation, 2)),
        labels=labels[:MOST_LABELS],
        more_labels=len(labels[MOST_LABELS:]),
        curves=_curves(evaluation),
        examples={method: _examples(evaluation, method) for method in evaluation},
    )


def write_figures(figures: Figures, path: str | os.PathLike[str]) -> None:
    trained = {name: row for name, row in figures.methods.items() if ONE_EXAMPLE not in name}
    figure, [axes] = panels(1, 4)
    for colour, (name, row) in zip(cycle(TABLEAU_COLORS), trained.items()):
        if "pages" in row:
            pages = np.arange(len(row["pages"])) + 1
            axes.plot(pages, row["pages"], "o-", c=colour, label=name)
            unaided = row["pages_without_feedback"]
            axes.plot(pages, unaided, "--", c=colour, label=f"{name}, no feedback")
            axes.set(xlabel="page", ylabel="precision", xticks=pages)
            continue
        # It may coincide with the best method's curve, which must show through.
        broad: dict[str, Any] = {"linewidth": 6, "alpha": 0.35} if name == TOGETHER else {}
        axes.plot(CURVE_RECALLS, row["precision_by_recall"], "o-", c=colour, label=name, **broad)
        if single := figures.methods.get(label := name + ONE_EXAMPLE):
            axes.plot(CURVE_RECALLS, single["precision_by_recall"], "--", c=colour, label=label)
        axes.set(xlabel="recall", ylabel="precision")
    write_page(path, figures.template, figures=figures, trained=trained, plot=svg(figure))


def _curves(evaluation: Evaluation) -> str:
    figure, (by_depth, by_recall) = panels(2, max(3.4, 0.25 * len(evaluation) + 0.5), sharey=True)
    # Past the number of ranked cases, precision falls only because there are no more.
    shown = len(evaluation.cases) * 3 // 4 or 1
    styles = cycle(product(("-", "--", "-."), TABLEAU_COLORS))
    for (line, colour), (method, outcomes) in zip(
        styles, evaluation.outcomes.items(), strict=False
    ):
        precision = np.mean([outcome.by_depth for outcome in outcomes], 0)
        by_depth.plot(CURVE_DEPTHS[:shown], precision[:shown], line, c=colour, label=method)
        precision = np.mean([outcome.by_recall for outcome in outcomes], 0)
        by_recall.plot(CURVE_RECALLS, precision, "o" + line, c=colour, ms=3)
    for axes in (by_depth, by_recall):
        chance = evaluation.baselines["chance"][METRICS.index("p@1")]
        axes.axhline(chance, color="grey", linestyle=":", label="chance")
    by_depth.set(xlabel="hits, k", ylabel="precision", title="Precision at k")
    by_depth.locator_params("x", integer=True)
    by_recall.set(xlabel="recall", title="Interpolated precision by recall")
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
