"""Score cases by their own words: BM25 on keywords, plus a sentence encoder's likeness."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likecase.arrays import BoolArray, FloatArray
from likecase.cases.record import Record
from likecase.cases.text import CaseText, Wording
from likecase.features.text.keywords import KeywordQuery, Phrase
from likecase.features.text.passages import meaning_of, passages
from likecase.features.text.sentence_encoder import sentence_encoder
from likecase.pipeline.keyword_index import KeywordIndex
from likecase.pipeline.passage_index import PassageIndex
from likecase.progress import notify
from likecase.ranking import bm25
from likecase.ranking.neighbours import best_among
from likecase.results.matches import Excerpt
from likecase.searching.text.excerpts import best_sentence
from likecase.store.store import Store

KEYWORD_SHARE = 0.6
"""The most that keywords add to the encoder's cosine."""
KEYWORDS_ALONE = 1.5
"""Their weight without the encoder, at which a fair match scores much as it does with it."""
PAIR_WEIGHT, PAIR_REACH = 0.3, 2
"""Neighbouring words of a query count once more, by this weight, where they stand this close."""
LEAST_LIKENESS = 0.25
"""Below this cosine, a case with none of the query's words is no match."""
RESCORED = 200
"""How many of the best cases are compared passage by passage, and not only by their mean."""
MOST_BLOCKS_ENCODED = 3
"""A search encodes the text of so many blocks of cases itself. More are left to indexing."""


@dataclass(frozen=True)
class ReportScores:
    """Each array goes by the cases' numbers."""

    scores: FloatArray
    has_keyword: BoolArray
    is_match: BoolArray
    is_ruled_out: BoolArray
    """It lacks a quoted phrase, or its only mention of the query's words says the opposite."""


class ReportSearch:
    """The text of one revision of a collection. With `columns`, of those alone."""

    def __init__(self, store: Store, columns: Collection[str] | None = None) -> None:
        self._store, self.words = store, KeywordIndex(store, columns)

    def scores(self, text: str, eligible: BoolArray) -> ReportScores:
        query = KeywordQuery.parse(text)
        by_keywords = self._keyword_scores(query)
        has_keyword = by_keywords > 0
        is_ruled_out = self._having(query.opposites) & ~has_keyword
        for phrase in query.phrases:
            is_ruled_out |= ~self._having_phrase(phrase)
        scores, is_match = KEYWORDS_ALONE * by_keywords, has_keyword
        if (meaning := meaning_of(text)) and self._passages:
            scores = KEYWORD_SHARE * by_keywords
            likeness = self._likeness(self._passages, meaning, scores, eligible & ~is_ruled_out)
            scores, is_match = scores + likeness, has_keyword | (likeness >= LEAST_LIKENESS)
        scores[is_ruled_out] = 0
        return ReportScores(
            scores, has_keyword & ~is_ruled_out, is_match & ~is_ruled_out, is_ruled_out
        )

    def passage(self, text: str, record: Record) -> Excerpt | None:
        """What matched in a case: the sentence with most of the words, or the likest passage."""
        own, query = CaseText.of(record, self.words.columns), KeywordQuery.parse(text)
        if found := best_sentence(own.cells, query):
            return found
        if not ((meaning := meaning_of(text)) and self._passages):
            return None
        vector = self._passages.encoder(meaning)
        [likeness] = self._passages.similarities(vector, np.array([record.number]))
        if not len(likeness):
            return None
        likest = passages(own.own)[likeness.argmax()]
        return Excerpt(likest.column, likest.text)

    @cached_property
    def _bm25(self) -> bm25.Bm25:
        return bm25.Bm25(self.words.lengths)

    @cached_property
    def _passages(self) -> PassageIndex | None:
        if not self.words.wording.any() or not (encoder := sentence_encoder()):
            return None
        index = PassageIndex(self._store, self.words, encoder)
        missing = index.missing()
        if len(missing) <= MOST_BLOCKS_ENCODED or self.words.columns is not None:
            for block in missing:
                index.derive(block)
        elif self.words.wording.max() == Wording.REPORT:
            notify(
                "Some cases are found by keywords alone, since their text is not yet encoded. "
                f"To find synonyms too, run: likecase index -c {self._store.database.folder}"
            )
        return index

    def _keyword_scores(self, query: KeywordQuery) -> FloatArray:
        """BM25 as a share of the most that the query's words could give."""
        postings, scores = self.words.postings, np.zeros(len(self.words.lengths))
        most = sum(self._bm25.add(scores, postings(key)) for key in query.keys)
        for first, second in query.pairs:
            close = bm25.near(postings(first), postings(second), PAIR_REACH)
            self._bm25.add(scores, close, PAIR_WEIGHT)
        return scores / (most or 1)

    def _having(self, keys: Collection[int]) -> BoolArray:
        found = np.zeros(len(self.words.lengths), bool)
        for key in keys:
            found[bm25.cases_of(self.words.postings(key))] = True
        return found

    def _having_phrase(self, phrase: Phrase) -> BoolArray:
        found = np.zeros(len(self.words.lengths), bool)
        words = [self.words.postings(word.key) for word in phrase]
        starts = bm25.in_sequence(words, [word.position for word in phrase])
        found[bm25.cases_of(starts)] = True
        return found

    def _likeness(
        self, index: PassageIndex, meaning: str, by_keywords: FloatArray, among: BoolArray
    ) -> FloatArray:
        """The cosine with a case's mean vector; for the best, averaged with its best passage's."""
        vector = index.encoder(meaning)
        likeness = index.similarity_of_means(vector)
        best = best_among(likeness + by_keywords, among & (likeness != 0), RESCORED)
        for number, own in zip(best, index.similarities(vector, best), strict=True):
            likeness[number] = (likeness[number] + own.max(initial=0)) / 2
        return likeness
