"""The QTDIF paper's protocol: topics that are learnt from examples."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.errors import LikecaseError, UsageError
from likecase.evaluation.figures import Figures
from likecase.evaluation.material import Openable, spaces_of
from likecase.evaluation.metrics import CURVE_RECALLS, average_precision, precision_by_recall
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.method import Method
from likecase.progress import progress
from likecase.ranking.neighbours import best_among
from likecase.searching.topic_learning import NONE, Examples, LearntTopic
from likecase.settings import Settings
from likecase.store.cases import CaseSet

RETURNED = 1000
DRAWS = 5
TOGETHER = "all features"
ONE_EXAMPLE = ", one example"


def evaluate_topics(
    collection: Openable,
    methods: Sequence[str | Method] = (),
    *,
    examples: int = 10,
    label: str = "label",
    settings: Settings | None = None,
) -> Figures:
    """The QTDIF paper's protocol: each label is a topic, trained from some of its cases.

    `map` leaves out the examples' patients, and `map_included` scores them too, as the paper does.
    `map_alone` is for a topic that is trained without the other topics to set it against.
    """
    if examples < 1:
        raise UsageError(f"A topic needs one example at least, not {examples}.")
    cases, spaces = spaces_of(collection, methods, label, settings)
    names = sorted(
        name
        for name in set(cases.labels) - {None}
        if len(set(cases.patients[cases.labels == name])) > 1
    )
    if not names:
        raise LikecaseError("No label has two patients, so no topic has anything to find.")
    runs = {space.method.name: [space] for space in spaces} | (
        {TOGETHER: spaces} if len(spaces) > 1 else {}
    )
    found: dict[str, list[FloatArray]] = {}
    with progress("Training topics", DRAWS * len(names)) as advance:
        for random in map(np.random.default_rng, range(DRAWS)):
            drawn = [_drawn(cases, name, examples, random) for name in names]
            for name, members in zip(names, drawn, strict=True):
                rivals = [other for other in drawn if other is not members]
                for run, scores, alone in _topic_scores(runs, members, rivals, cases.patients):
                    found.setdefault(run, []).append(
                        _topic_measures(cases, name, members, scores, alone)
                    )
                advance(1)
    heading = f"{len(names)} topics, up to {examples} examples, {DRAWS} draws, {RETURNED:,} hits"
    return Figures(
        "topics.html", heading, {run: _topic_figures(names, rows) for run, rows in found.items()}
    )


def _drawn(cases: CaseSet, name: str, count: int, random: np.random.Generator) -> IntArray:
    """One case from each of `count` patients, or from half of them if that is fewer."""
    places = random.permutation(np.flatnonzero(cases.labels == name))
    firsts = np.sort(np.unique(cases.patients[places], return_index=True)[1])
    return np.asarray(places[firsts[: min(count, len(firsts) // 2)]])


def _topic_scores(
    runs: dict[str, list[Embeddings]], members: IntArray, rivals: list[IntArray], patients: IntArray
) -> Iterator[tuple[str, FloatArray, FloatArray]]:
    for run, spaces in runs.items():
        against, alone = (
            LearntTopic(spaces, Examples(members, NONE, others), patients).of(spaces, members, NONE)
            for others in (rivals, [])
        )
        yield run, against, alone
        if run != TOGETHER:
            [single] = spaces[0].scores(spaces[0].only(members[0]))
            yield run + ONE_EXAMPLE, single, single


def _topic_measures(
    cases: CaseSet, name: str, members: IntArray, scores: FloatArray, alone: FloatArray
) -> FloatArray:
    labelled, relevant = cases.labels.astype(bool), cases.labels == name
    unseen = labelled & ~np.isin(cases.patients, cases.patients[members])

    def ranked(scores: FloatArray, among: BoolArray) -> tuple[IntArray, int]:
        return np.flatnonzero(relevant[best_among(scores, among, RETURNED)]) + 1, int(
            (relevant & among).sum()
        )

    ranks, total = ranked(scores, unseen)
    precisions = [
        average_precision(*pair)
        for pair in ((ranks, total), ranked(scores, labelled), ranked(alone, unseen))
    ]
    return np.array(
        [*precisions, np.count_nonzero(ranks <= total) / total, *precision_by_recall(ranks, total)]
    )


def _topic_figures(names: list[str], rows: list[FloatArray]) -> dict[str, Any]:
    keys = ("map", "map_included", "map_alone", "break_even")
    values = np.reshape(rows, (DRAWS, len(names), -1))
    return {
        **dict(zip(keys, values.mean((0, 1)).tolist(), strict=False)),
        "by_draw": values[:, :, 0].mean(1).tolist(),
        "precision_by_recall": values.mean((0, 1))[-len(CURVE_RECALLS) :].tolist(),
        "per_label": {
            name: dict(zip(keys, row, strict=False))
            for name, row in zip(names, values.mean(0).tolist(), strict=True)
        },
    }
