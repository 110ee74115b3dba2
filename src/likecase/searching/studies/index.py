"""An index of studies, each as the mean of its cases' vectors, so that they rank as cases do."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.parallel import batched
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.fitting import SAMPLE
from likecase.searching.index import Candidates, ExactIndex, Index
from likecase.searching.studies.grouping import Studies
from likecase.store.parts import Numbers

READ_AT_ONCE = 64
"""How many studies' cases are in memory while they are averaged."""
CASES_A_STUDY = 4
"""In a large collection, how many cases are shortlisted for each study that is wanted."""


def averaged(cases: Embeddings, sizes: IntArray) -> Embeddings:
    """One vector for each run of so many cases. A series counts as one case, however long."""
    sums = np.add.reduceat(cases.vectors, sizes.cumsum() - sizes)
    return replace(cases, rows=sums / sizes[:, None].astype(np.float32), sizes=np.ones_like(sizes))


def study_index(cases: Index, studies: Studies) -> Index:
    """It is exact if the index of the cases is."""
    found = StudyIndex(cases, studies)
    if not cases.is_complete(cases.candidates(list)):
        return found
    return ExactIndex(cases.store, found.candidates(lambda: studies.numbers))


class StudyIndex(Index):
    """Finds studies through their cases, and averages only those that it has found."""

    def __init__(self, cases: Index, studies: Studies) -> None:
        super().__init__(cases.store, cases.method, cases.model, np.sort(studies.numbers))
        self._cases, self._studies = cases, studies
        self._sample: Candidates | None = None

    def candidates(self, propose: Callable[[], Numbers]) -> Candidates:
        # With one study more, they are not empty even if nothing is proposed.
        wanted = np.concatenate([self.numbers[:1], np.asarray(propose(), int)])
        numbers, patients = self.store.cases.ordered(wanted)
        return Candidates(numbers, self.embeddings(numbers), patients)

    def training_sample(self, *groups: Numbers, most: int = SAMPLE) -> Candidates:
        has_groups = any(map(len, groups))
        if self._sample and not has_groups:
            return self._sample
        held = (np.asarray(group, int)[self.has[np.asarray(group, int)]] for group in groups)
        firsts = [self.store.cases.with_patients(self.numbers, SAMPLE // CASES_A_STUDY)[0]]
        firsts += [self.store.cases.with_patients(group, most)[0] for group in held]
        found = self.candidates(lambda: np.concatenate(firsts))
        self._sample = self._sample if has_groups else found
        return found

    def embeddings(self, numbers: Numbers) -> Embeddings:
        pages = map(self._studies.members, batched(numbers, READ_AT_ONCE))
        return Embeddings.joined(
            [averaged(self._cases.embeddings(members), sizes) for members, sizes in pages]
        )

    def embeddings_of(self, candidates: Candidates) -> Embeddings:
        return self.embeddings(candidates.numbers)

    def scan(self, score: Callable[[Candidates], FloatArray]) -> FloatArray:
        """A study's rough score is that of its best case."""
        return np.where(self.has, self._studies.highest(self._cases.scan(score)), -np.inf)

    def cases_in(self, parts: int) -> int:
        return parts

    def nearest(self, query: Embeddings, among: BoolArray, count: int) -> IntArray:
        wanted = self._studies.cases_in(among)
        size = max(CASES_A_STUDY, 2 * len(self._cases.numbers) // len(self.numbers))
        return self._studies.of(self._cases.nearest(query, wanted, size * count))
