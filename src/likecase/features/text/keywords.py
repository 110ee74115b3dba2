"""The keywords of cases and queries, as hashes with positions, so that an index holds no word."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from likecase.features.text.negation import Polarity
from likecase.features.text.terms import Term, sentences, terms

SENTENCE_GAP = 8
"""Positions that are skipped between sentences, so that no phrase runs from one into the next."""

_QUOTED = re.compile(r'["“”„]([^"“”„]*)["“”]')


class Keyword(NamedTuple):
    key: int
    """A hash of the stem, whose lowest bit is 1 if the word is denied."""
    position: int
    counts: bool
    """False for a stop word or a word of negation, which matter only within a phrase."""


Phrase = tuple[Keyword, ...]


@dataclass(frozen=True)
class KeywordQuery:
    """What a user typed. Paired double quotes mark a phrase, and no other sign has a meaning."""

    keys: tuple[int, ...]
    """Each word that counts, once."""
    pairs: tuple[tuple[int, int], ...]
    """The keys of neighbouring words."""
    phrases: tuple[Phrase, ...]

    @classmethod
    @lru_cache(16)
    def parse(cls, text: str) -> "KeywordQuery":
        segments = _QUOTED.split(text)  # Every second one was in quotes.
        placed = list(_placed([" ".join(segments)]))
        found = [_keyword(term, position) for term, position in placed]
        phrases, start = [], 0
        for at, segment in enumerate(segments):
            stop = start + sum(len(terms(sentence)) for sentence in sentences(segment))
            if at % 2 and found[start:stop]:
                phrases.append(tuple(found[start:stop]))
            start = stop
        counting = [term for term, _ in placed if counts(term)] or [term for term, _ in placed]
        keys = dict.fromkeys(map(key_of, counting))
        pairs = [
            (first.key, second.key)
            for first, second in pairwise(word for word in found if word.counts)
            if second.position - first.position < SENTENCE_GAP
        ]
        return cls(tuple(keys), tuple(dict.fromkeys(pairs)), tuple(phrases))

    @property
    def opposites(self) -> list[int]:
        """The same words denied where the query affirms them, and the other way round."""
        return [key ^ 1 for key in self.keys]


def keywords(cells: Iterable[str]) -> list[Keyword]:
    """Every word of a case's cells, in order."""
    return [_keyword(term, position) for term, position in _placed(cells)]


def unquoted(text: str) -> str:
    return re.sub('["“”„]', " ", text)


def key_of(term: Term) -> int:
    return _hashed(term.stem) << 1 | (term.polarity is Polarity.DENIED)


def counts(term: Term) -> bool:
    return not term.is_stop_word and term.polarity is not Polarity.TRIGGER


def _placed(cells: Iterable[str]) -> Iterator[tuple[Term, int]]:
    start = 0
    for cell in cells:
        for sentence in sentences(cell):
            if own := terms(sentence):
                yield from zip(own, range(start, start + len(own)), strict=True)
                start += len(own) + SENTENCE_GAP


def _keyword(term: Term, position: int) -> Keyword:
    return Keyword(key_of(term), position, counts(term))


@lru_cache(2**16)
def _hashed(stem: str) -> int:
    return int.from_bytes(hashlib.blake2b(stem.encode(), digest_size=7).digest(), "little")
