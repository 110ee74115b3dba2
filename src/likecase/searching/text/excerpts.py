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


def _holds(keys: Sequence[int], phrase: Phrase) -> bool:
    wanted = [word.key for word in phrase]
    return any(keys[start : start + len(wanted)] == wanted for start in range(len(keys)))
