"""Run all of the paper's experiments, and write them up as one page."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from likecase.encoding.regions import RegionBags
from likecase.errors import UsageError
from likecase.evaluation.paper import tables
from likecase.evaluation.paper.plan import COMPARED, CONTROLS, DEPTH, FIGURE_13, FULL, QUICK
from likecase.evaluation.protocols import PROTOCOLS
from likecase.evaluation.sweeps import combinations
from likecase.evaluation.testbed import CollectionOrFolder, open_testbed
from likecase.evaluation.trials import Trials, run_trials
from likecase.pipeline.fitting import Fitter
from likecase.pipeline.method import Method
from likecase.progress import quiet
from likecase.ranking.label_matrix import LabelMatrix


def reproduce(
    collection: CollectionOrFolder,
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
    plan = QUICK if quick else FULL
    plan = replace(plan, seeds=plan.seeds if seeds is None else seeds, words=words or plan.words)
    if not 1 <= plan.seeds <= 20:
        raise UsageError(f"The number of seeds is from 1 to 20, not {seeds}.")
    testbed = open_testbed(collection)
    store, catalogue = testbed.store, testbed.catalogue

    def over(names: Sequence[str], **grid: Sequence[float]) -> list[Method]:
        """Each method at each seed, and at all combinations of the settings that it has."""
        grid = {"seed": range(plan.seeds), **grid}
        methods = []
        for method in map(catalogue.preset, names):
            own = {name: values for name, values in grid.items() if name in method.settings}
            methods += combinations(method, own)
        return methods

    def trials(methods: list[Method], protocol: str = "leave-one-out") -> Trials:
        return run_trials(testbed, cases, methods, protocol, DEPTH)

    compared = over(COMPARED, words=plan.words, **plan.choices)
    refinements = over([name for pair in FIGURE_13.values() for name in pair], words=[plan.middle])
    testbed.prepare(compared, label)
    with store.database.transaction():
        cases = testbed.cases(compared, label)
        comparisons = {protocol: trials(compared, protocol) for protocol in PROTOCOLS}
        grid = trials(over(["pd-lst"], words=[plan.middle], **plan.grid))
        rounds = trials(over(["pd-lst"], words=plan.words, iterations=plan.iterations))
        method, fitter = catalogue.preset("pd-lst"), Fitter(store, cases)
        bags = fitter.training(method)
        if isinstance(method.encoding, RegionBags):
            bags = bags.derived(RegionBags, RegionBags.bagger(bags))
        labels = LabelMatrix.parse(cases.labels.tolist())
        labelled = int(labels.is_labelled.sum())
        with quiet():
            times = tables.timings(bags, plan.words)
        results = {
            "cases": labelled,
            "patients": len(set(grid.patients.tolist())),
            "has_patients": testbed.has_patient_id(cases).any().item(),
            "seeds": plan.seeds,
            "majority": int(labels.counts().max()) / labelled,
            "accuracy": {p: tables.accuracy(comparisons[p]) for p in PROTOCOLS},
            "across_dictionaries": {p: tables.by_size(comparisons[p]) for p in PROTOCOLS},
            "refined": {p: tables.refined(trials(refinements, p)) for p in PROTOCOLS},
            "settings": {name: tables.by_setting(grid, name) for name in plan.grid},
            "iterations": {m: tables.by_setting(rounds, "iterations", words=m) for m in plan.words},
            "seconds": times,
        }
        if report:
            from likecase.evaluation.pages import write_page
            from likecase.evaluation.paper.figures import plots
            from likecase.evaluation.paper.insight import Insight

            shown = {
                "plots": plots(results),
                "insight": Insight(store, fitter.sample(method), bags),
            }
            write_page(report, "paper.html", results=results, plan=plan, controls=CONTROLS, **shown)
    return results
