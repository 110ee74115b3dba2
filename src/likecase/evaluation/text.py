"""Evaluate searches by words alone, on a table of texts with their right answers."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from likecase.arrays import FloatArray
from likecase.errors import LikecaseError
from likecase.evaluation.gallery import Gallery
from likecase.evaluation.manifest_queries import Spellings
from likecase.evaluation.protocols import LabelledQuery, Split
from likecase.evaluation.results import Evaluation
from likecase.evaluation.studies import StudySet, searched_columns
from likecase.evaluation.testbed import CollectionOrFolder, open_testbed
from likecase.evaluation.trec import TrecFiles
from likecase.progress import counted, notify, progress
from likecase.ranking.neighbours import best
from likecase.searching.filters import column_values
from likecase.searching.naming import find_patient
from likecase.searching.options import checked_words
from likecase.searching.text.scores import TextScores, TextSearch
from likecase.sources.tables.columns import column_name
from likecase.sources.tables.options import TableInput
from likecase.store.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame

NAME, TEXT = "text", "text"
"""What stands for the method in the results, and the column that has the queries' words."""


def evaluate_text(
    collection: CollectionOrFolder,
    queries: str | os.PathLike[str] | DataFrame | TableInput,
    *,
    label: str = "label",
    text_in: Sequence[str] | None = None,
    as_study: bool = False,
    trec: str | os.PathLike[str] | None = None,
) -> Evaluation:
    """Search for each row's `text`. A hit is relevant if it shares the row's `label`.

    `text_in` names the columns that are searched, by default all but `label`. With none, the words
    find pictures. A row's `patient`, if it has one, is left out of its ranking.
    """
    testbed = open_testbed(collection)
    store, methods = testbed.store, testbed.catalogue.held()
    unreadable = testbed.prepare(methods[:1], label)
    with store.database.transaction():
        cases = testbed.cases(methods[:1], label)
        studies = StudySet(store, cases) if as_study else None
        rows, texts = _read(store, queries, label)
        gallery = Gallery(Split(studies.as_cases if studies else cases, rows))
        if not gallery.queries:
            raise LikecaseError(f"No text shares a {label} with a case: nothing to score.")
        if unscored := len(rows) - len(gallery.queries):
            notify(f"Did not score {counted(unscored, 'text')} whose {label} no ranked case has.")
        search = TextSearch(store, lambda: methods, searched_columns(store, text_in, label))
        numbers, outcomes = gallery.cases.numbers, []
        ids, files = store.cases.ids().at(numbers), TrecFiles(trec, [NAME]) if trec else None
        with progress("Evaluating", len(gallery.queries)) as advance:
            for query in gallery.queries:
                eligible = np.zeros(store.cases.span, bool)
                eligible[numbers] = ~np.isin(numbers, query.excluded)
                among = studies.studies.cases_in(eligible) if studies else eligible
                scores = _matches_first(search.scores(texts[query.id], among))
                scores = studies.studies.highest(scores) if studies else scores
                order = best(scores[numbers], len(numbers))
                order = order[eligible[numbers[order]]]
                gains = gallery.gains(query, order)
                if files:
                    files.add(NAME, query.id, ids[order].tolist(), gains.tolist())
                outcomes.append(gallery.outcome(order, gains, None))
                advance(1)
    ranked = dict(zip(numbers.tolist(), zip(ids, gallery.cases.labels, strict=True), strict=True))
    return Evaluation(
        protocol=f"each against all {'studies' if as_study else 'cases'}",
        label=column_name(label),
        settings={NAME: {}},
        queries=gallery.queries,
        query_noun="text",
        with_patient_id={query.id for query in gallery.queries if query.excluded},
        outcomes={NAME: outcomes},
        baselines={name: np.mean(rows, 0) for name, rows in gallery.baselines().items()},
        scored_labels=[],
        cases=ranked,
        thumbnail=lambda number: store.thumbnail(ranked[number][0]) if number else None,
        unreadable=unreadable,
    )


def _matches_first(found: TextScores) -> FloatArray:
    """A search gives only the matches. Here the rest follow them, so that the ranking is full."""
    is_match = found.by_words | found.by_pixels
    return np.asarray(found.scores + is_match * (np.ptp(found.scores) + 1))


def _read(
    store: Store, given: str | os.PathLike[str] | DataFrame | TableInput, label: str
) -> tuple[list[LabelledQuery], dict[str, str]]:
    """The rows that have a text and an answer, and each one's text by its id."""
    table = (given if isinstance(given, TableInput) else TableInput(given)).open(TEXT.__eq__)
    column = column_name(label)
    if missing := [name for name in (TEXT, column) if name not in table.columns]:
        raise LikecaseError(
            f"{table.name} needs the columns {TEXT} and {column}, and lacks {missing[0]}."
        )
    spellings = Spellings(column_values(store, column).label_counts())
    queries, texts, patients = [], {}, dict[object, int]()
    for number, row in table.rows():
        if TEXT in row and (labels := spellings.of(row.get(column))):
            key = find_patient(store, row["patient"]) if "patient" in row else None
            patient = patients.setdefault(key or number, len(patients))
            excluded = store.patients.cases_of(key) if key else []
            queries.append(LabelledQuery(f"query-{number}", labels, patient, excluded))
            texts[queries[-1].id] = table.at(number, checked_words, row[TEXT])
    return queries, texts
