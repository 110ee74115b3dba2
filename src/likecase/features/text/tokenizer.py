"""Read a network's tokenizer."""

from pathlib import Path
from typing import Any

from likecase.errors import LikecaseError


def load_tokenizer(file: Path) -> Any:
    """A `tokenizers.Tokenizer`, for which a typed "[SEP]" or "<eos>" is ordinary text."""
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_file(str(file))
    except Exception:  # It raises nothing more specific.
        raise LikecaseError(f"{file} is damaged. Fetch it again.") from None
    tokenizer.encode_special_tokens = True
    return tokenizer
