"""The paper's plots."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from likecase.evaluation.pages import panels, svg
from likecase.evaluation.paper.plan import CONTROLS, DEPTH

PROTOCOL_TITLES = {"leave-one-out": "The paper's protocol", "folds": "Held-out patients"}
DEPTHS = np.arange(1, DEPTH + 1)


def plots(results: Mapping[str, Any]) -> dict[str, str]:
    return {
        "settings": _settings(results["settings"]),
        "iterations": _iterations(results["iterations"]),
        "pruning": _pruning(results["across_dictionaries"]),
        "refined": _refined(results["refined"]),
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
        axes.plot(
            list(curve), [mean for _, mean, _ in curve.values()], "o-", ms=3, label=f"M = {words}"
        )
    axes.set(ylabel="p@1", title="Fig. 8: iterations, T", xticks=list(curve))
    figure.legend(loc="outside right upper", frameon=False)
    return svg(figure)


def _pruning(found: Mapping[str, Mapping[str, Any]]) -> str:
    figure, row = panels(2, 3.8, sharey=True)
    for axes, (protocol, title) in zip(row, PROTOCOL_TITLES.items(), strict=True):
        for n, (name, curves) in enumerate(found[protocol].items()):
            mean = np.mean(curves, 0)
            spread = np.abs([mean - np.min(curves, 0), np.max(curves, 0) - mean])
            style: dict[str, Any] = {
                "linewidth": 2.4 if name == "pd-lst" else 1.1,
                "linestyle": "--" if name in CONTROLS else "-",
            }
            axes.errorbar(
                DEPTHS + (n - 3.5) / 25, mean, spread, elinewidth=0.6, label=name, **style
            )
        axes.set(title=title, xlabel="hits, k", xticks=DEPTHS)
    row[0].set_ylabel("precision")
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return svg(figure)


def _refined(found: Mapping[str, Mapping[str, Any]]) -> str:
    figure, row = panels(2, sharey=True)
    for axes, (protocol, title) in zip(row, PROTOCOL_TITLES.items(), strict=True):
        for n, (way, (full, pruned)) in enumerate(found[protocol].items()):
            axes.plot(DEPTHS, full, f"C{n}--", label=f"{way}, all words")
            axes.plot(DEPTHS, pruned, f"C{n}-", label=f"{way}, pruned")
        axes.set(title=title, xlabel="hits, k", xticks=DEPTHS)
    row[0].set_ylabel("precision")
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return svg(figure)
