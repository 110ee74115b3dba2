"""Find the sentence of a case that shows why it matched a query's keywords."""

from collections.abc import Mapping, Sequence

from likecase.features.text.keywords import KeywordQuery, Phrase, key_of
from likecase.features.text.terms import sentences, terms
from likecase.results.matches import Excerpt


def best_sentence(cells: Mapping[str, str], query: KeywordQuery) -> Excerpt | None:
    """The sentence with the most of the query's phrases, and then of its words; the first such."""
    best, most, wanted = None, (0, 0), set(query.keys)
    for column, cell in cells.items():
        for sentence in sentences(cell):
            own = terms(sentence)
            keys = list(map(key_of, own))
            count = sum(_holds(keys, phrase) for phrase in query.phrases), len(wanted & set(keys))
            if count > most:
                matching = (term for term, key in zip(own, keys, strict=True) if key in wanted)
                marks = [[term.start, term.stop] for term in matching]
                best, most = Excerpt(column, sentence, marks), count
    return best


def keyword_places(cell: str, text: str) -> list[tuple[int, int]]:
    """Where each of a query's keywords starts and stops in a whole cell, in characters."""
    wanted = set(KeywordQuery.parse(text).keys)
    places, read_to = [], 0
    for sentence in sentences(cell):
        for term in terms(sentence):
            # A sentence's spacing is not the cell's, but its words come in the same order.
            word = sentence[term.start : term.stop]
            if (start := cell.find(word, read_to)) >= 0:
                read_to = start + len(word)
                if key_of(term) in wanted:
                    places.append((start, read_to))
    return places


def _holds(keys: Sequence[int], phrase: Phrase) -> bool:
    wanted = [word.key for word in phrase]
    return any(keys[start : start + len(wanted)] == wanted for start in range(len(keys)))
