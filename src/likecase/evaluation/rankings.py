"""Run the search's own ranker on a gallery, for each of its queries."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray
from likecase.cases.fingerprint import signatures
from likecase.evaluation.gallery import Gallery, Prediction
from likecase.evaluation.protocols import LabelledQuery, Split
from likecase.parallel import batched
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.fitting import Fitter
from likecase.pipeline.method import Method
from likecase.searching.by_labels import LabelModel, LabelScoring
from likecase.searching.copies import CachingCopyFinder
from likecase.searching.index import Candidates, ExactIndex, Index
from likecase.searching.lesions.forms import Mix
from likecase.searching.lesions.pairing import doubt_about, mismatch
from likecase.searching.queries import resolve
from likecase.searching.ranker import rank, with_region_search
from likecase.searching.request import EncodedQuery, Request
from likecase.searching.scoring import PlainScoring, Scoring
from likecase.store.cases import CaseSet
from likecase.store.columns import Column
from likecase.store.store import Store

BATCH_SCORES = 2**24
"""How many scores of queries against cases are computed at once."""


def fitted_index(store: Store, fitter: Fitter, method: Method, cases: CaseSet) -> ExactIndex:
    """An index of these cases, under a model that was fitted for the experiment."""
    embeddings = fitter.embeddings(method, cases.numbers)
    return ExactIndex(store, Candidates(cases.numbers, embeddings, cases.patients))


@dataclass(frozen=True)
class GalleryRanker:
    """What the rankings of one evaluation share."""

    store: Store
    find_copies: CachingCopyFinder
    labels: Column | None
    """The labels to learn from. None for the plain ranking."""
    scored_labels: Sequence[str]
    """Those whose probabilities a prediction keeps."""

    def fitter(self, split: Split) -> Fitter:
        return Fitter(self.store, split.cases)

    def rankings(
        self, gallery: Gallery, fitter: Fitter, method: Method
    ) -> Iterator[tuple[LabelledQuery, IntArray, Prediction | None]]:
        """Each query's full ranking, as places in the gallery, and its prediction if it learns."""
        index, names = self._index(gallery, fitter, method), gallery.labels.names
        # A rare label may lie wholly in the querying fold, which leaves the others one to learn.
        model = LabelModel(index, self.labels) if self.labels and len(names) > 1 else None
        forms = Mix.of(self.store, gallery.cases.numbers)
        code_of = {name: code for code, name in enumerate(names)}
        kept = [code_of.get(name, len(names)) for name in self.scored_labels]
        for query, request in self._requests(index, gallery.queries):
            scoring: Scoring = PlainScoring(request)
            prediction = None
            if model:
                scoring = learned = LabelScoring(request, model)
                label, stated, _ = learned.likely[0]
                stated = None if _is_uncalibrated(query, request, forms) else stated
                prediction = Prediction(label, stated, np.append(learned.probabilities, 0)[kept])
            elif self.labels:
                prediction = Prediction(names[0], None, np.equal(kept, 0).astype(float))
            scoring = self._with_words(query, request, scoring)
            yield query, rank(request, scoring, len(gallery.cases)).places, prediction

    def _index(self, gallery: Gallery, fitter: Fitter, method: Method) -> Index:
        """Its candidates are in the gallery's order."""
        return fitted_index(self.store, fitter, method, gallery.cases)

    def _with_words(self, query: LabelledQuery, request: Request, scoring: Scoring) -> Scoring:
        """A query of one case has none."""
        return scoring

    def _requests(
        self, index: Index, queries: Sequence[LabelledQuery]
    ) -> Iterator[tuple[LabelledQuery, Request]]:
        """The queries as the ranker takes them, encoded and scored in batches."""
        method, cases = index.method, index.training_sample().embeddings
        size = min(512, max(1, BATCH_SCORES // len(index.numbers))) if cases.is_flat else 16
        for batch in batched(queries, size):
            descriptors = self._descriptors(batch, method)
            embeddings = Embeddings.of(method, index.model, descriptors)
            for n, (query, scores) in enumerate(zip(batch, cases.scores(embeddings), strict=True)):
                signature = self._signature(query, method)
                encoded = EncodedQuery(descriptors[n], embeddings.only(n), signature)
                yield query, self._request(index, query, encoded, scores)

    def _request(
        self, index: Index, query: LabelledQuery, encoded: EncodedQuery, scores: FloatArray
    ) -> Request:
        request = Request(
            index=index,
            query=encoded,
            eligible=index.has & ~index.mask(query.excluded),
            find_copies=self.find_copies,
            own=query.excluded,
            batch_scores=scores,
        )
        if not query.image:
            return request
        seen = query.image.described[index.method.features_key]
        request = replace(request, proposal=seen.proposal, is_compared_whole=seen.is_compared_whole)
        if query.image.marked_entry and index.is_unmarked.any():
            return with_region_search(request, resolve(self.store, query.image.marked_entry))
        return request

    def _descriptors(self, queries: Sequence[LabelledQuery], method: Method) -> list[Array]:
        key = method.features_key
        stored = iter(self.store.descriptors(key, [one.number for one in queries if not one.image]))
        return [
            one.image.described[key].descriptors if one.image else next(stored) for one in queries
        ]

    def _signature(self, query: LabelledQuery, method: Method) -> FloatArray:
        if query.image:
            return np.asarray(signatures(query.image.described[method.features_key].fingerprint)[0])
        return np.asarray(self.find_copies.signatures([query.number])[0])


def _is_uncalibrated(query: LabelledQuery, request: Request, cases: Mix) -> bool:
    """Whether a search would withhold a manifest's query's probabilities, for its form or box."""
    if not query.image:
        return False
    seen = query.image.described[request.index.method.features_key]
    return bool(
        mismatch(seen.form, cases, request) or (seen.proposal and doubt_about(seen.proposal))
    )
