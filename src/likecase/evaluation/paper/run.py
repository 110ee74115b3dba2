"""Run all of the paper's experiments, and write them up as one page."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from likecase.encoding.regions import RegionBags
from likecase.errors import UsageError
from likecase.evaluation.material import PROTOCOLS, Openable, comparable_cases, opened, prepare
from likecase.evaluation.paper import tables
from likecase.evaluation.paper.plan import CONTROLS, DEPTH, QUICK, Plan
from likecase.evaluation.results import SIGNIFICANT
from likecase.evaluation.trials import Trials, run_trials
from likecase.fitting import Fitter
from likecase.method import Method
from likecase.progress import quiet


def reproduce(
    collection: Openable,
    report: str | os.PathLike[str] | None = None,
    *,
    label: str = "label",
    seeds: int | None = None,
    words: list[int] | None = None,
    quick: bool = False,
) -> dict[str, Any]:
    """The counterparts of the PD-LST paper's Tables 2–4 and Figs. 6–13, as numbers and as a page.

    `words` are the dictionary sizes. `quick` tries far fewer settings.
    """
    plan = QUICK if quick else Plan()
    plan = replace(plan, seeds=plan.seeds if seeds is None else seeds, words=words or plan.words)
    if not 1 <= plan.seeds <= 20:
        raise UsageError(f"The number of seeds is from 1 to 20, not {seeds}.")
    collection = opened(collection)
    store, catalogue = collection.store, collection.catalogue
    compared = plan.comparisons(catalogue)
    prepare(collection, compared, label)
    with store.database.transaction():
        cases = comparable_cases(store, compared, label)

        def trials(methods: list[Method], protocol: str = "leave-one-out") -> Trials:
            return run_trials(store, cases, methods, protocol, DEPTH)

        comparisons = {protocol: trials(compared, protocol) for protocol in PROTOCOLS}
        grid, rounds = trials(plan.whole_grid(catalogue)), trials(plan.iterations(catalogue))
        method, fitter = catalogue.preset("pd-lst"), Fitter(store, cases)
        bags = fitter.training(method)
        if isinstance(method.encoding, RegionBags):
            bags = bags.derived(RegionBags, RegionBags.bagger(bags))
        sizes = Counter(filter(None, cases.labels))
        with quiet():
            times = tables.timings(bags, plan.words)
        results = {
            "cases": sizes.total(),
            "patients": len(set(grid.patients.tolist())),
            "seeds": plan.seeds,
            "majority": max(sizes.values()) / sizes.total(),
            "accuracy": {name: tables.accuracy(found) for name, found in comparisons.items()},
            "across_dictionaries": {
                name: tables.across_dictionaries(found) for name, found in comparisons.items()
            },
            "refined": {
                name: tables.refined(trials(plan.refinements(catalogue), name))
                for name in PROTOCOLS
            },
            "settings": {
                name: tables.by_setting(grid, name) for name in ("latent_topics", "links", "keep")
            },
            "iterations": {
                size: tables.by_setting(rounds, "iterations", size) for size in plan.words
            },
            "seconds": times,
        }
        if report:
            from likecase.evaluation.pages import page
            from likecase.evaluation.paper.figures import plots
            from likecase.evaluation.paper.insight import Insight

            text = page(
                "paper.html",
                title="PD-LST on this collection",
                results=results,
                plan=plan,
                controls=CONTROLS,
                significant=SIGNIFICANT,
                plots=plots(results),
                insight=Insight(store, fitter.sample(method), bags),
            )
            Path(report).write_text(text, encoding="utf-8")
    return results
