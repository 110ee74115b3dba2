"""One search as the ranker takes it: an encoded query, and the cases that may answer it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, IntArray
from likecase.pipeline.embeddings import Embeddings
from likecase.ranking.neighbours import best_among
from likecase.searching.copies import NO_COPIES, Copies, CopyFinder
from likecase.searching.index import Candidates, Index
from likecase.searching.lesions.proposal import Proposal
from likecase.searching.lesions.wholes import whole_scores
from likecase.searching.regions import RegionSearch

NEAREST = 200
"""How many of the nearest cases are looked at for a copy of the query, or for anything like it."""

SHORTLIST = 24
"""The fewest cases that are scored exactly in a quantised index, and so looked at for a copy."""


class EncodedQuery(NamedTuple):
    descriptors: Array
    embeddings: Embeddings
    signature: FloatArray | None
    """What its copies are known by. None for a query without pixels."""


class Neighbours(NamedTuple):
    nearest: IntArray
    """Up to NEAREST cases, the closest first."""
    copies: Copies


@dataclass(frozen=True)
class Judged:
    """The numbers of the cases that a user has liked and unliked."""

    liked: tuple[int, ...] = ()
    unliked: tuple[int, ...] = ()
    relatives: tuple[int, ...] = ()
    """The cases of their patients, and of the patients of any judged files."""

    @property
    def groups(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The liked and the unliked."""
        return self.liked, self.unliked


class JudgedFiles(NamedTuple):
    """The images from outside the collection that a user has liked and unliked."""

    embeddings: Embeddings
    is_liked: BoolArray
    thumbnail: bytes | None
    """That of the first."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Request:
    """Cases are named by their numbers here, and masks go by those."""

    index: Index
    query: EncodedQuery | None
    """None for a search by a topic or by judgements alone."""
    eligible: BoolArray
    """The cases that may be hits."""
    find_copies: CopyFinder
    own: Sequence[int] = ()
    """The query itself, and its patient's cases."""
    hidden_own: Sequence[int] = ()
    """The cases that would be eligible if they were not that patient's."""
    same_pixels: Sequence[int] = ()
    """Cases that are known to have the query's very pixels, in another file."""
    judged: Judged = field(default_factory=Judged)
    files: JudgedFiles | None = None
    heeds_patients: bool = True
    """False if every case has the same patient id, which then says nothing."""
    regions: RegionSearch | None = None
    """Set where the query's marked region is sought within whole pictures."""
    proposal: Proposal | None = None
    """Set where likecase chose the query's region."""
    is_compared_whole: bool = False
    """Whether lesions are scored by the whole pictures that they are marked in."""
    batch_scores: FloatArray | None = None
    """The plain scores of all of an exact index, if they were computed for many queries at once."""
    _neighbours: dict[tuple[Candidates, bytes], Neighbours] = field(
        default_factory=dict, init=False
    )

    @cached_property
    def plain(self) -> Callable[[Candidates], FloatArray]:
        """What scores candidates by appearance alone. It remembers its last answer."""
        return lru_cache(1)(self._plain)

    def nearest(self, count: int, among: BoolArray | None = None) -> IntArray:
        """The `count` eligible cases that look most like the query, and maybe more, in no order."""
        assert self.query
        among = self.eligible if among is None else among
        found = self.index.nearest(self.query.embeddings, among, count)
        return np.union1d(found, self.regions.shortlist(among, count)) if self.regions else found

    def neighbours(self, candidates: Candidates, among: BoolArray) -> Neighbours:
        """The candidates within a mask that look most like the query, and its copies among them."""
        if not self.query:
            return Neighbours(np.zeros(0, int), NO_COPIES)
        is_among = among[candidates.numbers]
        # Without a filter, the ranker asks what `related` has asked before.
        if (key := (candidates, is_among.tobytes())) not in self._neighbours:
            nearest = candidates.numbers[best_among(self.plain(candidates), is_among, NEAREST)]
            signature = self.query.signature
            copies = NO_COPIES if signature is None else self.find_copies(signature, nearest)
            self._neighbours[key] = Neighbours(nearest, copies)
        return self._neighbours[key]

    @cached_property
    def related(self) -> Sequence[int]:
        """The cases whose labels would give the answer away, and so must not inform it.

        They are the query's own, its near copies, eligible or not, and those copies' patients'.
        """
        index, store = self.index, self.index.store
        others = index.has & ~index.mask(self.own)
        if not (others.any() and self.query and self.query.signature is not None):
            return self.own
        candidates = index.candidates(partial(self.nearest, SHORTLIST, others))
        copies = self.neighbours(candidates, others).copies.numbers.tolist()
        copies += self.same_pixels
        records = store.cases.numbered(copies) if copies and self.heeds_patients else []
        patients = {record.patient_key for record in records}
        relatives = [number for key in patients if key for number in store.patients.cases_of(key)]
        return [*self.own, *copies, *relatives]

    def _plain(self, candidates: Candidates) -> FloatArray:
        assert self.query
        if self.regions:
            return self.regions.scores(candidates)
        if self.is_compared_whole:
            return whole_scores(self.index, self.query.descriptors)[candidates.numbers]
        if self.batch_scores is not None:
            return self.batch_scores
        return candidates.embeddings.scores_of(self.query.embeddings)
