"""Rounds of feedback from a simulated user."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from likecase.arrays import BoolArray, IntArray
from likecase.errors import UsageError
from likecase.evaluation.figures import Figures
from likecase.evaluation.rankings import fitted_index
from likecase.evaluation.statistics import intervals
from likecase.evaluation.testbed import CollectionOrFolder, open_testbed
from likecase.pipeline.fitting import Fitter
from likecase.pipeline.method import Method
from likecase.progress import progress
from likecase.ranking.label_matrix import LabelMatrix
from likecase.searching.by_feedback import FeedbackScoring
from likecase.searching.copies import CachingCopyFinder, CopyFinder
from likecase.searching.index import Index
from likecase.searching.ranker import rank
from likecase.searching.request import EncodedQuery, Judged, Request
from likecase.searching.scoring import PlainScoring
from likecase.settings import Settings

PAGE = 10
MOST_QUERIES = 1000


class FeedbackFigures(Figures):
    def report(self, path: str | os.PathLike[str]) -> None:
        from likecase.evaluation.charts import feedback_curves
        from likecase.evaluation.pages import write_page

        write_page(path, "feedback.html", figures=self, plot=feedback_curves(self.methods))


def evaluate_feedback(
    collection: CollectionOrFolder,
    methods: Sequence[str | Method] = (),
    *,
    rounds: int = 3,
    label: str = "label",
    settings: Settings | None = None,
) -> FeedbackFigures:
    """A user likes the hits of a page that share a label with the query, and is shown the next."""
    if not 1 <= rounds <= 20:
        raise UsageError(f"The number of rounds is from 1 to 20, not {rounds}.")
    testbed = open_testbed(collection)
    chosen = testbed.catalogue.chosen(methods, settings)
    testbed.prepare(chosen, label)
    with testbed.store.database.transaction():
        cases = testbed.cases(chosen, label)
        labels = LabelMatrix.parse(cases.labels.tolist())
        queries = np.flatnonzero(labels.is_labelled)[:MOST_QUERIES].tolist()
        store, figures = testbed.store, {}
        fitter, find_copies = Fitter(store, cases), CachingCopyFinder(store)
        with progress("Judging", len(chosen) * len(queries)) as advance:
            for method in chosen:
                index, rows = fitted_index(store, fitter, method, cases), []
                for query in queries:
                    others = labels.is_labelled & (cases.patients != cases.patients[query])
                    request = _request(index, query, cases.numbers[others], find_copies)
                    relevant = labels.overlap(labels.labels_of(query)) > 0
                    rows.append(_pages(request, relevant, rounds))
                    advance(1)
                refined, plain = np.transpose(rows, (1, 0, 2))
                figures[method.name] = {
                    "precision": float(refined[:, -1].mean()),
                    "interval": intervals(refined[:, -1:], cases.patients[queries])[0].tolist(),
                    "pages": refined.mean(0).tolist(),
                    "pages_without_feedback": plain.mean(0).tolist(),
                }
        heading = f"{len(queries):,} queries, with {rounds} pages of {PAGE} judged"
        return FeedbackFigures(heading, figures, bool(testbed.has_patient_id(cases).any()))


def _request(index: Index, query: int, eligible: IntArray, find_copies: CopyFinder) -> Request:
    """The search for the case at a place of the index."""
    store, cases = index.store, index.training_sample()
    number, embeddings = cases.numbers[query], cases.embeddings.only(query)
    [descriptors] = store.descriptors(index.method.features_key, [number])
    return Request(
        index=index,
        query=EncodedQuery(descriptors, embeddings, find_copies.signatures([number])[0]),
        eligible=index.mask(eligible),
        find_copies=find_copies,
        batch_scores=cases.embeddings.scores_of(embeddings),
    )


def _pages(request: Request, relevant: BoolArray, rounds: int) -> tuple[list[float], list[float]]:
    """The precision of each page with feedback, and without. `relevant` goes by place."""
    plain = rank(request, PlainScoring(request), PAGE * (rounds + 1))
    numbers = plain.candidates.numbers
    plain_pages = [plain.places[n * PAGE : (n + 1) * PAGE] for n in range(rounds + 1)]
    pages = plain_pages[:1]
    for _ in range(rounds):
        seen = np.concatenate(pages)
        liked, unliked = numbers[seen[relevant[seen]]], numbers[seen[~relevant[seen]]]
        unseen = request.eligible & ~request.index.mask(numbers[seen])
        judged = replace(request, eligible=unseen, judged=Judged(tuple(liked), tuple(unliked)))
        pages.append(rank(judged, FeedbackScoring(judged, PlainScoring(judged)), PAGE).places)
    with_feedback = [float(relevant[page].sum() / PAGE) for page in pages]
    return with_feedback, [float(relevant[page].sum() / PAGE) for page in plain_pages]
