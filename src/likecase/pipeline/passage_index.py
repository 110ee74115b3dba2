"""The sentence encoder's vectors of the cases' passages.

A case keeps a vector for each passage, under a hash of the passage and the encoder, so only new
text is ever encoded. A block keeps the mean vector of each of its cases, for a quick first pass.
"""

import hashlib
from collections.abc import Iterable

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray, unit
from likecase.cases.text import CaseText
from likecase.features.text.passages import Passage, passages
from likecase.features.text.sentence_encoder import SentenceEncoder
from likecase.features.text.terms import VERSION
from likecase.parallel import threaded
from likecase.pipeline.keyword_index import KeywordIndex
from likecase.progress import progress
from likecase.store.blocks import SIZE
from likecase.store.store import Store
from likecase.store.text import PASSAGES

SCALE = 400
"""Unit vectors are stored as int8 in steps of 1 / SCALE. Few of their values pass 127 steps."""
ROWS_AT_ONCE = 256
"""So many vectors, as floats, stay in the processor's cache."""


class PassageIndex:
    """To be used within a transaction, and only while the collection is unchanged."""

    def __init__(self, store: Store, words: KeywordIndex, encoder: SentenceEncoder) -> None:
        self._text, self._words, self.encoder = store.text, words, encoder
        self._field = f"{VERSION}, {encoder.key}"
        self._row = np.dtype([("hash", "<u8"), ("vector", "i1", encoder.size)])
        self._means: dict[int, Array] = {}
        self._unsaved: dict[int, bytes] = {}

    def missing(self) -> list[int]:
        """The blocks that have text, but whose vectors are not up to date."""
        has_text = self._words.wording.reshape(-1, SIZE).any(1)
        return [block for block in np.flatnonzero(has_text).tolist() if not self.load(block)]

    def load(self, block: int) -> bool:
        """Take a block's stored vectors into memory. False if it has none."""
        if block not in self._means and self._words.columns is None:
            stored = self._text.field(PASSAGES, block, self._field)
            if stored is not None:
                self._means[block] = stored
        return block in self._means

    def derive(self, block: int) -> None:
        """Encode a block's new passages, and store its vectors if that can be done."""
        texts = self._words.texts(block)
        stored = self._text.passages(list(texts))
        packed = self._encoded(texts, stored.values())
        means = np.zeros((SIZE, self.encoder.size), np.int8)
        for number, data in packed.items():
            means[number % SIZE] = _rounded(unit(self._vectors(data).sum(0)))
        self._means[block] = means
        changed = {n: data for n, data in packed.items() if data != stored.get(n, b"")}
        if self._words.columns is None and self._text.save_passages(changed):
            self._text.save_block(PASSAGES, block, {self._field: means})
        else:
            self._unsaved |= changed

    def similarity_of_means(self, query: FloatArray) -> FloatArray:
        """The cosine with each case's mean vector, by number; 0 outside the loaded blocks."""
        found = np.zeros((len(self._words.wording) // SIZE, SIZE), np.float32)
        scaled = (query / SCALE).astype(np.float32)
        widened = np.empty((ROWS_AT_ONCE, len(query)), np.float32)
        for block, means in self._means.items():
            for start in range(0, SIZE, ROWS_AT_ONCE):
                widened[:] = means[start : start + ROWS_AT_ONCE]
                found[block, start : start + ROWS_AT_ONCE] = widened @ scaled
        return found.ravel()

    def similarities(self, query: FloatArray, numbers: IntArray) -> list[FloatArray]:
        """For each case, the cosine with each of its `passages`, in their order."""
        wanted = numbers.tolist()
        held = self._text.passages([n for n in wanted if n // SIZE in self._means])
        return [self._vectors(self._unsaved.get(n, held.get(n, b""))) @ query for n in wanted]

    def _encoded(self, texts: dict[int, CaseText], earlier: Iterable[bytes]) -> dict[int, bytes]:
        """Each case's rows, with the vectors of unchanged passages taken from `earlier`."""
        whole = (data for data in earlier if len(data) % self._row.itemsize == 0)
        rows = np.frombuffer(b"".join(whole), self._row)
        known = dict(zip(rows["hash"].tolist(), rows["vector"], strict=True))
        hashed = {
            number: {self._hash(one): one.meaning for one in passages(text.own)}
            for number, text in texts.items()
        }
        new = {
            h: meaning for own in hashed.values() for h, meaning in own.items() if h not in known
        }
        with progress("Encoding text", len(new)) as advance:
            for hash, vector in zip(new, threaded(self.encoder, new.values()), strict=True):
                known[hash] = _rounded(vector)
                advance(1)
        return {
            number: np.array([(hash, known[hash]) for hash in own], self._row).tobytes()
            for number, own in hashed.items()
        }

    def _hash(self, passage: Passage) -> int:
        text = f"{self.encoder.key} {passage.meaning}".encode(errors="replace")
        return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little")

    def _vectors(self, data: bytes) -> FloatArray:
        return np.asarray(np.frombuffer(data, self._row)["vector"] / np.float32(SCALE))


def _rounded(vector: FloatArray) -> Array:
    return np.rint(vector * SCALE).clip(-127, 127).astype(np.int8)
