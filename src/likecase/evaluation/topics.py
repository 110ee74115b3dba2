"""The QTDIF paper's protocol: topics that are learnt from examples."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.errors import LikecaseError, UsageError
from likecase.evaluation.figures import Figures
from likecase.evaluation.metrics import (
    CURVE_RECALLS,
    average_precision,
    precision_by_recall,
    relevant_ranks,
)
from likecase.evaluation.testbed import CollectionOrFolder, open_testbed
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.fitting import Fitter
from likecase.pipeline.method import Method
from likecase.progress import progress
from likecase.ranking.label_matrix import LabelMatrix
from likecase.ranking.neighbours import best_among
from likecase.searching.topics.model import NO_CASES, Examples, TopicModel
from likecase.settings import Settings
from likecase.store.cases import CaseSet

RETURNED = 1000
DRAWS = 5
TOGETHER = "all features"
ONE_EXAMPLE = ", one example"
MEASURES = ("map", "map_included", "map_alone", "break_even")


class TopicFigures(Figures):
    def report(self, path: str | os.PathLike[str]) -> None:
        from likecase.evaluation.charts import topic_curves
        from likecase.evaluation.pages import write_page

        trained = {name: row for name, row in self.methods.items() if ONE_EXAMPLE not in name}
        plot = topic_curves(self.methods, list(trained), ONE_EXAMPLE)
        write_page(path, "topics.html", figures=self, trained=trained, plot=plot)


def evaluate_topics(
    collection: CollectionOrFolder,
    methods: Sequence[str | Method] = (),
    *,
    examples: int = 10,
    label: str = "label",
    settings: Settings | None = None,
) -> TopicFigures:
    """The QTDIF paper's protocol: each label is a topic, trained from some of its cases.

    `map` leaves out the examples' patients, and `map_included` scores them too, as the paper does.
    `map_alone` is for a topic that is trained without the other topics to set it against.
    """
    if examples < 1:
        raise UsageError(f"A topic needs one example at least, not {examples}.")
    testbed = open_testbed(collection)
    chosen = testbed.catalogue.chosen(methods, settings)
    testbed.prepare(chosen, label)
    with testbed.store.database.transaction():
        cases = testbed.cases(chosen, label)
        has_patients = bool(testbed.has_patient_id(cases).any())
        # Fitted on all cases without their labels, as they are when a user trains a topic.
        fitter = Fitter(testbed.store, cases)
        runs = {method.name: [fitter.embeddings(method, cases.numbers)] for method in chosen}
    if len(runs) > 1:
        runs[TOGETHER] = [embeddings for [embeddings] in runs.values()]
    topics = _topics(cases)
    if not topics:
        unit = "patients" if has_patients else "cases"
        raise LikecaseError(f"No label has two {unit}, so no topic has anything to find.")

    rows: dict[str, list[FloatArray]] = defaultdict(list)
    with progress("Training topics", DRAWS * len(topics)) as advance:
        for random in map(np.random.default_rng, range(DRAWS)):
            drawn = [_drawn(own, cases.patients, examples, random) for own in topics.values()]
            for relevant, members in zip(topics.values(), drawn, strict=True):
                # Another topic's example may have this label too, and is then none against it.
                rivals = [other[~relevant[other]] for other in drawn if other is not members]
                for run, scores, alone in _topic_scores(runs, members, rivals, cases.patients):
                    rows[run].append(_topic_measures(cases, relevant, members, scores, alone))
                advance(1)
    heading = f"{len(topics)} topics, up to {examples} examples, {DRAWS} draws, {RETURNED:,} hits"
    figures = {run: _topic_figures(list(topics), own) for run, own in rows.items()}
    return TopicFigures(heading, figures, has_patients)


def _topics(cases: CaseSet) -> dict[str, BoolArray]:
    """Each label that two patients have → a mask of its cases."""
    labels = LabelMatrix.parse(cases.labels.tolist())
    repeated = np.flatnonzero(labels.counts() > 1).tolist()
    masks = ((labels.names[code], labels.having(code)) for code in repeated)
    return {name: own for name, own in masks if np.ptp(cases.patients[own])}


def _drawn(
    relevant: BoolArray, patients: IntArray, count: int, random: np.random.Generator
) -> IntArray:
    """One relevant case from each of `count` patients, or from half of them if that is fewer."""
    places = random.permutation(np.flatnonzero(relevant))
    firsts = np.sort(np.unique(patients[places], return_index=True)[1])
    return np.asarray(places[firsts[: min(count, len(firsts) // 2)]])


def _topic_scores(
    runs: dict[str, list[Embeddings]], members: IntArray, rivals: list[IntArray], patients: IntArray
) -> Iterator[tuple[str, FloatArray, FloatArray]]:
    """Each run's scores for one topic: trained against its rivals, and trained alone."""
    for run, embeddings in runs.items():
        against = TopicModel(embeddings, Examples(members, NO_CASES, rivals), patients)
        alone = TopicModel(embeddings, Examples(members, NO_CASES), patients)
        yield (
            run,
            against.scores(embeddings, members, NO_CASES),
            alone.scores(embeddings, members, NO_CASES),
        )
        if run != TOGETHER:
            single = embeddings[0].scores_of(embeddings[0].only(members[0]))
            yield run + ONE_EXAMPLE, single, single


def _topic_measures(
    cases: CaseSet, relevant: BoolArray, members: IntArray, scores: FloatArray, alone: FloatArray
) -> FloatArray:
    """One topic's MEASURES, and then its precision by recall."""
    labelled = cases.labels.astype(bool)
    unseen = labelled & ~np.isin(cases.patients, cases.patients[members])
    ranks, total = _ranks(scores, relevant, unseen)
    return np.array(
        [
            average_precision(ranks, total),
            average_precision(*_ranks(scores, relevant, labelled)),
            average_precision(*_ranks(alone, relevant, unseen)),
            np.count_nonzero(ranks <= total) / total,
            *precision_by_recall(ranks, total),
        ]
    )


def _ranks(scores: FloatArray, relevant: BoolArray, among: BoolArray) -> tuple[IntArray, int]:
    """The ranks of the relevant cases that are returned, and how many there are to find."""
    returned = best_among(scores, among, RETURNED)
    return relevant_ranks(relevant[returned]), int((relevant & among).sum())


def _topic_figures(names: list[str], rows: list[FloatArray]) -> dict[str, Any]:
    values = np.reshape(rows, (DRAWS, len(names), -1))
    return {
        **dict(zip(MEASURES, values.mean((0, 1)).tolist(), strict=False)),
        "by_draw": values[:, :, 0].mean(1).tolist(),
        "precision_by_recall": values.mean((0, 1))[-len(CURVE_RECALLS) :].tolist(),
        "per_label": {
            name: dict(zip(MEASURES, row, strict=False))
            for name, row in zip(names, values.mean(0).tolist(), strict=True)
        },
    }
