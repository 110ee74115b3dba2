"""A collection's studies, each named by the number of one of its cases."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray, runs
from likecase.cases.labels import join_labels, split_labels
from likecase.store.columns import Column
from likecase.store.parts import Numbers


class Studies:
    """Masks and scores go by case numbers, and a study's are at the number that names it."""

    def __init__(self, study_of: IntArray, cases: IntArray) -> None:
        """`study_of` is equal for the cases of a study, by number. Only `cases` are taken."""
        cases = np.sort(cases)
        self._members = cases[np.argsort(study_of[cases], kind="stable")]
        _, starts, sizes = np.unique(study_of[self._members], return_index=True, return_counts=True)
        self._starts, self._sizes, self.numbers = starts, sizes, self._members[starts]
        self._places = np.full(len(study_of), -1)
        self._places[self._members] = np.repeat(np.arange(len(starts)), sizes)

    def of(self, cases: Numbers) -> IntArray:
        """The studies of these cases, each once, in the order in which they come."""
        places = self._places[np.asarray(cases, int)]
        return self.numbers[list(dict.fromkeys(places[places >= 0].tolist()))]

    def members(self, studies: Numbers) -> tuple[IntArray, IntArray]:
        """The cases of these studies, study after study, and how many each has."""
        places = self._places[np.asarray(studies, int)]
        return self._members[runs(self._starts[places], self._sizes[places])], self._sizes[places]

    def any(self, mask: BoolArray) -> BoolArray:
        """The studies that have a case in the mask."""
        found = np.zeros(len(mask), bool)
        found[self.numbers] = np.logical_or.reduceat(mask[self._members], self._starts)
        return found

    def highest(self, scores: FloatArray) -> FloatArray:
        """Each study's best score among its cases'."""
        found = np.zeros(len(scores))
        found[self.numbers] = np.maximum.reduceat(scores[self._members], self._starts)
        return found

    def mean_for_cases(self, scores: FloatArray) -> FloatArray:
        """For each case, the mean score in its study."""
        found = np.zeros(len(scores))
        means = np.add.reduceat(scores[self._members], self._starts) / self._sizes
        found[self._members] = np.repeat(means, self._sizes)
        return found

    def cases_in(self, mask: BoolArray) -> BoolArray:
        """The cases of the studies in the mask."""
        found = np.zeros(len(mask), bool)
        found[self._members] = np.repeat(mask[self.numbers], self._sizes)
        return found

    def labels(self, of_cases: Column) -> Column:
        """Each study's `study_labels`."""
        cells = np.split(of_cases.at(self._members), self._starts[1:])
        found = zip(self.numbers.tolist(), map(study_labels, cells), strict=True)
        return Column.of({number: cell for number, cell in found if cell}, len(self._places))


def study_labels(cells: Iterable[str | None]) -> str | None:
    """The labels that at least half of a study's labelled cases have, or else the commonest."""
    labelled = [split_labels(cell) for cell in cells if cell]
    counts = Counter(label for labels in labelled for label in labels)
    least = min(len(labelled) / 2, max(counts.values(), default=0))
    return join_labels(label for label, count in counts.items() if count >= least)
