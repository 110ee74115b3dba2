"""The curves in the reports."""

from collections.abc import Mapping, Sequence
from itertools import cycle, product
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.colors import TABLEAU_COLORS

from likecase.evaluation.gallery import Outcome
from likecase.evaluation.metrics import CURVE_DEPTHS, CURVE_RECALLS
from likecase.evaluation.pages import panels, svg

MethodFigures = Mapping[str, Mapping[str, Any]]


def precision_curves(
    outcomes: Mapping[str, Sequence[Outcome]], cases: int, chance: float
) -> Markup:
    """Each method's precision by depth and by recall, among so many ranked `cases`."""
    figure, (by_depth, by_recall) = panels(2, max(3.4, 0.25 * len(outcomes) + 0.5), sharey=True)
    # Past the number of ranked cases, precision falls only because there are no more.
    shown = cases * 3 // 4 or 1
    styles = cycle(product(("-", "--", "-."), TABLEAU_COLORS))
    for (line, colour), (method, own) in zip(styles, outcomes.items(), strict=False):
        precision = np.mean([outcome.by_depth for outcome in own], 0)
        by_depth.plot(CURVE_DEPTHS[:shown], precision[:shown], line, c=colour, label=method)
        precision = np.mean([outcome.by_recall for outcome in own], 0)
        by_recall.plot(CURVE_RECALLS, precision, "o" + line, c=colour, ms=3)
    for axes in (by_depth, by_recall):
        axes.axhline(chance, color="grey", linestyle=":", label="chance")
    by_depth.set(xlabel="hits, k", ylabel="precision", title="Precision at k")
    by_depth.locator_params("x", integer=True)
    by_recall.set(xlabel="recall", title="Interpolated precision by recall")
    return svg(figure)


def feedback_curves(methods: MethodFigures) -> Markup:
    """Each method's precision page by page, with feedback and without."""
    figure, [axes] = panels(1, 4)
    for colour, (name, row) in zip(cycle(TABLEAU_COLORS), methods.items()):
        pages = np.arange(len(row["pages"])) + 1
        axes.plot(pages, row["pages"], "o-", c=colour, label=name)
        unaided = row["pages_without_feedback"]
        axes.plot(pages, unaided, "--", c=colour, label=f"{name}, no feedback")
        axes.set(xlabel="page", ylabel="precision", xticks=pages)
    return svg(figure)


def topic_curves(methods: MethodFigures, trained: Sequence[str], baseline_suffix: str) -> Markup:
    """The precision by recall of trained topics, each beside its baseline if it has one."""
    figure, [axes] = panels(1, 4)
    for colour, name in zip(cycle(TABLEAU_COLORS), trained):
        precision, style = methods[name]["precision_by_recall"], dict[str, Any]()
        if baseline := methods.get(name + baseline_suffix):
            dashed = baseline["precision_by_recall"]
            axes.plot(CURVE_RECALLS, dashed, "--", c=colour, label=name + baseline_suffix)
        else:  # All features together may coincide with the best method, which must show through.
            style = {"linewidth": 6, "alpha": 0.35}
        axes.plot(CURVE_RECALLS, precision, "o-", c=colour, label=name, **style)
    axes.set(xlabel="recall", ylabel="precision")
    return svg(figure)
