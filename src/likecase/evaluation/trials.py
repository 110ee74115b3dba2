"""Run many settings of methods on the same cases, keeping only whether the first hits are right."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.encoding.recounting import Recounter
from likecase.errors import LikecaseError
from likecase.evaluation.material import folds_of
from likecase.parallel import threaded
from likecase.pipeline.fitting import Fitter
from likecase.pipeline.method import Method
from likecase.progress import progress, quiet
from likecase.store.cases import CaseSet, codes
from likecase.store.store import Store

MOST_CASES = 20_000
"""Every case is compared with every other, for each setting."""


@dataclass(frozen=True)
class Trials:
    methods: Sequence[Method]
    right: BoolArray
    """Methods × queries × ranks."""
    elsewhere: FloatArray
    """Methods × folds: p@1 among the patients outside the fold, by which to choose its settings."""
    folds: IntArray
    patients: IntArray

    def precision(self, places: Sequence[int] | IntArray) -> FloatArray:
        """Of some methods: methods × queries × k."""
        return np.asarray(self.right[places].cumsum(2) / np.arange(1, self.right.shape[2] + 1))

    def tuned(self, places: Sequence[int]) -> tuple[FloatArray, list[int]]:
        """Queries × k, with each fold under the best of these methods, and which those were.

        With a single fold, the best is chosen on the very queries that score it.
        """
        best = np.array(places)[self.elsewhere[list(places)].argmax(0)]
        return self.precision(best)[self.folds, np.arange(len(self.folds))], best.tolist()


def run_trials(
    store: Store, cases: CaseSet, methods: Sequence[Method], protocol: str, depth: int
) -> Trials:
    labelled = cases.labels.astype(bool)
    queries = cases[labelled]
    if not 2 <= len(queries) <= MOST_CASES:
        raise LikecaseError(
            f"A sweep takes 2 to {MOST_CASES:,} labelled cases, not {len(queries):,}."
        )
    held_out = protocol == "folds"
    folds = folds_of(store, cases) if held_out else np.zeros(len(cases), int)
    used, own_folds = np.unique(folds[labelled], return_inverse=True)
    right = np.zeros((len(methods), len(queries), depth), bool)
    elsewhere = np.zeros((len(methods), len(used)))
    with progress("Sweeping", len(methods) * len(used)) as advance, quiet():
        for place, fold in enumerate(used):
            known = folds != fold if held_out else np.ones(len(cases), bool)
            judge = _Judge(queries, known[labelled], depth, held_out=held_out)

            def record(
                n: int, vectors: FloatArray, judge: _Judge = judge, place: int = place
            ) -> None:
                found = judge(methods[n], vectors)
                right[n, own_folds == place] = found[own_folds == place]
                elsewhere[n, place] = found[judge.gallery, 0].mean()
                advance(1)

            _encode_all(store, cases[known], queries, methods, record)
    return Trials(methods, right, elsewhere, own_folds, queries.patients)


def _encode_all(
    store: Store,
    training: CaseSet,
    queries: CaseSet,
    methods: Sequence[Method],
    use: Callable[[int, FloatArray], None],
) -> None:
    """A dictionary at a time, so that memory holds one, and its topic models side by side."""
    plan: dict[object, dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
    for n, method in enumerate(methods):
        has = method.settings.get
        plan[method.features_key, has("seed"), has("words")][has("latent_topics")].append(n)
    for groups in plan.values():
        first, *others = groups.values()
        example = methods[first[0]]
        descriptors = store.descriptors(example.features_key, queries.numbers)
        if any(len(example.rows(case)) > 1 for case in descriptors):
            raise LikecaseError(
                f"{example.name} cannot be swept over whole series. Use evaluate --set."
            )
        encode = Recounter(Fitter(store, training).training(example), descriptors)

        def run(group: list[int], encode: Recounter = encode) -> None:
            for n in group:
                use(n, encode(methods[n].encoding))

        run(first[:1])
        list(threaded(run, [first[1:], *others]))


class _Judge:
    def __init__(self, queries: CaseSet, known: BoolArray, depth: int, *, held_out: bool) -> None:
        self.gallery = np.flatnonzero(known)
        if not len(self.gallery):
            raise LikecaseError("Only one patient has a label, so there is nothing to find.")
        self._labels, self._depth = codes(queries.labels), min(depth, len(self.gallery))
        self._padding = depth - self._depth
        owners = queries.patients if held_out else np.arange(len(queries))
        self._barred = owners[:, None] == owners[self.gallery]
        # The paper fits its metric on a random half, which is also among its queries.
        self._teachers = self.gallery if held_out else self.gallery[::2]

    def __call__(self, method: Method, vectors: FloatArray) -> BoolArray:
        """Queries × ranks."""
        if method.metric:
            vectors = vectors @ method.metric(vectors[self._teachers], self._labels[self._teachers])
        gallery = vectors[self.gallery]
        scores = method.ranking(gallery)(vectors)
        if method.reranking:
            scores = np.array(
                [
                    method.reranked(row, gallery, ~own)
                    for row, own in zip(scores, self._barred, strict=True)
                ]
            )
        np.copyto(scores, -np.inf, where=self._barred)
        rows, right = np.arange(len(scores)), []
        for _ in range(
            self._depth
        ):  # Quicker than a partition, and ties go by place as in a search.
            first = scores.argmax(1)
            right.append(
                (self._labels[self.gallery[first]] == self._labels)
                & (scores[rows, first] > -np.inf)
            )
            scores[rows, first] = -np.inf
        return np.pad(np.stack(right, 1), ((0, 0), (0, self._padding)))
