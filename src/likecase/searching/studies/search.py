"""One search for a study: rank the studies, and pair each hit's cases with the query's images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from likecase import limits
from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.pipeline.embeddings import Embeddings
from likecase.ranking.neighbours import best_among
from likecase.results.hits import Hit, Hits, Likely
from likecase.results.matches import Pair
from likecase.searching.by_feedback import FeedbackScoring
from likecase.searching.by_labels import LabelScoring
from likecase.searching.copies import CopyFinder
from likecase.searching.index import Candidates, Index
from likecase.searching.options import SearchOptions
from likecase.searching.out_of_distribution import is_out_of_distribution
from likecase.searching.queries import Query
from likecase.searching.ranker import rank
from likecase.searching.request import EncodedQuery, Judged, JudgedFiles, Request
from likecase.searching.scoring import LikelyLabel, PlainScoring, Scoring
from likecase.searching.search import hidden_by_patient, hits_at, request_for
from likecase.searching.snapshot import Snapshot
from likecase.searching.studies.grouping import Studies
from likecase.searching.studies.index import averaged
from likecase.searching.studies.members import with_study_cases
from likecase.searching.text.scores import TextScores
from likecase.searching.text.scoring import WordScoring
from likecase.searching.withholding import Evidence, reason_to_withhold


class Image(NamedTuple):
    """One image of the query, and the search that it would be alone."""

    name: str
    query: Query
    request: Request


def search_study(
    snapshot: Snapshot,
    index: Index,
    name: str,
    queries: Sequence[tuple[str, Query]],
    judged: Judged,
    files: JudgedFiles | None,
    options: SearchOptions,
) -> Hits:
    """Answer the named `queries` as one study. `index` is that of the cases."""
    images = [
        Image(own, query, request_for(snapshot, index, query, judged, options))
        for own, query in queries
    ]
    studies, of_studies = snapshot.studies(index)
    shown = np.logical_and.reduce([image.request.eligible for image in images])
    words = None
    if options["text"]:
        words = snapshot.text(options["method"]).scores(options["text"], shown)
        shown &= ~words.is_ruled_out
    request = _request(of_studies, studies, images, shown, judged, learns=options["learned"])

    scoring: Scoring = PlainScoring(request)
    if options["learned"]:
        scoring = LabelScoring(request, snapshot.study_label_model(index))
    if words:
        scoring = WordScoring(request, studies.highest(words.scores), scoring)
    if any(judged.groups) or files:
        scoring = FeedbackScoring(replace(request, files=files), scoring)
    ranked = rank(request, scoring, options["k"], options["per_patient"])

    pairing = _Pairing(index, studies, images, shown, words)
    is_unlike = _is_unlike(images)
    differential = withheld = None
    if scoring.likely is not None:
        evidence = Evidence(
            snapshot=snapshot,
            images=[(image.query, image.request) for image in images],
            likely=scoring.likely,
            gap=scoring.gap,
            is_unlike=bool(is_unlike),
        )
        withheld = reason_to_withhold(evidence)
        likely = () if withheld else scoring.likely
        differential = [_with_example(snapshot, request, pairing, label) for label in likely]
    found = ranked.candidates.numbers[ranked.places]
    return Hits(
        name,
        pairing.hits(found, ranked.scores[ranked.places]),
        method=index.method.name,
        text=options["text"],
        unfamiliar=is_unlike,
        differential=differential,
        withheld=withheld,
        hidden=hidden_by_patient(request, ranked, options["k"]),
        study_pictures=[_thumbnail(index, image.query) for image in images],
        thumbnail=index.store.thumbnail,
    )


def as_one(images: Sequence[EncodedQuery]) -> EncodedQuery:
    """A study as the ranker takes it. It has no pixels of its own, and so no copies."""
    joined = Embeddings.joined([image.embeddings for image in images])
    return EncodedQuery(images[0].descriptors, averaged(joined, np.array([len(images)])), None)


def _request(
    index: Index,
    studies: Studies,
    images: Sequence[Image],
    shown: BoolArray,
    judged: Judged,
    *,
    learns: bool,
) -> Request:
    """The images' requests as one, with studies in place of cases."""
    requests = [image.request for image in images]
    itself = studies.of([number for image in images for number in image.query.itself])
    hidden = studies.of([number for request in requests for number in request.hidden_own])
    judged = Judged(*(tuple(studies.of(numbers).tolist()) for numbers in judged.groups))
    eligible = studies.any(shown)
    eligible[[*itself, *hidden, *judged.liked, *judged.unliked]] = False
    # A study with a copy of any of the images must not inform the differential.
    own = [n for request in requests for n in (request.related if learns else request.own)]
    return Request(
        index=index,
        query=as_one([request.query for request in requests if request.query]),
        eligible=eligible,
        find_copies=CopyFinder(index.store),
        own=studies.of(own).tolist(),
        hidden_own=np.setdiff1d(hidden, [*itself, *judged.liked, *judged.unliked]).tolist(),
        judged=judged,
        heeds_patients=requests[0].heeds_patients,
    )


@dataclass(frozen=True)
class _Pairing:
    """Turns a study into a hit."""

    index: Index
    studies: Studies
    images: Sequence[Image]
    shown: BoolArray
    """The cases that may stand for their studies."""
    words: TextScores | None

    def hits(self, studies: IntArray, scores: FloatArray) -> list[Hit]:
        """Each study as its case that is most like any of the images."""
        if not len(studies):
            return []
        cases, groups = self._cases(studies)
        by_image = [self._best_cases(image.request, cases, groups) for image in self.images]
        hits, numbers = [], []
        for n, places in enumerate(groups):
            best = [own[n] for own in by_image]
            hit, number = max(best, key=lambda one: one[0].score)
            pairs = [
                Pair(image.name, own.id, own.score, own.slice)
                for image, (own, _) in zip(self.images, best, strict=True)
            ]
            hit = replace(hit, rank=n + 1, score=round(float(scores[n]), 6), pairs=pairs)
            hits.append(self._explained(hit, cases.numbers[places]))
            numbers.append(number)
        return with_study_cases(self.index.store, hits, numbers, are_studies=True)

    def _cases(self, studies: IntArray) -> tuple[Candidates, list[IntArray]]:
        """The cases that may stand for the studies, and the places of each study's among them."""
        members, sizes = self.studies.members(studies)
        groups = [
            (own[self.shown[own]] if self.shown[own].any() else own)[: limits.STUDY_CASES]
            for own in np.split(members, sizes.cumsum()[:-1])
        ]
        numbers, patients = self.index.store.cases.ordered(np.concatenate(groups))
        cases = Candidates(numbers, self.index.embeddings(numbers), patients)
        return cases, [cases.places(own) for own in groups]

    @staticmethod
    def _best_cases(
        request: Request, cases: Candidates, groups: Sequence[IntArray]
    ) -> list[tuple[Hit, int]]:
        """In each group, the case most like one image, and its number."""
        scores = request.plain(cases)
        places = np.array([own[scores[own].argmax()] for own in groups])
        hits = hits_at(request, cases, places, scores)
        return list(zip(hits, cases.numbers[places].tolist(), strict=True))

    def _explained(self, hit: Hit, numbers: IntArray) -> Hit:
        """With the passage of whichever of the study's cases has the best words."""
        if not self.words:
            return hit
        [record] = self.index.store.cases.numbered([numbers[self.words.scores[numbers].argmax()]])
        return self.words.explained(hit, record, has_image=True)


def _is_unlike(images: Sequence[Image]) -> bool | None:
    """Whether most of its images are unlike anything in the collection."""
    verdicts = [is_out_of_distribution(image.request, image.query) for image in images]
    known = [verdict for verdict in verdicts if verdict is not None]
    return sum(known) > len(known) / 2 if known else None


def _with_example(
    snapshot: Snapshot, request: Request, pairing: _Pairing, likely: LikelyLabel
) -> Likely:
    """A line of the differential, with the unrelated study of that label that looks most alike."""
    index, labels = request.index, snapshot.study_label_model(pairing.index).labels
    among = labels.having(likely.label) & ~index.mask(request.related)
    if (among & request.eligible).any():
        among &= request.eligible
    candidates = index.candidates(lambda: request.nearest(1, among))
    plain = request.plain(candidates)
    places = best_among(plain, among[candidates.numbers], 1)
    [example] = pairing.hits(candidates.numbers[places], plain[places])
    return Likely(*likely, example)


def _thumbnail(index: Index, query: Query) -> bytes | None:
    if query.item:
        return query.item.thumbnail()
    return index.store.thumbnail(query.record.id) if query.record else None
