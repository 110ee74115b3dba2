"""SigLIP's text tower, which puts words in the same space as its embeddings of pictures."""

from functools import cache, lru_cache

from likecase.arrays import FloatArray, unit
from likecase.features.network.checkpoint import TEXT, find
from likecase.features.network.hub import TOKENIZER, fetch_files
from likecase.features.text.tokenizer import load_tokenizer

TOKEN_TABLE = "embeddings.token_embedding.weight"


class TextTower:
    def __init__(self, weights: str) -> None:
        from likecase.features.network.runtime import Compiled
        from likecase.features.network.text_models import siglip_text

        self._checkpoint = checkpoint = find(weights, TEXT)
        self._tokenizer = load_tokenizer(fetch_files(weights, TOKENIZER) / TOKENIZER)
        # It was trained on texts of one length, and reads the embedding from the last place.
        length = checkpoint.tower_config.get("max_position_embeddings", 64)
        self._tokenizer.enable_truncation(length)
        padding = self._tokenizer.padding or {
            "pad_id": checkpoint.tower_config.get("pad_token_id", 1)
        }
        self._tokenizer.enable_padding(length=length, pad_id=padding["pad_id"])
        self._model = Compiled(f"siglip text {checkpoint.digest}", lambda: siglip_text(checkpoint))
        self._remembered = lru_cache(256)(self._encode)

    def __call__(self, text: str) -> FloatArray:
        """A unit vector."""
        return self._remembered(text)

    def _encode(self, text: str) -> FloatArray:
        # It has seen lower case alone, and makes little sense of capitals.
        ids = self._tokenizer.encode(text.lower()).ids
        with self._checkpoint.tensors() as tensors:
            tokens = tensors.rows(TOKEN_TABLE, ids)
        return unit(self._model(tokens[None])[0].ravel())


@cache
def text_tower(weights: str) -> TextTower:
    """It is fetched and loaded on the first call."""
    return TextTower(weights)
