"""Run one round of a protocol for one method, and for the baselines."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.evaluation.metrics import (
    measures,
    precision_by_depth,
    precision_by_recall,
    random_measures,
)
from likecase.evaluation.protocols import Probe, Round
from likecase.parallel import batched
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.fitting import Fitter
from likecase.pipeline.method import Method
from likecase.ranking.learned import Learned
from likecase.ranking.neighbours import best_among
from likecase.store.cases import CaseSet
from likecase.store.store import Store

SHOWN = 6


class Guess(NamedTuple):
    """The first label of a differential."""

    is_right: bool
    probability: float | None


@dataclass(frozen=True, slots=True)
class Outcome:
    """What is kept of one query's ranking."""

    measures: FloatArray
    by_depth: FloatArray
    by_recall: FloatArray
    first: IntArray
    """The first few cases."""
    guess: Guess | None


class Gallery:
    """The labelled cases of a round, and those of its queries that have something to find."""

    def __init__(self, round: Round) -> None:
        self.cases: CaseSet = round.cases[round.cases.labels.astype(bool)]
        self._places = {number: place for place, number in enumerate(self.cases.numbers.tolist())}
        self._sizes = Counter(self.cases.labels.tolist())
        self._codes = {label: code for code, label in enumerate(self._sizes)}
        self._labels = np.array([self._codes[label] for label in self.cases.labels], int)
        self.probes = [probe for probe in round.probes if self._left(probe)[probe.label]]

    def rankings(
        self, store: Store, method: Method, fit: Fitter, *, learned: bool
    ) -> Iterator[tuple[Probe, IntArray, Guess | None]]:
        """Each query's full ranking, as places in `cases`, and its likeliest label if learned."""
        cases, key = self.cases, method.features_key
        space = fit.space(method, cases.numbers)
        # A rare label may lie wholly in the querying fold, which leaves the others one to learn.
        learner = (
            Learned(space.points, cases.labels, cases.patients, method.metric)
            if learned and len(self._sizes) > 1
            else None
        )
        for probes in batched(
            self.probes, min(512, max(1, 2**24 // len(cases))) if space.is_flat else 16
        ):
            stored = iter(store.descriptors(key, [p.number for p in probes if not p.descriptors]))
            queries = Embeddings.of(
                method,
                space.model,
                [p.descriptors[key] if p.descriptors else next(stored) for p in probes],
            )
            for n, (probe, scores) in enumerate(zip(probes, space.scores(queries), strict=True)):
                barred = np.zeros(len(cases), bool)
                barred[self._barred(probe)] = True
                guess: Guess | None
                if learner:
                    probabilities = learner.probabilities(queries.points[n], barred)
                    scores = learner(queries.points[n], probabilities, scores, barred)
                    likeliest = int(probabilities.argmax())
                    stated = (
                        float(probabilities[likeliest])
                        if learner.backing(likeliest, barred)[1]
                        else None
                    )
                    guess = Guess(learner.names[likeliest] == probe.label, stated)
                else:
                    scores = method.reranked(scores, space.vectors, ~barred)
                    guess = Guess(True, None) if learned else None
                yield probe, best_among(scores, ~barred, len(cases)), guess

    def is_relevant(self, probe: Probe, order: IntArray) -> BoolArray:
        return np.asarray(self._labels[order] == self._codes[probe.label])

    def outcome(self, probe: Probe, order: IntArray, guess: Guess | None) -> Outcome:
        ranks = np.flatnonzero(self.is_relevant(probe, order)) + 1
        first = self.cases.numbers[order[:SHOWN]]
        return Outcome(
            measures(ranks), precision_by_depth(ranks), precision_by_recall(ranks), first, guess
        )

    def baselines(self) -> dict[str, list[FloatArray]]:
        """Each query's expected measures in a random order, and with the commonest label first."""
        commonest = min(self._sizes, key=lambda label: (-self._sizes[label], label), default="")
        expected = cache(random_measures)
        found: dict[str, list[FloatArray]] = {"chance": [], "majority": []}
        for probe in self.probes:
            sizes = self._left(probe)
            relevant, total = sizes[probe.label], sizes.total()
            behind = 0 if probe.label == commonest else sizes[commonest]
            among = relevant if probe.label == commonest else total - behind
            found["chance"].append(expected(relevant, total))
            found["majority"].append(expected(relevant, among, behind))
        return found

    def _barred(self, probe: Probe) -> list[int]:
        return list({self._places[number] for number in probe.barred if number in self._places})

    def _left(self, probe: Probe) -> Counter[str]:
        barred = self._barred(probe)
        return self._sizes - Counter(self.cases.labels[barred]) if barred else self._sizes
