"""One search: choose how to score, run the ranker, and turn what it finds into hits."""

from dataclasses import replace
from functools import partial

import numpy as np

from likecase.arrays import BoolArray, FloatArray, IntArray
from likecase.cases.case import Case, Kind
from likecase.cases.fingerprint import signatures
from likecase.progress import notify
from likecase.ranking.neighbours import best_among
from likecase.results.hits import Hidden, Hit, Hits, Likely, Routing
from likecase.searching.by_feedback import FeedbackScoring, SuggestionScoring
from likecase.searching.by_labels import LabelScoring, RouteScoring
from likecase.searching.conditions import no_match
from likecase.searching.copies import CopyFinder
from likecase.searching.index import Candidates, Index
from likecase.searching.options import AUTO, SearchOptions, trained_topic
from likecase.searching.out_of_distribution import is_out_of_distribution
from likecase.searching.queries import NO_QUERY, Query
from likecase.searching.ranker import Ranked, rank, with_region_search
from likecase.searching.request import EncodedQuery, Judged, JudgedFiles, Request
from likecase.searching.scoring import LikelyLabel, PlainScoring, Scoring
from likecase.searching.snapshot import Snapshot
from likecase.searching.studies.members import with_study_cases
from likecase.searching.text.scores import TextScores
from likecase.searching.text.scoring import WordScoring
from likecase.searching.topics.scoring import TopicScoring
from likecase.searching.withholding import Evidence, reason_to_withhold


def search(
    snapshot: Snapshot,
    index: Index,
    name: str | None,
    query: Query,
    judged: Judged,
    files: JudgedFiles | None,
    options: SearchOptions,
) -> Hits:
    """Answer one query, which the user called `name`. `options` have their defaults filled in."""
    request = replace(request_for(snapshot, index, query, judged, options), files=files)
    request, words = with_words(snapshot, with_region_search(request, query), options)
    is_routed = options["topic"] == AUTO
    # Only routing has to know this beforehand. Afterwards, the hits make it quick to tell.
    is_unlike = is_out_of_distribution(request, query) if is_routed else None
    scoring = _scoring(snapshot, request, query, words, options, is_unlike=bool(is_unlike))
    ranked = rank(request, scoring, options["k"], options["per_patient"])
    if not is_routed:
        is_unlike = is_out_of_distribution(request, query, ranked.nearest.tolist())
    is_unlike = is_unlike and not len(ranked.copies.numbers)

    differential = withheld = None
    if scoring.likely is not None:
        evidence = Evidence(
            snapshot=snapshot,
            images=[(query, request)],
            likely=scoring.likely,
            gap=scoring.gap,
            is_unlike=bool(is_unlike),
        )
        withheld = reason_to_withhold(evidence)
        likely = () if withheld else scoring.likely
        differential = [_with_example(snapshot, request, label) for label in likely]
    hits = hits_at(request, ranked.candidates, ranked.places, ranked.scores)
    numbers = ranked.candidates.numbers[ranked.places]
    if words:
        records = index.store.cases.numbered(numbers)
        hits = [words.explained(*one, has_image=True) for one in zip(hits, records, strict=True)]
    return Hits(
        name,
        with_study_cases(index.store, _explained(request, hits, numbers), numbers.tolist()),
        method=index.method.name,
        text=options["text"],
        query_box=list(query.proposal.region.numbers) if query.proposal else None,
        query_slice=query.proposal.slice if query.proposal else None,
        topic=options["topic"],
        routing=scoring.routing,
        unfamiliar=is_unlike,
        differential=differential,
        withheld=withheld,
        hidden=hidden_by_patient(request, ranked, options["k"]),
        case=query.record.to_case(Case) if query.record else None,
        picture=_query_picture(snapshot, request, query, options),
        thumbnail=index.store.thumbnail,
    )


def with_words(
    snapshot: Snapshot, request: Request, options: SearchOptions
) -> tuple[Request, TextScores | None]:
    """The scores of the search's words, if it has any, and the request less what they rule out."""
    if not options["text"]:
        return request, None
    words = snapshot.text(options["method"]).scores(options["text"], request.eligible)
    return replace(request, eligible=request.eligible & ~words.is_ruled_out), words


def request_for(
    snapshot: Snapshot, index: Index, query: Query, judged: Judged, options: SearchOptions
) -> Request:
    """The query encoded, with the cases that may answer it."""
    encoded, find_copies = None, CopyFinder(index.store)
    if query is not NO_QUERY:
        descriptors, embeddings = index.described(query)
        signature = None
        if query.item:
            [signature] = signatures(query.item.fingerprint())
        elif query.vector is None:
            [signature] = find_copies.signatures(query.itself[:1])
        encoded = EncodedQuery(descriptors, embeddings, signature)
    own = query.itself + ([] if snapshot.has_one_patient else query.relatives)
    eligible = _eligible(snapshot, index, query, judged, options)
    barred = {*own, *_of_judged_patients(snapshot, query, judged, options)}
    hidden = [] if options["include_same_patient"] else [n for n in sorted(barred) if eligible[n]]
    eligible[hidden] = False
    if hidden and not eligible.any():
        whose = (
            "query's own and the judged patients are"
            if judged.relatives
            else "query's own patient is"
        )
        notify(f"Only the {whose} left; --include-same-patient shows those cases.")
    return Request(
        index=index,
        query=encoded,
        eligible=eligible,
        find_copies=find_copies,
        own=own,
        hidden_own=hidden,
        same_pixels=query.copies,
        proposal=query.proposal,
        is_compared_whole=query.is_compared_whole,
        judged=judged,
        heeds_patients=not snapshot.has_one_patient,
    )


def _of_judged_patients(
    snapshot: Snapshot, query: Query, judged: Judged, options: SearchOptions
) -> tuple[int, ...]:
    """The cases that are hidden since a case of their patient has been judged.

    That patient has had a hit already. Without a query, the examples are what is searched for, and
    so their patients are hidden even if any number of hits is allowed.
    """
    is_unlimited = query is not NO_QUERY and not options["per_patient"]
    return () if is_unlimited or snapshot.has_one_patient else judged.relatives


def _eligible(
    snapshot: Snapshot, index: Index, query: Query, judged: Judged, options: SearchOptions
) -> BoolArray:
    """A mask of the cases that may be hits, before the patient rules."""
    where = options["where"]
    eligible = index.has & snapshot.matching(where) if where else index.has.copy()
    if where and not eligible.any():
        notify(no_match(where))
    eligible[[*query.itself, *judged.liked, *judged.unliked]] = False
    if options["suggest"] and (topic := trained_topic(options)):
        examples = snapshot.topic(topic)
        eligible[examples.members] = eligible[examples.negatives] = False
    return eligible


def _scoring(
    snapshot: Snapshot,
    request: Request,
    query: Query,
    words: TextScores | None,
    options: SearchOptions,
    *,
    is_unlike: bool,
) -> Scoring:
    """The way to score that the options ask for."""
    index, topic = request.index, None
    base: Scoring | None = None
    if name := trained_topic(options):
        topic = snapshot.learned_topic(index, name, options["method"], request.judged)
        base = TopicScoring(request, query, topic)
    elif request.query and options["learned"]:
        base = LabelScoring(request, snapshot.label_model(index))
    elif request.query and options["topic"] == AUTO and not is_unlike:
        base = RouteScoring(request, snapshot.route_model(index, tuple(options["route"])))
    elif request.query:
        base = PlainScoring(request)
        base.routing = Routing() if options["topic"] == AUTO else None
    if words:
        base = WordScoring(request, words.scores, base)

    if options["suggest"]:
        return SuggestionScoring(request, base, topic, options["k"])
    # A topic has taken the judgements in as examples already.
    if base and (topic or not (any(request.judged.groups) or request.files)):
        return base
    return FeedbackScoring(request, base)


def hidden_by_patient(request: Request, ranked: Ranked, k: int) -> Hidden | None:
    """How many cases scored as well as a hit, and were left out by the patient rules."""
    lowest = ranked.scores[ranked.places[-1]] if len(ranked.places) == k else -np.inf
    own = ranked.scores[ranked.candidates.places(request.hidden_own)]
    hidden = Hidden(int(np.count_nonzero(own >= lowest)), ranked.skipped)
    return hidden if hidden.own_patient or hidden.per_patient else None


def _query_picture(
    snapshot: Snapshot, request: Request, query: Query, options: SearchOptions
) -> bytes | None:
    """The thumbnail of a query that is not stored, or of an example where there is no query."""
    if query.proposal:
        return query.proposal.picture
    if request.query:
        return query.item.thumbnail() if query.item else None
    topic = trained_topic(options)
    examples = request.judged.liked or (snapshot.topic(topic).members if topic else ())
    if len(examples):
        return request.index.store.thumbnail_of_row(int(examples[0]), 0)
    return request.files.thumbnail if request.files and request.files.is_liked[0] else None


def hits_at(
    request: Request, candidates: Candidates, places: IntArray, scores: FloatArray
) -> list[Hit]:
    """The candidates at these places as hits, each with its matching slice or region."""
    store, embeddings = request.index.store, candidates.embeddings
    records = store.cases.numbered(candidates.numbers[places])
    hits: list[Hit] = []
    for place, record in zip(places, records, strict=True):
        score = round(float(scores[place]), 6)
        hit = record.to_case(Hit, rank=len(hits) + 1, score=score, cells=record.cells())
        slices = store.slice_numbers(record.number) if record.kind == Kind.VOLUME else []
        if found := request.regions and request.regions.found(candidates, place):
            slice = slices[found.row] if slices else hit.slice
            cells = {"slice": "" if slice is None else str(slice)}
            hit = replace(hit, region=found.region, outline=found.outline, slice=slice, cells=cells)
        elif slices and hit.slice is None:
            row = len(slices) // 2
            if request.query and embeddings.sizes[place] == len(slices):
                row = embeddings.best_row(request.query.embeddings, place)
            hit = replace(hit, slice=slices[row])
        hits.append(hit)
    return hits


def _explained(request: Request, hits: list[Hit], numbers: IntArray) -> list[Hit]:
    """The hits with the brain regions in which they agree and differ, if the method can tell."""
    index, query = request.index, request.query
    if query is None or not (explain := index.method.encoding.explainer(index.model)):
        return hits
    theirs = index.store.descriptors(index.method.features_key, numbers)
    return [
        replace(hit, regions=explain(query.descriptors, other))
        for hit, other in zip(hits, theirs, strict=True)
    ]


def _with_example(snapshot: Snapshot, request: Request, likely: LikelyLabel) -> Likely:
    """A line of the differential, with the unrelated case of that label that looks most alike."""
    index = request.index
    among = snapshot.column("label").having(likely.label) & index.has & ~index.mask(request.related)
    if (among & request.eligible).any():
        among &= request.eligible
    candidates = index.candidates(partial(request.nearest, 1, among))
    plain = request.plain(candidates)
    [example] = hits_at(request, candidates, best_among(plain, among[candidates.numbers], 1), plain)
    return Likely(*likely, example)
