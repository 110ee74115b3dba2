"""Route a query down a hierarchy of labels, for as long as its way is clear."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray
from likecase.ranking.guessing import Guesser
from likecase.ranking.learned import FEWEST_PATIENTS, Others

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
        self._levels = [
            _Level(points, _paths(levels[: depth + 1]), patients) for depth in range(len(levels))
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

    def scores(
        self, route: Route, plain: FloatArray, own: BoolArray, others: Others | None = None
    ) -> FloatArray:
        """Cases that share more of the route come first, and otherwise keep their plain order."""
        if not route.steps:
            return plain
        path = tuple(step.label for step in route.steps)
        along, shared = np.ones(len(plain), bool), np.zeros(len(plain))
        for depth, level in enumerate(self._levels[: len(path)], 1):
            along &= level.members(path[:depth], own, others)
            shared += along
        # Plain scores are at most 1 but have no floor, so they are squeezed into (0, 1].
        return np.asarray((shared + 1 / (2 - plain.astype(np.float64))) / (len(path) + 1))


class _Level:
    """One classifier over whole paths: a liver in CT and a liver in ultrasound look unalike."""

    def __init__(self, points: FloatArray, paths: list[Path], patients: IntArray) -> None:
        self._paths = sorted({path for path in paths if None not in path})
        self._guesser = Guesser(points, self._paths, paths, patients)

    def step(self, point: FloatArray, own: BoolArray, above: Path) -> Step | None:
        labels = self._guesser.labels[~own]
        present = np.unique(labels[labels >= 0])
        below = [label for label in present if self._paths[label][:-1] == above]
        # A label without a rival wins every query, which is right only if all cases have it.
        if not below or (len(present) < 2 and (labels < 0).any()):
            return None
        [chances] = self._guesser.predictor(own)(point[None])
        label = below[int(chances[below].argmax())]
        return Step(
            self._paths[label][-1], float(chances[label]), self._guesser.backing(label, own)
        )

    def members(self, path: Path, own: BoolArray, others: Others | None) -> BoolArray:
        """The cases with this path, or likeliest to have it where theirs is missing or barred."""
        given = others and (others.points, _paths(others.columns[: len(path)]))
        labels, guesses = self._guesser.guessed(own, given)
        found = labels == (wanted := self._paths.index(path))
        found[labels < 0] = guesses.argmax(1) == wanted
        return np.asarray(found)


def _paths(levels: Sequence[Array]) -> list[Path]:
    return list(zip(*(level.tolist() for level in levels), strict=True))
