"""Route a query down a hierarchy of labels, for as long as its way is clear."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray, Memory
from likecase.cases.labels import split_labels
from likecase.ranking.label_matrix import LabelMatrix
from likecase.ranking.label_prediction import FEWEST_PATIENTS, LabelPrediction
from likecase.ranking.learned import OtherCases

SURE = 0.6
"""A lower bar ranks better on average, but at a half a choice of two would never be declined."""

Path = tuple[str, ...]
"""One label for each level, from the broadest down."""


@dataclass(frozen=True)
class Step:
    label: str
    confidence: float
    """The chance that this label and all those above it are right."""
    patients: int
    """How many patients have this label under those above, the query's own aside."""


@dataclass(frozen=True)
class Route:
    steps: tuple[Step, ...]
    declined: Step | None = None
    """The best guess at the level where it stopped. None if no choice was left to make."""
    fits_none: bool = False
    """Whether it stopped because the query is like none of that level's labels."""


class Router:
    """Learns a hierarchy. `excluded` masks the training cases that must not inform a query."""

    def __init__(
        self,
        points: FloatArray,
        levels: Sequence[Array],
        patients: IntArray,
        memories: Sequence[Memory] = (),
    ) -> None:
        """Each of `levels`, the broadest first, holds a cell a case: "a", "a|b" or None."""
        self._levels = [
            _Level(points, levels[: depth + 1], patients, memories[depth] if memories else None)
            for depth in range(len(levels))
        ]

    def __call__(self, point: FloatArray, excluded: BoolArray, *, sure: float = SURE) -> Route:
        """The route of a query."""
        steps: list[Step] = []
        for level in self._levels:
            step = level.step(point, excluded, tuple(step.label for step in steps))
            if step and not level.covers(point, excluded):
                return Route(tuple(steps), fits_none=True)
            if step and steps and step.confidence > steps[-1].confidence:
                step = replace(step, confidence=steps[-1].confidence)
            if not step or step.confidence < sure or step.patients < FEWEST_PATIENTS:
                return Route(tuple(steps), step)
            steps.append(step)
        return Route(tuple(steps))

    def scores(
        self, route: Route, plain: FloatArray, excluded: BoolArray, others: OtherCases | None = None
    ) -> FloatArray:
        """Cases that share more of the route come first, and otherwise keep their plain order."""
        if not route.steps:
            return plain
        path = tuple(step.label for step in route.steps)
        on_route, shared_steps = np.ones(len(plain), bool), np.zeros(len(plain))
        for depth, level in enumerate(self._levels[: len(path)], 1):
            on_route &= level.members(path[:depth], excluded, others)
            shared_steps += on_route
        # Plain scores are at most 1 but have no floor, so they are squeezed into (0, 1].
        squeezed = 1 / (2 - plain.astype(np.float64))
        return np.asarray((shared_steps + squeezed) / (len(path) + 1))


class _Level:
    """One classifier over whole paths: a liver in CT and a liver in ultrasound look unalike."""

    def __init__(
        self, points: FloatArray, levels: Sequence[Array], patients: IntArray, memory: Memory | None
    ) -> None:
        self._labels = LabelMatrix.of(_paths(levels))
        self._paths: Sequence[Path] = self._labels.names
        self._prediction = LabelPrediction(points, self._labels, patients, memory)

    def step(self, point: FloatArray, excluded: BoolArray, above: Path) -> Step | None:
        """The likeliest label under the path `above`. None if there is no choice to make."""
        labels = self._labels[~excluded]
        present = np.flatnonzero(labels.counts()).tolist()
        choices = [code for code in present if self._paths[code][:-1] == above]
        # A label without a rival wins every query, which is right only if all cases have it.
        if not choices or (len(present) < 2 and not labels.is_labelled.all()):
            return None
        [chances] = self._prediction.predictor(excluded)(point[None])
        best = choices[int(chances[choices].argmax())]
        patients = int(self._prediction.patient_counts(excluded)[best])
        return Step(self._paths[best][-1], float(chances[best]), patients)

    def covers(self, point: FloatArray, excluded: BoolArray) -> bool:
        """False if the query is like the cases that have no label at this level, and no others."""
        return self._prediction.covers(point, excluded)

    def members(self, path: Path, excluded: BoolArray, others: OtherCases | None) -> BoolArray:
        """The cases that have this path, or probably do where theirs is missing or excluded."""
        if others:
            labels = LabelMatrix.of(_paths(others.columns[: len(path)]), self._paths)
            known, predicted = self._prediction.complete(others.points, labels, excluded)
        else:
            known, predicted = self._prediction.completed(excluded)
        code = self._paths.index(path)
        found = known.having(code)
        found[~known.is_labelled] = (predicted.argmax(1) == code) | (predicted[:, code] > 0.5)
        return found


def _paths(levels: Sequence[Array]) -> list[tuple[Path, ...]]:
    """Each case's paths: several if it has several labels, and none if it lacks a level."""
    rows = list(zip(*(level.tolist() for level in levels), strict=True))
    paths = {cells: tuple(product(*map(split_labels, cells))) for cells in set(rows)}
    return [paths[cells] for cells in rows]
