"""Which words of a sentence are denied, as in NegEx (Chapman et al., J Biomed Inform 34, 2001).

A trigger denies the words after it ("no effusion") or before it ("effusion has resolved"), as far
as the next word that turns the sentence ("but"). A phrase that only looks like a trigger
("no change in", "not excluded") denies nothing.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import product
from typing import NamedTuple


class Polarity(Enum):
    AFFIRMED = auto()
    DENIED = auto()
    TRIGGER = auto()
    """The word is part of the denial itself, as "no" and "evidence" are in "no evidence of"."""


class _Role(Enum):
    DENIES_NEXT = auto()
    DENIES_PREVIOUS = auto()
    DENIES_EITHER = auto()
    """It denies what follows ("absent flow"), or at a clause's end what precedes it."""
    PSEUDO = auto()
    TURN = auto()
    """It ends what any trigger denies."""
    NEW_SUBJECT = auto()
    """It ends what a later trigger denies, but may lie within what an earlier one does."""


class _Match(NamedTuple):
    role: _Role
    start: int
    stop: int


SCOPE = 6
"""The most words that a trigger denies. The count starts again after each of JOINERS."""
JOINERS = frozenset({",", "or", "nor", "and", "suggest", "indicate"})

_IS = "is/are/was/were"
_SEEN = (
    "seen/identified/present/detected/demonstrated/visualized/visualised/visible/evident/"
    "appreciated/noted/found/observed/apparent/shown"
)
_CHANGE = "change/changes/increase/decrease/growth/progression/improvement/worsening"

# In a pattern, words are parted by spaces and alternatives by slashes.
_PATTERNS = {
    _Role.DENIES_NEXT: (
        "no/not/without/neither/never/denies/denied/deny/denying/lacks",
        "no/without evidence/sign/signs/suggestion/findings/history of/for",
        "absence/lack/free/resolution of",
        "negative/unremarkable for",
        "rules out",
        "fails/failed to show/reveal/demonstrate",
        "doesn/didn/isn/aren/wasn/weren t",
    ),
    _Role.DENIES_PREVIOUS: (
        f"not {_SEEN}",
        f"not clearly/definitely/well {_SEEN}",
        f"no longer {_SEEN}",
        f"cannot be {_SEEN}",
        f"{_IS} absent/excluded/unlikely",
        f"{_IS}/been ruled out",
        "been excluded",
        "has/have resolved/cleared/disappeared",
        "has/have completely/now/since resolved/cleared/disappeared",
    ),
    _Role.DENIES_EITHER: ("absent/resolved/none", "ruled out"),
    _Role.PSEUDO: (
        f"no/without {_CHANGE}",
        f"no/without significant/interval/appreciable/definite/further {_CHANGE}",
        f"no/without significant interval {_CHANGE}",
        "not only/necessarily/changed/increased/decreased/resolved/excluded/exclude/certain",
        "not significantly changed",
        "not entirely/completely/fully/yet/been/be excluded/exclude/resolved",
        "not/cannot ruled/rule out",
        "not/cannot be/been ruled out",
        "not been excluded",
        "partial/incomplete resolution of",
        "partially/partly/nearly/incompletely resolved",
        "with and/or without",
        "without and with",
        "without contrast/difficulty/gadolinium",
        "without iv/intravenous/oral contrast",
        "not otherwise specified",
        f"{_IS} unlikely to",
    ),
    _Role.TURN: (
        "but/however/although/though/yet/except/whereas/while/which/who/because/despite/;",
        "apart/aside from",
        "other than",
        "due/secondary to",
        "cause/source/etiology/aetiology/explanation of/for",
        "to explain",
        "presents/presented/presenting/complains/complaining/positive",
        "there is/are/was/were",
        ", with/now/only/stable/unchanged/persistent",
    ),
    _Role.NEW_SUBJECT: ("with", ",", "and the"),
}
_PHRASES = {
    phrase: role
    for role, patterns in _PATTERNS.items()
    for pattern in patterns
    for phrase in product(*(choices.split("/") for choices in pattern.split()))
}
_FIRST_WORDS = frozenset(phrase[0] for phrase in _PHRASES)
_LONGEST = max(map(len, _PHRASES))
_TRIGGERS = (_Role.DENIES_NEXT, _Role.DENIES_PREVIOUS, _Role.DENIES_EITHER)


def polarities(tokens: Sequence[str]) -> list[Polarity]:
    """The polarity of each token of one sentence: its words in lower case, and its `,;:`."""
    found = [Polarity.AFFIRMED] * len(tokens)
    matches = list(_matches(tokens))
    for at, match in enumerate(matches):
        if match.role not in _TRIGGERS:
            continue
        if _looks_back(tokens, match):
            start = matches[at - 1].stop if at else 0
            denied = range(max(start, match.start - SCOPE), match.start)
        else:
            later = (matches[n] for n in range(at + 1, len(matches)))
            ends = (one.start for one in later if one.role is not _Role.NEW_SUBJECT)
            denied = _following(tokens, match.stop, next(ends, len(tokens)))
        for place in denied:
            found[place] = Polarity.DENIED
        found[match.start : match.stop] = [Polarity.TRIGGER] * (match.stop - match.start)
    return found


def _matches(tokens: Sequence[str]) -> Iterator[_Match]:
    """The known phrases from left to right, each as long as it can be."""
    stop = 0
    for start, token in enumerate(tokens):
        if start < stop or token not in _FIRST_WORDS:
            continue
        for length in range(min(_LONGEST, len(tokens) - start), 0, -1):
            if role := _PHRASES.get(tuple(tokens[start : start + length])):
                stop = start + length
                yield _Match(role, start, stop)
                break


def _looks_back(tokens: Sequence[str], trigger: _Match) -> bool:
    ends_clause = trigger.stop == len(tokens) or tokens[trigger.stop] in (",", ";")
    answers_heading = trigger.start > 0 and tokens[trigger.start - 1] == ":"  # "Effusion: no."
    if trigger.role is _Role.DENIES_PREVIOUS:
        return True
    return ends_clause and (answers_heading or trigger.role is _Role.DENIES_EITHER)


def _following(tokens: Sequence[str], start: int, limit: int) -> range:
    """What a trigger that stops at `start` denies: a few words, or a whole list of findings."""
    words = 0
    for place in range(start, limit):
        words = 0 if tokens[place] in JOINERS else words + 1
        if words > SCOPE:
            return range(start, place)
    return range(start, limit)
