"""Evaluate methods on a collection's labels."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from likecase.arrays import FloatArray
from likecase.errors import LikecaseError, UnreadableError, UsageError
from likecase.evaluation import protocols
from likecase.evaluation.material import (
    Openable,
    check_protocol,
    comparable_cases,
    folds_of,
    opened,
    prepare,
)
from likecase.evaluation.protocols import Probe, Round
from likecase.evaluation.results import Evaluation
from likecase.evaluation.scoring import Gallery, Outcome
from likecase.evaluation.trec import TrecFiles
from likecase.pipeline.fitting import Fitter
from likecase.pipeline.method import Method
from likecase.progress import counted, notify, progress
from likecase.searching.filters import column_values
from likecase.searching.queries import expanded, resolve
from likecase.settings import Settings
from likecase.sources.entry import Entry
from likecase.sources.gathering import queries_in
from likecase.sources.tables.columns import column_name, comparable
from likecase.store.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame


def evaluate(
    collection: Openable,
    methods: Sequence[str | Method] = (),
    *,
    settings: Settings | None = None,
    learned: bool = False,
    label: str = "label",
    protocol: str = "folds",
    folds: str | None = None,
    queries: str | os.PathLike[str] | DataFrame | None = None,
    include_same_patient: bool = False,
    trec: str | os.PathLike[str] | None = None,
) -> Evaluation:
    """Score methods, by default those held. A hit is relevant if it has the query's `label`.

    Five folds of patients each query the other four, on which everything is fitted. `folds` names
    a column to take the folds from, and `queries` a manifest that queries the whole collection.
    """
    check_protocol(protocol)
    if (folds is not None) + (queries is not None) + (protocol != "folds") > 1:
        raise UsageError("Choose one of a folds column, a manifest of queries, and leave-one-out.")
    collection = opened(collection)
    store, chosen = collection.store, collection.catalogue.chosen(methods, settings)
    for method in () if learned else chosen:
        method.note_unused_metric()
    manifest = (
        None
        if queries is None
        else [one for row in queries_in([queries]) for one in expanded(store, row)]
    )
    unreadable = prepare(collection, chosen, label)

    with store.database.transaction():
        cases = comparable_cases(store, chosen, label)
        ids = dict(
            zip(cases.numbers.tolist(), store.cases.column("id").at(cases.numbers), strict=True)
        )
        if len(set(cases.labels.tolist()) - {None}) == 1:
            notify(f"Every case has the same {column_name(label)}, so any ranking is perfect.")
        if manifest:
            probes = list(
                _outside(store, manifest, chosen, label, include_same_patient, unreadable)
            )
            held_out = np.isin(cases.numbers, [probe.number for probe in probes])
            if held_out.all():
                raise LikecaseError(
                    "The queries are the collection's own cases, which leaves none to rank. "
                    "Name other images, or leave out --queries to score by patient folds."
                )
            rounds, name = [Round(cases[~held_out], probes)], "queries from a manifest"
        elif protocol == "leave-one-out":
            rounds = protocols.leave_one_out(cases, ids)
            name = "leave one case out, fitted on all cases, own patient included"
        else:
            split = folds_of(store, cases, folds)
            rounds = protocols.by_folds(cases, ids, split, bar_patient=not include_same_patient)
            name = f"{len(rounds)} folds by {column_name(folds or 'patient')}"
        files = TrecFiles(trec, [method.name for method in chosen]) if trec else None
        probes, outcomes, baselines = _play(store, rounds, chosen, ids, files, learned=learned)
    return Evaluation(
        protocol=name + ("; learned from labels" if learned else ""),
        label=column_name(label),
        settings={method.name: method.settings for method in chosen},
        probes=probes,
        outcomes=outcomes,
        baselines={name: np.mean(rows, 0) for name, rows in baselines.items()},
        cases={
            n: (ids[n], name)
            for n, name in zip(cases.numbers.tolist(), cases.labels, strict=True)
            if name
        },
        thumbnail=store.thumbnail,
        unreadable=unreadable,
    )


def _play(
    store: Store,
    rounds: Sequence[Round],
    methods: Sequence[Method],
    ids: dict[int, str],
    files: TrecFiles | None,
    *,
    learned: bool,
) -> tuple[list[Probe], dict[str, list[Outcome]], dict[str, list[FloatArray]]]:
    galleries = [Gallery(round) for round in rounds]
    probes = [probe for gallery in galleries for probe in gallery.probes]
    if not probes:
        raise LikecaseError(
            "No query has a label that another patient's case has too: nothing to score."
        )
    if lonely := sum(len(round.probes) for round in rounds) - len(probes):
        notify(f"Did not score {counted(lonely, 'case')} whose label no ranked case has.")
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    baselines: dict[str, list[FloatArray]] = defaultdict(list)
    with progress("Evaluating", len(probes) * len(methods)) as advance:
        for round, gallery in zip(rounds, galleries, strict=True):
            fit = Fitter(store, round.cases)
            names = np.array([ids[number] for number in gallery.cases.numbers.tolist()], object)
            for method in methods if gallery.probes else ():
                for probe, order, guess in gallery.rankings(store, method, fit, learned=learned):
                    outcomes[method.name].append(gallery.outcome(probe, order, guess))
                    if files:
                        relevant = order[gallery.is_relevant(probe, order)]
                        files.add(
                            method.name, probe.id, names[order].tolist(), names[relevant].tolist()
                        )
                    advance(1)
            for name, rows in gallery.baselines().items():
                baselines[name] += rows
    return probes, dict(outcomes), baselines


def _outside(
    store: Store,
    entries: Sequence[Entry],
    methods: Sequence[Method],
    column: str,
    include_same_patient: bool,
    unreadable: dict[str, str],
) -> Iterator[Probe]:
    column = column_name(column)
    if not any(column in entry.facts for entry in entries):
        raise LikecaseError(f"The queries have no column {column!r} to be scored by.")
    features = {method.features_key: method for method in methods}
    spellings = {comparable(value): value for value in column_values(store, column).values[1:]}
    patients: dict[object, int] = {}
    with progress("Reading queries", len(entries)) as advance:
        for place, entry in enumerate(entries, 1):
            advance(1)
            if not (label := entry.facts.get(column)):
                continue
            try:
                query = resolve(store, entry)
            except UnreadableError as error:
                notify(unreadable.setdefault(entry.name, str(error)))
                continue
            picture = query.item
            for method in methods if picture or not query.record else ():
                if query.kind not in method.takes:
                    raise UsageError(
                        f"{entry.name} is a {query.kind}, which {method.name} cannot be scored on."
                    )
            yield Probe(
                f"query-{place}",
                spellings.get(comparable(label), label),
                patients.setdefault(query.patient or place, len(patients)),
                query.itself + ([] if include_same_patient else query.relatives),
                query.record.number if query.record else 0,
                {key: method.describe(picture) for key, method in features.items()}
                if picture
                else {},
                picture.thumbnail()
                if picture
                else store.thumbnail(query.record.id if query.record else ""),
            )
