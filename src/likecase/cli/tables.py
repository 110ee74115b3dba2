"""Results as tables on a terminal."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from likecase import Duplicates, Evaluation, Hits, Sweep, Topic

CONTROL = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Users' text must not steer the terminal."""
    return CONTROL.sub("�", str(text))


def show_hits(hits: "Hits") -> None:
    label = f" ({hits.case.label})" if hits.case and hits.case.label else ""
    rows = [
        (
            hit.rank,
            f"{hit.score:.3f}",
            hit.label,
            hit.patient,
            hit.id,
            hit.slice,
            hit.region,
            (not hit.regions and _short(hit.path)) or None,
        )
        for hit in hits
    ]
    title = f"{_short(hits.query) or hits.topic or 'Examples'}{label}" + (
        f", by {hits.method}" if hits else ": no hits"
    )
    _table(title, ("rank", "score", "label", "patient", "id", "slice", "lesion", "path"), rows)
    if routing := hits.routing:
        steps = " → ".join(
            f"{turn.level} {turn.label} ({turn.confidence:.0%})" for turn in routing.steps
        )
        print(
            printable(
                f"\nRouted to {steps}." if steps else "\nNot routed: this is the plain ranking."
            )
        )
        if turn := routing.declined:
            print(
                printable(
                    f"Unsure of the {turn.level}: {turn.label} is {turn.confidence:.0%} likely, "
                    f"and {turn.patients} patients have it."
                )
            )
    regions = [
        (hit.rank, way, one["region"], one["measure"], f"{one['query']:+.1f}", f"{one['hit']:+.1f}")
        for hit in hits[:3]
        for way, found in (hit.regions or {}).items()
        for one in found
    ]
    if regions:
        title = "\nWhere the first hits agree and differ, in standard deviations"
        _table(title, ("rank", "they", "region", "measure", "query", "hit"), regions)
    if hits.unfamiliar:
        print("\nThe query is unlike anything in this collection, so its hits mean little.")
    if hits.differential:
        likely = [
            (
                one.label,
                "too few patients" if one.probability is None else f"{one.probability:.0%}",
                one.patients,
                one.example.id,
            )
            for one in hits.differential
        ]
        title = "\nDifferential, given this collection's mix of labels"
        _table(title, ("label", "probability", "patients", "most similar"), likely)


def show_duplicates(found: "Duplicates", split: str | None) -> None:
    from likecase.progress import counted

    sections = [(f"Copies: {counted(len(found.groups), 'group')}", found.groups)]
    if found.leaks is not None:
        sections.append(
            (f"\nOn both sides of {split}: {counted(len(found.leaks), 'group')}", found.leaks)
        )
    for title, groups in sections:
        rows = [
            (
                number,
                group.kind,
                group.likeness,
                case.id,
                case.label,
                case.patient,
                " ".join(group.splits),
                _short(case.path),
            )
            for number, group in enumerate(groups, 1)
            for case in group.cases
        ]
        _table(
            title, ("group", "kind", "likeness", "id", "label", "patient", "sides", "path"), rows
        )


def show_info(folder: object, info: dict[str, Any]) -> None:
    from likecase.progress import counted

    title = f"{folder}: {counted(info['cases'], 'case')} of {counted(info['patients'], 'patient')}"
    unlabelled = [("(none)", info["unlabelled"])] if info["unlabelled"] else []
    _table(title, ("label", "cases"), [*info["labels"].items(), *unlabelled])
    methods = [
        (
            name,
            info["fitted_on"][name],
            " ".join(f"{key}={value}" for key, value in settings.items()),
        )
        for name, settings in info["settings"].items()
    ]
    _table("", ("method", "fitted on", "settings"), methods)
    if info["columns"]:
        print(printable(f"\nColumns: {', '.join(info['columns'])}"))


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
    _table(evaluation.heading, ("method", *shown, "95% of map", "beats (p<.05)"), rows)
    by_label = [
        (
            label,
            figures["queries"],
            *(f"{m['per_label'][label]['map']:.3f}" for m in evaluation.values()),
        )
        for label, figures in first["per_label"].items()
    ]
    _table(
        "", (evaluation.label, "queries", *(f"map, {method}" for method in evaluation)), by_label
    )


def show_topics(topics: "Sequence[Topic]") -> None:
    rows = [
        (
            topic.name,
            topic.like,
            topic.unlike,
            ", ".join(f"{name} {share:.0%}" for name, share in topic.features.items()),
        )
        for topic in sorted(topics, key=lambda topic: sorted(topic.features))
    ]
    _table(
        "Topics, by the features that they chose" if rows else "No topic is trained.",
        ("topic", "like", "unlike", "features"),
        rows,
    )


def show_figures(heading: str, methods: dict[str, dict[str, Any]]) -> None:
    numbers = {
        name: {key: value for key, value in row.items() if isinstance(value, float)}
        | ({"without feedback": row["pages_without_feedback"][-1]} if "pages" in row else {})
        for name, row in methods.items()
    }
    rows = [(name, *(f"{value:.3f}" for value in row.values())) for name, row in numbers.items()]
    _table(heading, ("method", *next(iter(numbers.values()))), rows)


def show_sweep(sweep: "Sweep") -> None:
    rows, tuned = sorted(sweep.rows(), key=lambda row: -row["p@1"]), sweep.tuned()
    shown = [name for name in rows[0] if name in (*sweep.varied, "p@1", "p@5", list(rows[0])[-1])]
    cells = [
        [row[name] if name in sweep.varied else f"{row[name]:.3f}" for name in shown]
        for row in rows[:15]
    ]
    _table(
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
    _table(title, ("method", "paper's protocol", "held out", "pd-lst's lead", "p"), rows)


def _short(path: str | os.PathLike[str] | None) -> str:
    return str(path or "").removeprefix(os.path.join(os.getcwd(), ""))


def _table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns that are empty throughout are left out."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    cells = [
        ["" if cell is None else printable(cell).replace("\n", " ") for cell in row] for row in rows
    ]
    used = [n for n in range(len(headings)) if any(row[n] for row in cells)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for n in used:
        long = headings[n] in ("path", "settings")
        table.add_column(
            printable(headings[n]), overflow="fold", no_wrap=not long and headings[n] != "label"
        )
    for row in cells:
        table.add_row(*(row[n] for n in used))
    # Into a pipe, no line is folded.
    console = Console(
        markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 10_000
    )
    console.print(printable(title), style="bold", soft_wrap=True)
    if cells:
        console.print(table)
