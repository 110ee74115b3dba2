"""Route a query down a hierarchy of labels, for as long as its way is clear."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray
from likecase.ranking.classifier import Classifier, Predictor
from likecase.ranking.learned import FEWEST_PATIENTS

SURE = 0.6
"""A lower bar ranks better on average, but at a half a choice of two would never be declined."""

Path = tuple[str, ...]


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


class Router:
    def __init__(self, points: FloatArray, levels: Sequence[Array], patients: IntArray) -> None:
        """Each of `levels`, the broadest first, holds a text label a case, or None."""
        self._count = len(points)
        self._levels = [
            _Level(
                points,
                list(zip(*(part.tolist() for part in levels[:depth]), strict=True)),
                patients,
            )
            for depth in range(1, len(levels) + 1)
        ]

    def __call__(self, point: FloatArray, own: BoolArray, *, sure: float = SURE) -> Route:
        """The query's route, whatever labels the `own` cases have."""
        steps: list[Step] = []
        for level in self._levels:
            step = level.step(point, own, tuple(step.label for step in steps))
            if step and steps and step.confidence > steps[-1].confidence:
                step = Step(step.label, steps[-1].confidence, step.patients)
            if not step or step.confidence < sure or step.patients < FEWEST_PATIENTS:
                return Route(tuple(steps), step)
            steps.append(step)
        return Route(tuple(steps))

    def scores(self, route: Route, plain: FloatArray, own: BoolArray) -> FloatArray:
        """Cases that share more of the route come first, and otherwise keep their plain order."""
        if not route.steps:
            return plain
        path = tuple(step.label for step in route.steps)
        along, shared = np.ones(self._count, bool), np.zeros(self._count)
        for depth, level in enumerate(self._levels[: len(path)], 1):
            along &= level.members(path[:depth], own)
            shared += along
        # Plain scores are at most 1 but have no floor, so they are squeezed into (0, 1].
        return np.asarray((shared + 1 / (2 - plain.astype(np.float64))) / (len(path) + 1))


class _Level:
    """One classifier over whole paths: a liver in CT and a liver in ultrasound look unalike."""

    def __init__(self, points: FloatArray, paths: list[Path], patients: IntArray) -> None:
        self._paths = sorted({path for path in paths if None not in path})
        numbers = {path: number for number, path in enumerate(self._paths)}
        self._labels = np.array([numbers.get(path, -1) for path in paths], int)
        self._points, self._patients = points, patients
        if self._paths:
            self._classifier = Classifier(points, self._labels, patients)
        self._predictor = lru_cache(8)(self._without)
        self._filled = lru_cache(8)(self._fill)

    def step(self, point: FloatArray, own: BoolArray, above: Path) -> Step | None:
        present = np.unique(self._labels[(self._labels >= 0) & ~own])
        below = [label for label in present if self._paths[label][:-1] == above]
        # A label without a rival wins every query, which is right only if all cases have it.
        if not below or (len(present) < 2 and (self._labels[~own] < 0).any()):
            return None
        [chances] = self._predictor(self._key(own))(point[None])
        label = below[int(chances[below].argmax())]
        backing = len(np.unique(self._patients[(self._labels == label) & ~own]))
        return Step(self._paths[label][-1], float(chances[label]), backing)

    def members(self, path: Path, own: BoolArray) -> BoolArray:
        """The cases with this path, or likeliest to have it where theirs is missing or barred."""
        return np.asarray(self._filled(self._key(own)) == self._paths.index(path))

    def _key(self, own: BoolArray) -> tuple[int, ...]:
        return tuple(np.flatnonzero(own & (self._labels >= 0)).tolist())

    def _unknown(self, own: tuple[int, ...]) -> BoolArray:
        unknown = self._labels < 0
        unknown[list(own)] = True
        return unknown

    def _without(self, own: tuple[int, ...]) -> Predictor:
        return self._classifier.without(self._unknown(own))

    def _fill(self, own: tuple[int, ...]) -> IntArray:
        labels, unknown = self._labels.copy(), self._unknown(own)
        labels[unknown] = self._predictor(own)(self._points[unknown]).argmax(1)
        return labels
