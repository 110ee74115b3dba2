"""The evaluation's HTML pages, and the plots in them."""

import io
import os
from typing import Any

from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from likecase.cases.labels import split_labels
from likecase.evaluation.statistics import SIGNIFICANT
from likecase.results.pages import render, templates_of


def write_page(path: str | os.PathLike[str], template: str, **values: Any) -> None:
    """Fill in one of the templates, and write it."""
    environment = templates_of("likecase.evaluation")
    environment.filters["share"] = "{:.3f}".format
    environment.filters["p"] = lambda p: "<0.001" if p < 0.001 else f"{p:.3f}"
    environment.tests["sharing_a_label"] = _share_a_label
    environment.globals["significant"] = SIGNIFICANT
    render(environment, template, path, **values)


def _share_a_label(one: str, other: str) -> bool:
    return not set(split_labels(one)).isdisjoint(split_labels(other))


def panels(count: int, height: float = 3.4, **shared: Any) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the page, with a row of plots in it."""
    figure = Figure(figsize=(10, height), layout="constrained")
    row = list(figure.subplots(1, count, squeeze=False, **shared)[0])
    for axes in row:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def svg(figure: Figure) -> Markup:
    """A figure as markup, with a legend of whatever has a label in its first panel."""
    lines, labels = figure.axes[0].get_legend_handles_labels()
    if lines:
        plain = [label.replace("$", r"\$") for label in labels]
        figure.legend(lines, plain, loc="outside right upper", frameon=False)
    file, unstamped = io.StringIO(), dict.fromkeys(("Date", "Creator", "Format", "Type"))
    with rc_context({"svg.hashsalt": "likecase", "svg.fonttype": "none"}):
        figure.savefig(file, format="svg", metadata=unstamped)
    return Markup(file.getvalue()[file.getvalue().index("<svg") :])
