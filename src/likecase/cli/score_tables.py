"""Evaluations, sweeps and reproductions, on a terminal."""

from typing import TYPE_CHECKING, Any

from likecase.cli.tables import show_table

if TYPE_CHECKING:
    from likecase import Evaluation, Sweep


def show_evaluation(evaluation: "Evaluation") -> None:
    first = next(iter(evaluation.values()))
    shown = ("map", "p@1", "p@10", "recall@10", "ndcg@10", "accuracy", "ece")

    def cells(figures: dict[str, Any]) -> list[str]:
        return ["" if figures.get(name) is None else f"{figures[name]:.3f}" for name in shown]

    rows = [
        (
            method,
            *cells(figures),
            "{:.3f}–{:.3f}".format(*figures["intervals"]["map"]),
            ", ".join(evaluation.beats(method, "map")),
        )
        for method, figures in evaluation.items()
    ]
    for name, figures in first["baselines"].items():
        rows.append((name, *cells(figures), "", ""))
    show_table(evaluation.heading, ("method", *shown, "95% of map", "beats (p<.05)"), rows)
    by_label = [
        (
            label,
            figures["queries"],
            *(f"{m['per_label'][label]['map']:.3f}" for m in evaluation.values()),
        )
        for label, figures in first["per_label"].items()
    ]
    show_table(
        "", (evaluation.label, "queries", *(f"map, {method}" for method in evaluation)), by_label
    )


def show_figures(heading: str, methods: dict[str, dict[str, Any]]) -> None:
    numbers = {
        name: {key: value for key, value in row.items() if isinstance(value, float)}
        | ({"without feedback": row["pages_without_feedback"][-1]} if "pages" in row else {})
        for name, row in methods.items()
    }
    rows = [(name, *(f"{value:.3f}" for value in row.values())) for name, row in numbers.items()]
    show_table(heading, ("method", *next(iter(numbers.values()))), rows)


def show_sweep(sweep: "Sweep") -> None:
    rows, tuned = sorted(sweep.rows(), key=lambda row: -row["p@1"]), sweep.tuned()
    shown = [name for name in rows[0] if name in (*sweep.varied, "p@1", "p@5", list(rows[0])[-1])]
    cells = [
        [row[name] if name in sweep.varied else f"{row[name]:.3f}" for name in shown]
        for row in rows[:15]
    ]
    show_table(
        f"The best {len(cells)} of {len(rows):,} combinations; protocol {sweep.protocol}",
        shown,
        cells,
    )
    where = "other patients" if sweep.protocol == "folds" else "these very queries"
    print(
        "\nWith settings chosen on {}: p@1 {:.3f} ({:.3f}–{:.3f}).".format(
            where, tuned["p@1"], *tuned["interval"]
        )
    )


def show_reproduction(results: dict[str, Any]) -> None:
    theirs, held = results["accuracy"]["leave-one-out"], results["accuracy"]["folds"]
    rows = [
        (
            name,
            f"{theirs[name]['p@1']:.3f}",
            f"{row['p@1']:.3f}",
            f"{row['lead']:+.3f}",
            f"{row['p']:.3f}",
        )
        for name, row in held.items()
    ]
    title = (
        f"p@1 over {results['seeds']} seeds; the commonest label gives {results['majority']:.3f}"
    )
    show_table(title, ("method", "paper's protocol", "held out", "pd-lst's lead", "p"), rows)
