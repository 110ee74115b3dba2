"""A small sentence encoder, by which a search finds synonyms and other wordings."""

import os
from functools import cache, lru_cache

import numpy as np

from likecase.arrays import FloatArray, unit
from likecase.errors import LikecaseError
from likecase.features.network.checkpoint import Checkpoint
from likecase.features.network.hub import CONFIG, TOKENIZER, WEIGHTS, fetch_files
from likecase.features.text.tokenizer import load_tokenizer
from likecase.progress import notify

DEFAULT = "sentence-transformers/all-MiniLM-L6-v2"
VARIABLE = "LIKECASE_SENTENCE_ENCODER"
"""It names another encoder on the Hub, or a folder, or is `none`."""

MOST_TOKENS = 256


class SentenceEncoder:
    """A BERT model whose tokens are averaged. It can be called from any thread."""

    def __init__(self, weights: str) -> None:
        from likecase.features.network.runtime import Compiled, has_exact_int8
        from likecase.features.network.text_models import bert

        checkpoint = Checkpoint(fetch_files(weights, CONFIG, TOKENIZER, WEIGHTS), tower=None)
        if checkpoint.config.get("model_type") != "bert":
            raise LikecaseError(f"{weights} is not a BERT model.")
        self.key = checkpoint.digest
        """It differs for different weights."""
        self.size = int(checkpoint.config["hidden_size"])
        self._tokenizer = load_tokenizer(checkpoint.folder / TOKENIZER)
        self._tokenizer.no_padding()
        longest = min(MOST_TOKENS, checkpoint.config["max_position_embeddings"])
        self._tokenizer.enable_truncation(longest)
        self._model = Compiled(f"bert {self.key}", lambda: bert(checkpoint, has_exact_int8()))
        self._remembered = lru_cache(1024)(self._encode)

    def __call__(self, text: str) -> FloatArray:
        """A unit vector."""
        return self._remembered(text)

    def _encode(self, text: str) -> FloatArray:
        ids = np.array(
            [self._tokenizer.encode(text.encode(errors="replace").decode()).ids], np.int32
        )
        [mean] = self._model(ids, np.arange(ids.size, dtype=np.int32)[None])
        return unit(mean)


def sentence_encoder() -> SentenceEncoder | None:
    """The encoder in use. None if it is turned off, or cannot be had, which is said once."""
    return _loaded(os.environ.get(VARIABLE) or DEFAULT)


@cache
def _loaded(weights: str) -> SentenceEncoder | None:
    if weights == "none":
        return None
    try:
        return SentenceEncoder(weights)
    except LikecaseError as error:
        notify(
            f"Text is searched by its keywords alone, without synonyms. {error}\n"
            f"{VARIABLE} can name a folder with the sentence encoder's files, or be `none`."
        )
        return None
