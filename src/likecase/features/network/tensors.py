"""A weights file as a mapping from names to arrays, each read when it is asked for."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from likecase.arrays import FloatArray
from likecase.errors import LikecaseError

TORCH_EXTRA = 'In a clone of likecase, run: pip install ".[torch]"'


class Tensors(Mapping[str, FloatArray]):
    def __init__(self, file: Path, prefix: str = "") -> None:
        """If some names start with `prefix`, only those are given, and without it."""
        stored: Any
        if file.suffix == ".safetensors":
            stored = safe_open(file, "np")
            self._read = stored.get_tensor
        else:
            stored = _pytorch_tensors(file)
            self._read = lambda name: stored[name].float().numpy()
        self._stored, names = stored, list(stored.keys())
        chosen = [name for name in names if name.startswith(prefix)] or names
        self._names = {name.removeprefix(prefix): name for name in sorted(chosen)}

    def __getitem__(self, name: str) -> FloatArray:
        return np.asarray(self._read(self._names[name]), np.float32)

    def rows(self, name: str, places: Sequence[int]) -> FloatArray:
        """Some rows of a table in a safetensors file, of which no more is read."""
        table = self._stored.get_slice(self._names[name])
        return np.concatenate([table[place : place + 1] for place in places], dtype=np.float32)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _pytorch_tensors(file: Path) -> Any:
    """Only tensors are loaded: no code in the file is run."""
    try:
        import torch
    except ImportError:
        raise LikecaseError(f"Reading {file} needs PyTorch. {TORCH_EXTRA}") from None
    try:
        return torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # Its readers of archives and of pickles raise many kinds.
        raise LikecaseError(
            f"{file} is damaged, or holds more than tensors ({type(error).__name__}). "
            "Fetch it again."
        ) from None
