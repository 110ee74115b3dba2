"""Cut a case's cells into the passages that the sentence encoder reads."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from likecase import limits
from likecase.features.text.keywords import unquoted
from likecase.features.text.terms import LONGEST_SENTENCE, affirmed, sentences

_PLAIN_WORD = re.compile(r"(?<![\w/\\.])[^\W\d_]{3,}(?![\w/\\])|[^\W\d_]{3,}_[^\W\d_]{2}")


class Passage(NamedTuple):
    column: str
    text: str
    """Whole sentences, as they were written."""
    meaning: str
    """The same without what they deny: an encoder sees little difference in a "no"."""


def passages(cells: Mapping[str, str]) -> list[Passage]:
    """Each cell's sentences in runs of about a paragraph. Codes and file names are left out."""
    found: dict[str, Passage] = {}
    for column, cell in cells.items():
        for run in _runs(cell):
            meaning = " ".join(filter(None, map(affirmed, run)))
            if _PLAIN_WORD.search(meaning):
                found.setdefault(meaning, Passage(column, " ".join(run), meaning))
            if len(found) == limits.PASSAGES:
                return list(found.values())
    return list(found.values())


def meaning_of(text: str) -> str:
    """A query as an encoder is given it: without its quotes, and without what it denies."""
    return " ".join(filter(None, map(affirmed, sentences(unquoted(text)))))


def _runs(cell: str) -> Iterator[list[str]]:
    run: list[str] = []
    length = 0
    for sentence in sentences(cell):
        if run and length + len(sentence) > LONGEST_SENTENCE:
            yield run
            run, length = [], 0
        run.append(sentence)
        length += len(sentence)
    if run:
        yield run
