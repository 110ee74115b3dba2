"""Cut a text into sentences, and a sentence into stemmed terms, each affirmed or denied."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import Stemmer

from likecase.features.text.negation import Polarity, polarities

VERSION = f"terms 1, stemmer {Stemmer.version()}"
"""It names what is stored of the text, which is derived again when it differs. Raise its number
with any change to how text is cut, stemmed or denied."""

_STOP_WORDS = """a an and are as at be been by for from had has have in into is it its of on or s
that the their there these this to was were which with"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
"""They count only within a quoted phrase."""

LONGEST_SENTENCE = 600
"""In characters. Text without punctuation is cut at a space, to be shown and encoded in pieces."""

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
# A word, with any combining accents; a decimal number; or the punctuation that negation heeds.
_TOKEN = re.compile(
    rf"[{_IDEOGRAPHS}]|\d+\.\d+|(?:[^\W_{_IDEOGRAPHS}][\u0300-\u036f]*)+|[,;:]",
)
_SENTENCE_END = re.compile(
    r"""(?<!\b[a-z]\.[a-z])(?<!\bvs)(?<!\bDr)[.!?]["')]?(?:\s+|$)    # not "e.g." or "vs."
    | (?<=[a-z]{2})\.(?=[A-Z])                                      # a missing space
    | [。•]
    | \n\s*\n | \n(?=[ \t]*[^a-z\s])                                # not a line that was wrapped
    """,
    re.VERBOSE,
)
_BRITISH = (
    (re.compile(r"ae(?=[a-z]{2})|oe(?=[a-z]{2})"), "e"),  # haemorrhage, oedema, diarrhoea
    (re.compile(r"(?<=[a-z]{3})our"), "or"),  # tumour
    (re.compile(r"(?<=[a-z]{3})is(?=e[ds]?$|ation|ing$)"), "iz"),  # localised
    (re.compile(r"(?<=[tb])re(?=s?$)"), "er"),  # centre, calibre
)
_CLASSICAL_ENDINGS = (
    (re.compile(r"(?<=[a-z]{3}[aoy]s)es$"), "is"),  # metastases, stenoses
    (re.compile(r"(?<=[a-z]{4})(?<!o)(?:us|i|ae|um)$"), ""),  # embolus, emboli, diverticulum
    (re.compile(r"(?<=[a-z]{4}[lrn])as?$"), ""),  # vertebra, diverticula
)
_local = threading.local()


class Term(NamedTuple):
    """One word of a sentence."""

    stem: str
    polarity: Polarity
    is_stop_word: bool
    start: int
    stop: int


def sentences(text: str) -> Iterator[str]:
    """The sentences of a text, each on one line."""
    start = 0
    for stop in [*(end.end() for end in _SENTENCE_END.finditer(text)), len(text)]:
        yield from _pieces(" ".join(text[start:stop].split()))
        start = stop


@lru_cache(4096)  # The images of a study repeat its report.
def terms(sentence: str) -> tuple[Term, ...]:
    """The words of one sentence, in order."""
    found = list(_TOKEN.finditer(sentence))
    tokens = [token[0].lower() for token in found]
    return tuple(
        Term(stem(token), polarity, token in STOP_WORDS, *place.span())
        for token, polarity, place in zip(tokens, polarities(tokens), found, strict=True)
        if token not in ",;:"
    )


@lru_cache(2**16)
def stem(word: str) -> str:
    """The Snowball stem of a word, without accents, in American spelling and in the singular."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    word = "".join(letter for letter in letters if not unicodedata.combining(letter))
    for pattern, replacement in (*_BRITISH, *_CLASSICAL_ENDINGS):
        word = pattern.sub(replacement, word)
    if not hasattr(_local, "stemmer"):  # A stemmer must not be shared between threads.
        _local.stemmer = Stemmer.Stemmer("english", 0)
    return str(_local.stemmer.stemWord(word))


def affirmed(sentence: str) -> str:
    """A sentence without what it denies. Empty if that leaves no word of substance."""
    kept, start, has_substance = [], 0, False
    for term in terms(sentence):
        if term.polarity is Polarity.AFFIRMED:
            has_substance = has_substance or not term.is_stop_word
        else:
            kept.append(sentence[start : term.start].strip(" ,"))
            start = term.stop
    return " ".join(filter(None, [*kept, sentence[start:].strip()])) if has_substance else ""


def _pieces(sentence: str) -> Iterator[str]:
    start = 0
    while len(sentence) - start > LONGEST_SENTENCE:
        space = sentence.rfind(" ", start + 1, start + LONGEST_SENTENCE)
        stop = space if space > 0 else start + LONGEST_SENTENCE
        yield sentence[start:stop].strip()
        start = stop
    if rest := sentence[start:].strip():
        yield rest
