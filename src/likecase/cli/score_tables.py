"""Evaluations, sweeps and reproductions, on a terminal."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from likecase.cli.tables import say, show_table

if TYPE_CHECKING:
    from likecase import Evaluation, Sweep
    from likecase.evaluation.figures import Figures


MOST_LABELS = 20


def show_evaluation(evaluation: "Evaluation") -> None:
    first = next(iter(evaluation.values()))
    learned = ("accuracy", "ece", "auc")
    shown = (
        "map",
        "p@1",
        "p@10",
        *(learned if "auc" in first else ("recall@10", "ndcg@10", "mrr")),
    )
    rows = []
    for method, figures in evaluation.items():
        interval = "{:.3f}–{:.3f}".format(*figures["intervals"]["map"])
        beaten = ", ".join(evaluation.beats(method, "map"))
        rows.append((method, *map(figures.get, shown), interval, beaten))
    rows += [(name, *map(row.get, shown), "", "") for name, row in first["baselines"].items()]
    show_table(evaluation.heading, ("method", *shown, "95% of map", "beats (p<.05)"), rows)
    say(f"chance is a random order, and majority puts the commonest {evaluation.label} first.")
    for metric in ("map", "auc") if "auc" in first else ("map",):
        _show_by_label(evaluation, metric)


def _show_by_label(evaluation: "Evaluation", metric: str) -> None:
    per_label = [figures["per_label"] for figures in evaluation.values()]
    queries = Counter({label: figures["queries"] for label, figures in per_label[0].items()})
    rows = [
        (label, count, *(own[label].get(metric) for own in per_label))
        for label, count in queries.most_common(MOST_LABELS)
    ]
    show_table(
        f"\n{metric} by {evaluation.label}", (evaluation.label, "queries", *evaluation), rows
    )
    if rest := len(queries) - len(rows):
        print(f"And {rest:,} rarer, which --json lists.")


def show_figures(figures: "Figures") -> None:
    numbers = {
        name: {key: value for key, value in row.items() if isinstance(value, float)}
        | ({"without feedback": row["pages_without_feedback"][-1]} if "pages" in row else {})
        for name, row in figures.methods.items()
    }
    rows = [(name, *row.values()) for name, row in numbers.items()]
    show_table(figures.heading, ("method", *next(iter(numbers.values()))), rows)


def show_sweep(sweep: "Sweep") -> None:
    rows, tuned = sorted(sweep.rows(), key=lambda row: -row["p@1"]), sweep.tuned()
    shown = [name for name in rows[0] if name in (*sweep.varied, "p@1", "p@5", list(rows[0])[-1])]
    cells = [[str(row[n]) if n in sweep.varied else row[n] for n in shown] for row in rows[:15]]
    title = f"The best {len(cells)} of {len(rows):,} combinations; protocol {sweep.protocol}"
    show_table(title, shown, cells)
    where = "the other folds" if sweep.protocol == "folds" else "these very queries"
    low, high = tuned["interval"]
    print(f"\nWith settings chosen on {where}: p@1 {tuned['p@1']:.3f} ({low:.3f}–{high:.3f}).")


def show_reproduction(results: dict[str, Any]) -> None:
    theirs, held = results["accuracy"]["leave-one-out"], results["accuracy"]["folds"]
    rows = [
        (name, theirs[name]["p@1"], row["p@1"], f"{row['lead']:+.3f}", row["p"])
        for name, row in held.items()
    ]
    title = "p@1 over {seeds} seeds; the commonest label gives {majority:.3f}".format(**results)
    show_table(title, ("method", "paper's protocol", "held out", "pd-lst's lead", "p"), rows)
