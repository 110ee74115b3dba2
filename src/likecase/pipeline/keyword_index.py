"""An inverted index of the cases' words, kept in blocks of 1,024 cases.

A block's postings are spread over shards by the word's hash, so a search reads only the shards of
its own words. A change to a case costs its block alone, which is derived again when it is needed.
"""

from collections.abc import Collection
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from likecase.arrays import Array, BoolArray, IntArray
from likecase.cases.text import CaseText
from likecase.features.text.keywords import keywords
from likecase.features.text.terms import VERSION
from likecase.ranking.bm25 import POSITION_BITS
from likecase.store.blocks import SIZE
from likecase.store.store import Store
from likecase.store.text import WORDS

SHARD_POSTINGS = 1024
PADDING = 128
"""Shards are filled up to a multiple of this, so that a wiped slot soon finds data of its size."""

_WORDS, _COUNTING, _WORDING, _EXISTS = range(4)
_NO_KEY = 2**32 - 1


class KeywordIndex:
    """To be used within a transaction, and only while the collection is unchanged.

    With `columns` it holds the text of those alone, and in memory.
    """

    def __init__(self, store: Store, columns: Collection[str] | None = None) -> None:
        self._store, self.columns = store, columns
        self._unsaved: dict[int, dict[str, Array]] = {}
        self._of_stem = lru_cache(256)(self._postings_of_stem)

    @cached_property
    def lengths(self) -> IntArray:
        """How many words that count each case has, by number."""
        return np.concatenate([summary[_COUNTING] for summary in self._summaries]).astype(np.int64)

    @cached_property
    def wording(self) -> IntArray:
        """Each case's `Wording`, by number."""
        return np.concatenate([summary[_WORDING] for summary in self._summaries])

    @cached_property
    def exists(self) -> BoolArray:
        """A mask of the cases that there are. It is quicker to read than their table."""
        return np.concatenate([summary[_EXISTS] for summary in self._summaries]).astype(bool)

    def postings(self, key: int) -> IntArray:
        """Where a keyword occurs, as `ranking.bm25` takes it."""
        return self._of_stem(key >> 1)[key & 1]

    def summary(self, block: int) -> Array:
        """A column a case: its number of words, of those that count, its `Wording`, and a 1."""
        return self._field(block, VERSION)

    def texts(self, block: int) -> dict[int, CaseText]:
        records = self._store.cases.numbered(self._store.text.cases_in(block))
        return {record.number: CaseText.of(record, self.columns) for record in records}

    @cached_property
    def _summaries(self) -> list[Array]:
        return [self.summary(block) for block in self._store.text.blocks()]

    @cached_property
    def _shard_counts(self) -> list[int]:
        return [_shard_count(summary) for summary in self._summaries]

    def _postings_of_stem(self, stem: int) -> tuple[IntArray, IntArray]:
        """Where it is affirmed, and where it is denied. Both lie in the same shards."""
        spread, short = _split(stem << 1)
        fields = {n: str(spread % count) for n, count in enumerate(self._shard_counts) if count}
        stored = self._store.text.fields(WORDS, fields) if self.columns is None else {}
        shards = [stored[n] if n in stored else self._field(n, fields[n]) for n in fields]
        keys, places = np.concatenate([np.zeros((2, 0), np.uint32), *shards], axis=1)
        found = np.flatnonzero(keys >> 1 == short >> 1)
        ends = np.cumsum([shard.shape[1] for shard in shards])
        blocks = np.array(list(fields), np.int64)[np.searchsorted(ends, found, "right")]
        postings, is_denied = places[found] + (blocks * SIZE << POSITION_BITS), keys[found] != short
        return postings[~is_denied], postings[is_denied]

    def _field(self, block: int, field: str) -> Array:
        if block in self._unsaved:
            return self._unsaved[block][field]
        text, is_whole = self._store.text, self.columns is None
        if is_whole and (stored := text.field(WORDS, block, field)) is not None:
            return np.asarray(stored)
        fields = _derived(self.texts(block))
        if not (is_whole and text.save_block(WORDS, block, fields)):
            self._unsaved[block] = fields
        return fields[field]


def _split(key: Any) -> tuple[Any, Any]:
    """The bits of a key, or of an array of keys, that choose its shard, and those that are kept."""
    return key >> 31, key & (2**31 - 1)


def _shard_count(summary: Array) -> int:
    return -(-int(summary[_WORDS].sum()) // SHARD_POSTINGS)


def _derived(texts: dict[int, CaseText]) -> dict[str, Array]:
    """A block's fields: its summary, and each shard as a row of hashes and a row of places."""
    summary = np.zeros((4, SIZE), np.uint32)
    keys: list[int] = []
    places: list[int] = []
    for number, text in texts.items():
        own, start = keywords(text.cells.values()), number % SIZE << POSITION_BITS
        counting = sum(word.counts for word in own)
        summary[:, number % SIZE] = len(own), counting, text.wording, True
        keys += [word.key for word in own]
        places += [start + word.position for word in own]
    fields: dict[str, Array] = {VERSION: summary}
    if not keys:
        return fields
    (spread, short), count = _split(np.array(keys)), _shard_count(summary)
    shards = spread % count
    postings = np.array([short, places], np.uint32)[:, np.argsort(shards, kind="stable")]
    ends = np.bincount(shards, minlength=count).cumsum()
    for shard, part in enumerate(np.split(postings, ends[:-1], axis=1)):
        filling = PADDING - part.shape[1] % PADDING
        fields[str(shard)] = np.pad(part, [(0, 0), (0, filling)], constant_values=_NO_KEY)
    return fields
