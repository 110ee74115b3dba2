"""Rounds of feedback from a simulated user."""

from collections.abc import Sequence

import numpy as np

from likecase.arrays import BoolArray
from likecase.errors import UsageError
from likecase.evaluation.figures import Figures
from likecase.evaluation.material import Openable, spaces_of
from likecase.evaluation.statistics import intervals
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.method import Method
from likecase.progress import progress
from likecase.ranking.neighbours import best_among
from likecase.searching.topic_learning import NONE
from likecase.settings import Settings

PAGE = 10
MOST_QUERIES = 1000


def evaluate_feedback(
    collection: Openable,
    methods: Sequence[str | Method] = (),
    *,
    rounds: int = 3,
    label: str = "label",
    settings: Settings | None = None,
) -> Figures:
    """A user judges each page of ten hits by its labels, and is then shown the next."""
    if not 1 <= rounds <= 20:
        raise UsageError(f"The number of rounds is from 1 to 20, not {rounds}.")
    cases, spaces = spaces_of(collection, methods, label, settings)
    labelled = cases.labels.astype(bool)
    queries, figures = np.flatnonzero(labelled)[:MOST_QUERIES], {}
    with progress("Judging", len(spaces) * len(queries)) as advance:
        for space in spaces:
            rows = []
            for query in queries:
                others = labelled & (cases.patients != cases.patients[query])
                rows.append(
                    _pages(space, query, others, cases.labels == cases.labels[query], rounds)
                )
                advance(1)
            refined, plain = np.transpose(rows, (1, 0, 2))
            figures[space.method.name] = {
                "precision": float(refined[:, -1].mean()),
                "interval": intervals(refined[:, -1:], cases.patients[queries])[0].tolist(),
                "pages": refined.mean(0).tolist(),
                "pages_without_feedback": plain.mean(0).tolist(),
            }
    return Figures(
        "feedback.html", f"{len(queries):,} queries, with {rounds} pages of {PAGE} judged", figures
    )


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
