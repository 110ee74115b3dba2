"""The paper's plots."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from likecase.evaluation.pages import panels, svg
from likecase.evaluation.paper.plan import CONTROLS, DEPTH

PROTOCOL_TITLES = {"leave-one-out": "The paper's protocol", "folds": "Held out"}
DEPTHS = np.arange(1, DEPTH + 1)


def plots(results: Mapping[str, Any]) -> dict[str, str]:
    return {
        "settings": _settings(results["settings"]),
        "iterations": _iterations(results["iterations"]),
        "pruning": _by_protocol(results["across_dictionaries"], _pruning),
        "refined": _by_protocol(results["refined"], _refined),
    }


def _settings(found: Mapping[str, Mapping[float, Sequence[float]]]) -> str:
    names = {
        "latent_topics": "Fig. 6: latent topics, H",
        "links": "Fig. 7: links, twth",
        "keep": "Fig. 9: words kept, p",
    }
    figure, row = panels(3, 3, sharey=True)
    for axes, (name, title) in zip(row, names.items(), strict=True):
        values, (low, mean, high) = list(found[name]), np.transpose(list(found[name].values()))
        axes.fill_between(values, low, high, alpha=0.2, linewidth=0)
        axes.plot(values, mean, "o-", ms=3)
        axes.set_title(title, fontsize=11)
    row[0].set_ylabel("p@1")
    return svg(figure)


def _iterations(found: Mapping[int, Mapping[float, Sequence[float]]]) -> str:
    figure, [axes] = panels(1, 2.6)
    for words, curve in found.items():
        means = [mean for _, mean, _ in curve.values()]
        axes.plot(list(curve), means, "o-", ms=3, label=f"M = {words}")
    axes.set(ylabel="p@1", title="Fig. 8: iterations, T", xticks=list(curve))
    return svg(figure)


def _by_protocol(found: Mapping[str, Any], draw: Callable[[Axes, int, str, Any], None]) -> str:
    figure, row = panels(2, 3.8, sharey=True)
    for axes, (protocol, title) in zip(row, PROTOCOL_TITLES.items(), strict=True):
        for n, (name, curves) in enumerate(found[protocol].items()):
            draw(axes, n, name, curves)
        axes.set(title=title, xlabel="hits, k", xticks=DEPTHS)
    row[0].set_ylabel("precision")
    return svg(figure)


def _pruning(axes: Axes, n: int, name: str, curves: Any) -> None:
    mean = np.mean(curves, 0)
    spread = np.abs([mean - np.min(curves, 0), np.max(curves, 0) - mean])
    line, width = "--" if name in CONTROLS else "-", 2.4 if name == "pd-lst" else 1.1
    beside = DEPTHS + (n - 3.5) / 25
    axes.errorbar(beside, mean, spread, fmt=line, lw=width, elinewidth=0.6, label=name)


def _refined(axes: Axes, n: int, way: str, curves: Any) -> None:
    axes.plot(DEPTHS, curves[0], f"C{n}--", label=f"{way}, all words")
    axes.plot(DEPTHS, curves[1], f"C{n}-", label=f"{way}, pruned")
