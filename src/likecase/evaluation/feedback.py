"""Rounds of feedback from a simulated user."""

import os
from collections.abc import Sequence

import numpy as np

from likecase.arrays import BoolArray
from likecase.errors import UsageError
from likecase.evaluation.figures import Figures
from likecase.evaluation.material import CollectionOrFolder, open_testbed
from likecase.evaluation.statistics import intervals
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.fitting import Fitter
from likecase.pipeline.method import Method
from likecase.progress import progress
from likecase.ranking.label_matrix import LabelMatrix
from likecase.ranking.neighbours import best_among
from likecase.searching.topic_learning import NONE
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
        fitter, figures = Fitter(testbed.store, cases), {}
        with progress("Judging", len(chosen) * len(queries)) as advance:
            for method in chosen:
                space, rows = fitter.space(method, cases.numbers), []
                for query in queries:
                    others = labels.is_labelled & (cases.patients != cases.patients[query])
                    relevant = labels.overlap(labels.labels_of(query)) > 0
                    rows.append(_pages(space, query, others, relevant, rounds))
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


def _pages(
    space: Embeddings, query: int, others: BoolArray, relevant: BoolArray, rounds: int
) -> tuple[list[float], list[float]]:
    """The precision of each page with feedback, and without."""
    vector, unseen, judged = space.only(query), others.copy(), NONE
    scores = plain = space.scores(vector)[0]
    refined = []
    for _ in range(rounds + 1):
        if len(judged):
            liked, unliked = judged[relevant[judged]], judged[~relevant[judged]]
            scores = space.feedback(vector, plain, liked, unliked)(space, plain)
        page = best_among(scores, unseen, PAGE)
        refined.append(float(relevant[page].sum() / PAGE))
        unseen[page], judged = False, np.concatenate([judged, page])
    order = relevant[best_among(plain, others, PAGE * (rounds + 1))]
    return refined, [
        float(order[at * PAGE : (at + 1) * PAGE].sum() / PAGE) for at in range(rounds + 1)
    ]
