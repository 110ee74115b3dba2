"""A network's files: found in a folder or on the Hugging Face Hub, and known by their digest."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError

from likecase.errors import LikecaseError
from likecase.features.network.disk_cache import cache_folder, written
from likecase.features.network.hub import (
    CONFIG,
    OPEN_CLIP_CONFIG,
    OPEN_CLIP_WEIGHTS,
    PREPROCESSOR,
    WEIGHTS,
    fetch,
)
from likecase.features.network.preprocessing import Preprocessing
from likecase.features.network.tensors import Tensors

VISION, TEXT = "vision_model", "text_model"

SIGLIP_DEFAULTS = {
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "patch_size": 16,
    "layer_norm_eps": 1e-6,
    "hidden_act": "gelu_pytorch_tanh",
}
"""Its configuration files leave out what has these values."""

TIMM_HEADS = {"tiny": 3, "small": 6, "base": 12, "large": 16}


class TimmShape(NamedTuple):
    heads: int
    patch_size: int


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    tower: str | None = VISION
    """The part of an image-text model that is used.

    With None the files are read as the first release read them: whole, and resampling bicubically.
    """

    @cached_property
    def config(self) -> dict[str, Any]:
        return self._json(self.files[0].name)

    @cached_property
    def files(self) -> tuple[Path, Path]:
        """The configuration and the weights."""
        if (self.folder / OPEN_CLIP_CONFIG).is_file() and not (self.folder / WEIGHTS).is_file():
            safe, pickled = (self.folder / name for name in OPEN_CLIP_WEIGHTS)
            return self.folder / OPEN_CLIP_CONFIG, safe if safe.is_file() else pickled
        return self.folder / CONFIG, self.folder / WEIGHTS

    @cached_property
    def architecture(self) -> str | None:
        """`dinov2`, `siglip` or `open_clip`, which run on OpenVINO. Others have None."""
        kind = self.config.get("model_type")
        if kind in ("dinov2", "dinov2_with_registers"):
            return "dinov2"
        if self.tower and kind in ("siglip", "siglip_vision_model"):
            return "siglip"
        return "open_clip" if "model_cfg" in self.config else None

    @property
    def tower_config(self) -> dict[str, Any]:
        """The configuration of the chosen tower of SigLIP."""
        section = "text_config" if self.tower == TEXT else "vision_config"
        return SIGLIP_DEFAULTS | dict(self.config.get(section, self.config))

    @cached_property
    def timm_shape(self) -> TimmShape:
        """What OpenCLIP's configuration states only through the name of a timm model."""
        vision = self.config["model_cfg"].get("vision_cfg", {})
        named = re.fullmatch(r"vit_([a-z]+)_patch(\d+)_\d+", str(vision.get("timm_model_name")))
        is_plain = vision.get("timm_pool") in ("", "token") and vision.get("timm_proj") == "linear"
        if not (named and named[1] in TIMM_HEADS and is_plain):
            raise LikecaseError(
                f"{self.folder} is an OpenCLIP model of a kind that likecase cannot run. It runs "
                "timm's plain ViT with a linear projection, as in BiomedCLIP. For other models, "
                "name a checkpoint in the format of transformers."
            )
        return TimmShape(TIMM_HEADS[named[1]], int(named[2]))

    @cached_property
    def patch_size(self) -> int:
        """Of a model whose `architecture` is known."""
        if self.architecture == "open_clip":
            return self.timm_shape.patch_size
        if self.architecture == "siglip":
            return int(self.tower_config["patch_size"])
        return int(self.config.get("patch_size", 14))

    @cached_property
    def preprocessing(self) -> Preprocessing:
        own = self._json(PREPROCESSOR) if (self.folder / PREPROCESSOR).exists() else {}
        if self.tower is None:
            own.pop("resample", None)
        return Preprocessing.of(self.config, own)

    @contextmanager
    def tensors(self) -> Iterator[Tensors]:
        """Its tensors, named from the tower or backbone down. A fault in them is explained."""
        prefixes = {"siglip": self.tower, "open_clip": "visual"}
        prefix = prefixes.get(self.architecture or "") or self.config.get("model_type")
        try:
            yield Tensors(self.files[1], f"{prefix}.")
        except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise LikecaseError(
                f"{self.files[1]} is damaged or in an unusual form ({cause}). "
                "Fetch it again, or try --set runtime=torch."
            ) from None

    @cached_property
    def digest(self) -> str:
        """Of the weights in use and of how their input is scaled.

        It is noted on disk under the file's size and times, so that a search need not read it all.
        """
        file = self.files[1].resolve()
        status, scaling = file.stat(), self.preprocessing.scaling
        state = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, self.tower, scaling)
        name = hashlib.sha256(repr((file, state)).encode()).hexdigest()[:24]
        note = cache_folder() / "digests" / name
        with suppress(OSError, ValueError):
            if re.fullmatch("[0-9a-f]{16}", noted := note.read_text()):
                return noted
        digest = self._hash_of_weights()
        digest.update(scaling.encode())
        with suppress(OSError), written(note) as stream:
            stream.write(digest.hexdigest()[:16].encode())
        return digest.hexdigest()[:16]

    def _hash_of_weights(self) -> hashlib._Hash:
        if self.architecture != "siglip":
            with self.files[1].open("rb") as file:
                return hashlib.file_digest(file, "sha256")
        # A tower is the same whether its file holds the other tower or not.
        digest = hashlib.sha256()
        with self.tensors() as tensors:
            for tensor in tensors.values():
                digest.update(tensor.data)
        return digest

    def _json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except (ValueError, TypeError):
            raise LikecaseError(f"{self.folder / name} is damaged. Fetch it again.") from None


def find(weights: str, tower: str | None = VISION) -> Checkpoint:
    """`weights` is a folder, or a name on the Hub with or without `@revision`."""
    folder = Path(weights) if os.path.isabs(weights) else fetch(weights, tower)
    files = Checkpoint(folder).files
    if missing := [file.name for file in files if not file.is_file()]:
        raise LikecaseError(
            f"The weights at {folder} lack {' and '.join(missing)}. "
            "Name a checkpoint's folder with --set weights=FOLDER."
        )
    return _opened(folder, tower, files[1].stat().st_mtime_ns)


@cache
def _opened(folder: Path, tower: str | None, modified: int) -> Checkpoint:
    """One object for each state of the files, so that what it has read is read once."""
    return Checkpoint(folder, tower)
