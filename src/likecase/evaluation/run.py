"""Evaluate methods on a collection's labels."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from likecase.arrays import FloatArray
from likecase.errors import LikecaseError, UsageError
from likecase.evaluation.gallery import Gallery, Outcome
from likecase.evaluation.manifest_queries import ManifestQueries, read_queries
from likecase.evaluation.protocols import (
    LabelledQuery,
    Split,
    by_folds,
    check_protocol,
    leave_one_out,
)
from likecase.evaluation.rankings import GalleryRanker
from likecase.evaluation.results import Evaluation
from likecase.evaluation.studies import StudyRanker, StudySet, study_words
from likecase.evaluation.testbed import CollectionOrFolder, open_testbed
from likecase.evaluation.trec import TrecFiles
from likecase.pipeline.fitting import Fitter
from likecase.pipeline.method import Method
from likecase.progress import counted, notify, progress
from likecase.searching.copies import CachingCopyFinder
from likecase.searching.queries import expanded
from likecase.searching.studies.queries import studies_of_rows
from likecase.settings import Settings
from likecase.sources.gathering import queries_in
from likecase.sources.tables.columns import column_name
from likecase.sources.tables.options import TableInput
from likecase.store.cases import CaseSet
from likecase.store.columns import Column
from likecase.store.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame

RankerType = Callable[[Store, CachingCopyFinder, Column | None, Sequence[str]], GalleryRanker]

MOST_SCORED_LABELS = 200
"""Under `learned`, how many of the commonest labels get an AUC of their own."""


def evaluate(
    collection: CollectionOrFolder,
    methods: Sequence[str | Method] = (),
    *,
    settings: Settings | None = None,
    learned: bool = False,
    label: str = "label",
    protocol: str = "folds",
    folds: str | None = None,
    queries: str | os.PathLike[str] | DataFrame | TableInput | None = None,
    include_same_patient: bool = False,
    as_study: bool = False,
    text_from: Sequence[str] = (),
    text_in: Sequence[str] | None = None,
    trec: str | os.PathLike[str] | None = None,
) -> Evaluation:
    """Score methods, by default those held. A hit is relevant if it shares a `label`.

    Five folds of patients each query the other four, on which everything is fitted. `folds` names
    a column to take the folds from, and `queries` a manifest that queries the whole collection.

    With `as_study`, queries and hits are studies. A study's cells in the columns `text_from` are
    then its words, which are sought in the columns `text_in`, by default all but `label`.
    """
    check_protocol(protocol)
    if (folds is not None) + (queries is not None) + (protocol != "folds") > 1:
        raise UsageError("Choose one of a folds column, a manifest of queries, and leave-one-out.")
    if (text_from and not as_study) or (text_in is not None and not text_from):
        raise UsageError(
            "--text-from goes with --as-study, and --text-in with words to search for."
        )
    testbed = open_testbed(collection)
    store, chosen = testbed.store, testbed.catalogue.chosen(methods, settings)
    for method in () if learned else chosen:
        method.note_unused_metric()
    rows = [] if queries is None else queries_in([queries])
    if as_study:
        searches = [[entry for _, entry in one.images] for one in studies_of_rows(store, rows)]
    else:
        searches = [[entry] for row in rows for entry in expanded(store, row)]
    unreadable = testbed.prepare(chosen, label)

    with store.database.transaction():
        cases = testbed.cases(chosen, label)
        ranker: RankerType = GalleryRanker
        studies = StudySet(store, cases) if as_study else None
        if studies:
            words = study_words(store, chosen, text_from, text_in, label) if text_from else None
            cases, ranker = studies.as_cases, partial(StudyRanker, studies=studies, words=words)
        ids = _ids(store, cases)
        if len(set(cases.labels.tolist()) - {None}) == 1:
            notify(f"Every case has the same {column_name(label)}, so any ranking is perfect.")
        with_patient_id = {ids[n] for n in cases.numbers[testbed.has_patient_id(cases)].tolist()}
        if queries is not None:
            manifest = read_queries(
                store, searches, chosen, label, include_same_patient=include_same_patient
            )
            manifest = studies.against_studies(manifest) if studies else manifest
            unreadable, with_patient_id = unreadable | manifest.unreadable, manifest.with_patient_id
            splits, name = [_held_out(cases, manifest)], "queries from a manifest"
        elif protocol == "leave-one-out":
            splits, name = leave_one_out(cases, ids), "leave one case out, fitted on all cases"
            name += ", own patient included" if with_patient_id else ""
        else:
            assigned = testbed.folds(cases, folds)
            splits = by_folds(cases, ids, assigned, exclude_patient=not include_same_patient)
            without_ids = "study" if store.cases.column("study").codes.any() else "image"
            unit = column_name(folds or ("patient" if with_patient_id else without_ids))
            name = f"{len(splits)} folds by {unit}"
        files = TrecFiles(trec, [method.name for method in chosen]) if trec else None
        scored = _score(store, ranker, splits, chosen, ids, files, cases if learned else None)
    labelled = cases[cases.labels.astype(bool)]
    return Evaluation(
        protocol=name
        + (f"; with {', '.join(text_from)}" if text_from else "")
        + ("; learned from labels" if learned else ""),
        label=column_name(label),
        settings={method.name: method.settings for method in chosen},
        queries=scored.queries,
        query_noun="study" if as_study else "case",
        with_patient_id=with_patient_id,
        outcomes=scored.outcomes,
        baselines=scored.baselines,
        scored_labels=scored.labels,
        cases={
            number: (ids[number], labels)
            for number, labels in zip(labelled.numbers.tolist(), labelled.labels, strict=True)
        },
        thumbnail=lambda number: store.thumbnail(ids[number]),
        unreadable=unreadable,
    )


class _Scored(NamedTuple):
    queries: list[LabelledQuery]
    outcomes: dict[str, list[Outcome]]
    baselines: dict[str, FloatArray]
    labels: list[str]
    """Under `learned`, the labels whose probabilities the outcomes keep."""


def _ids(store: Store, cases: CaseSet) -> dict[int, str]:
    ids = store.cases.ids().at(cases.numbers)
    return dict(zip(cases.numbers.tolist(), ids, strict=True))


def _label_column(store: Store, cases: CaseSet) -> Column:
    cells = zip(cases.numbers.tolist(), cases.labels, strict=True)
    return Column.of({number: cell for number, cell in cells if cell}, store.cases.span)


def _held_out(cases: CaseSet, manifest: ManifestQueries) -> Split:
    is_query = np.isin(cases.numbers, manifest.indexed)
    if is_query.all():
        raise LikecaseError(
            "The queries are the collection's own cases, which leaves none to rank. "
            "Name other images, or leave out --queries to score by folds."
        )
    return Split(cases[~is_query], manifest.queries)


def _score(
    store: Store,
    ranker_type: RankerType,
    splits: Sequence[Split],
    methods: Sequence[Method],
    ids: Mapping[int, str],
    files: TrecFiles | None,
    learn_from: CaseSet | None,
) -> _Scored:
    """Fit each method on each split, and measure its ranking for each query.

    `learn_from` has the labels for a learned ranking. Each split learns from its own cases alone.
    """
    galleries = [Gallery(split) for split in splits]
    queries = [query for gallery in galleries for query in gallery.queries]
    if not queries:
        raise LikecaseError(
            "No query shares a label with a case that it may rank: nothing to score."
        )
    if unscored := sum(len(split.queries) for split in splits) - len(queries):
        notify(f"Did not score {counted(unscored, 'query')} with no right answer to find.")
    counts = Counter(label for query in queries for label in query.labels)
    labels = [label for label, _ in counts.most_common(MOST_SCORED_LABELS)] if learn_from else []
    column = _label_column(store, learn_from) if learn_from else None
    ranker = ranker_type(store, CachingCopyFinder(store), column, labels)

    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    baselines: dict[str, list[FloatArray]] = defaultdict(list)
    with progress("Evaluating", len(queries) * len(methods)) as advance:
        for split, gallery in zip(splits, galleries, strict=True):
            if not gallery.queries:
                continue
            fitter = ranker.fitter(split)
            for method in methods:
                for outcome in _outcomes(ranker, gallery, fitter, method, ids, files):
                    outcomes[method.name].append(outcome)
                    advance(1)
            for name, rows in gallery.baselines().items():
                baselines[name] += rows
    means = {name: np.mean(rows, 0) for name, rows in baselines.items()}
    return _Scored(queries, dict(outcomes), means, labels)


def _outcomes(
    ranker: GalleryRanker,
    gallery: Gallery,
    fitter: Fitter,
    method: Method,
    ids: Mapping[int, str],
    files: TrecFiles | None,
) -> Iterator[Outcome]:
    gallery_ids = np.array([ids[number] for number in gallery.cases.numbers.tolist()], object)
    for query, order, prediction in ranker.rankings(gallery, fitter, method):
        gains = gallery.gains(query, order)
        if files:
            files.add(method.name, query.id, gallery_ids[order].tolist(), gains.tolist())
        yield gallery.outcome(order, gains, prediction)
