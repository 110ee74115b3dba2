"""Run many settings of methods on the same cases, keeping only whether the first hits are right."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.encoding.recounting import Recounter
from likecase.errors import LikecaseError
from likecase.evaluation.testbed import Testbed
from likecase.parallel import threaded
from likecase.pipeline.fitting import Fitter
from likecase.pipeline.method import Method
from likecase.progress import progress, quiet
from likecase.ranking.label_matrix import NO_LABEL, LabelMatrix
from likecase.store.cases import CaseSet, codes
from likecase.store.store import Store

MOST_CASES = 20_000
"""Every case is compared with every other, for each setting."""


@dataclass(frozen=True)
class Trials:
    """Which of each query's first hits were right, under each of many methods."""

    methods: Sequence[Method]
    right: BoolArray
    """Methods × queries × ranks."""
    elsewhere: FloatArray
    """Methods × folds: p@1 among the cases outside the fold, by which to choose its settings."""
    folds: IntArray
    patients: IntArray

    def precision(self, places: Sequence[int] | IntArray) -> FloatArray:
        """The precision of the methods at these places: methods × queries × k."""
        return np.asarray(self.right[places].cumsum(2) / np.arange(1, self.right.shape[2] + 1))

    def tuned(self, places: Sequence[int]) -> tuple[FloatArray, list[int]]:
        """Queries × k, with each fold under the best of these methods, and which those were.

        With a single fold, the best is chosen on the very queries that score it.
        """
        best = np.array(places)[self.elsewhere[list(places)].argmax(0)]
        return self.precision(best)[self.folds, np.arange(len(self.folds))], best.tolist()


def run_trials(
    testbed: Testbed, cases: CaseSet, methods: Sequence[Method], protocol: str, depth: int
) -> Trials:
    """Judge each method's first `depth` hits for every labelled case."""
    labelled = cases.labels.astype(bool)
    queries = cases[labelled]
    if not 2 <= len(queries) <= MOST_CASES:
        raise LikecaseError(
            f"A sweep takes 2 to {MOST_CASES:,} labelled cases, not {len(queries):,}."
        )
    held_out = protocol == "folds"
    folds = testbed.folds(cases) if held_out else np.zeros(len(cases), int)
    used, query_folds = np.unique(folds[labelled], return_inverse=True)
    right = np.zeros((len(methods), len(queries), depth), bool)
    trials = Trials(
        methods, right, np.zeros((len(methods), len(used))), query_folds, queries.patients
    )
    with progress("Sweeping", len(methods) * len(used)) as advance, quiet():
        for place, fold in enumerate(used):
            training = folds != fold if held_out else np.ones(len(cases), bool)
            judge = _Judge(queries, training[labelled], depth, held_out=held_out)
            record = partial(_record, trials, place, judge, advance)
            _encode_all(testbed.store, cases[training], queries, methods, record)
    return trials


class _Judge:
    """Says which first hits are right, for all the queries of one fold at once."""

    def __init__(
        self, queries: CaseSet, in_gallery: BoolArray, depth: int, *, held_out: bool
    ) -> None:
        self.gallery = np.flatnonzero(in_gallery)
        if not len(self.gallery):
            raise LikecaseError("All labelled cases lie in one fold, so there is nothing to find.")
        self._labels, self._depth = LabelMatrix.parse(queries.labels.tolist()).codes, depth
        owners = queries.patients if held_out else np.arange(len(queries))
        self._excluded = owners[:, None] == owners[self.gallery]
        # The paper fits its metric on a random half, which is also among its queries.
        self._training = self.gallery if held_out else self.gallery[::2]
        self._training_labels = codes(queries.labels)[self._training]

    def __call__(self, method: Method, vectors: FloatArray) -> BoolArray:
        """Queries × ranks."""
        scores = self._scores(method, vectors)
        rows, right = np.arange(len(scores)), np.zeros((len(scores), self._depth), bool)
        # Taking the best in turn is quicker than a partition, and ties go by place as in a search.
        for rank in range(min(self._depth, len(self.gallery))):
            best = scores.argmax(1)
            right[:, rank] = self._shares_label(self.gallery[best]) & (scores[rows, best] > -np.inf)
            scores[rows, best] = -np.inf
        return right

    def _scores(self, method: Method, vectors: FloatArray) -> FloatArray:
        if method.ranking.label_metric:
            vectors = vectors @ method.ranking.label_metric(
                vectors[self._training], self._training_labels
            )
        gallery = vectors[self.gallery]
        scores = method.ranking(gallery)(vectors)
        if method.ranking.reranker:
            pairs = zip(scores, self._excluded, strict=True)
            scores = np.array([method.reranked(row, gallery, ~own) for row, own in pairs])
        np.copyto(scores, -np.inf, where=self._excluded)
        return scores

    def _shares_label(self, hits: IntArray) -> BoolArray:
        """Whether each query has a label in common with its hit."""
        ours, theirs = self._labels[:, :, None], self._labels[hits][:, None]
        return np.asarray(((ours == theirs) & (ours != NO_LABEL)).any((1, 2)))


def _record(
    trials: Trials,
    fold: int,
    judge: _Judge,
    advance: Callable[[int], object],
    method: int,
    vectors: FloatArray,
) -> None:
    """Judge one method's vectors in one fold, and write the result into the trials."""
    right, in_fold = judge(trials.methods[method], vectors), trials.folds == fold
    trials.right[method, in_fold] = right[in_fold]
    trials.elsewhere[method, fold] = right[judge.gallery, 0].mean()
    advance(1)


def _encode_all(
    store: Store,
    training: CaseSet,
    queries: CaseSet,
    methods: Sequence[Method],
    use: Callable[[int, FloatArray], None],
) -> None:
    """Pass each method's place and vectors to `use`.

    It goes a dictionary at a time, so that memory holds one, with its topic models side by side.
    """

    def encode_group(encode: Recounter, places: list[int]) -> None:
        for place in places:
            use(place, encode(methods[place].encoding))

    for first, *others in _by_dictionary(methods):
        example = methods[first[0]]
        descriptors = store.descriptors(example.features_key, queries.numbers)
        if any(len(example.features.parts(case)) > 1 for case in descriptors):
            raise LikecaseError(
                f"{example.name} cannot be swept over whole series. Use evaluate --set."
            )
        encode = Recounter(Fitter(store, training).training(example), descriptors)
        encode_group(encode, first[:1])  # This fits the dictionary, which the threads then share.
        list(threaded(partial(encode_group, encode), [first[1:], *others]))


def _by_dictionary(methods: Sequence[Method]) -> list[list[list[int]]]:
    """The methods' places, grouped by their dictionary, and within that by their topic model."""
    groups: dict[object, dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, method in enumerate(methods):
        settings = method.settings
        dictionary = method.features_key, settings.get("seed"), settings.get("words")
        groups[dictionary][settings.get("latent_topics")].append(place)
    return [list(by_topics.values()) for by_topics in groups.values()]
