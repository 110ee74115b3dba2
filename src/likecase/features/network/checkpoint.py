"""A network's files: found in a folder or on the Hugging Face Hub, and known by their digest."""

from __future__ import annotations

import hashlib
import json
import os
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from likecase.arrays import FloatArray
from likecase.errors import LikecaseError
from likecase.progress import notify

CONFIG, WEIGHTS, PREPROCESSOR = "config.json", "model.safetensors", "preprocessor_config.json"
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Checkpoint:
    folder: Path

    @cached_property
    def config(self) -> dict[str, Any]:
        return self._json(CONFIG)

    @property
    def is_dinov2(self) -> bool:
        return self.config.get("model_type") in ("dinov2", "dinov2_with_registers")

    @cached_property
    def digest(self) -> str:
        """Of the weights and of how their input is prepared."""
        with (self.folder / WEIGHTS).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(repr([values.tolist() for values in self._normalisation]).encode())
        return digest.hexdigest()[:16]

    def side(self, grid: int) -> int:
        """The input's side: DINOv2 takes any `grid` of patches, other networks their own size."""
        if self.is_dinov2:
            return grid * int(self.config["patch_size"])
        vision = self.config.get("vision_config", self.config)
        return int(
            np.ravel(vision.get("image_size") or self._preparation.get("input_size") or 224)[-1]
        )

    def prepared(self, view: Image.Image) -> FloatArray:
        """Channels × rows × columns, as the network was trained to see them."""
        mean, deviation = self._normalisation
        channels = np.atleast_3d(np.asarray(view, np.float32)).transpose(2, 0, 1)
        return (channels - mean) / deviation

    @cached_property
    def _preparation(self) -> dict[str, Any]:
        own = self._json(PREPROCESSOR) if (self.folder / PREPROCESSOR).exists() else {}
        return {**self.config.get("pretrained_cfg", {}), **own}

    @cached_property
    def _normalisation(self) -> list[FloatArray]:
        found = (
            self._preparation.get(f"image_{name}") or self._preparation.get(name) or usual
            for name, usual in zip(("mean", "std"), IMAGENET, strict=True)
        )
        return [
            255 * np.resize(np.array(values, np.float32), 3).reshape(3, 1, 1) for values in found
        ]

    def _json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except (ValueError, TypeError):
            raise LikecaseError(f"{self.folder / name} is damaged. Fetch it again.") from None


def find(weights: str) -> Checkpoint:
    """`weights` is a folder, or a name on the Hub with or without `@revision`."""
    folder = Path(weights) if os.path.isabs(weights) else _fetched(weights)
    if missing := [name for name in (CONFIG, WEIGHTS) if not (folder / name).is_file()]:
        raise LikecaseError(
            f"The weights at {folder} lack {' and '.join(missing)}. "
            "Name a checkpoint's folder with --set weights=FOLDER."
        )
    return _opened(folder, (folder / WEIGHTS).stat().st_mtime_ns)


@cache
def _opened(folder: Path, modified: int) -> Checkpoint:
    return Checkpoint(folder)


@cache
def _fetched(weights: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    with warnings.catch_warnings(action="ignore"):  # In a notebook, its bars ask for widgets.
        import huggingface_hub as hub
        import huggingface_hub.file_download

    name, _, given = weights.partition("@")
    revision = given or None
    try:
        # The cache comes first: the Hub is not told of each use, nor asked for a newer version.
        held, config, preprocessor = (
            hub.try_to_load_from_cache(name, file, revision=revision)
            for file in (WEIGHTS, CONFIG, PREPROCESSOR)
        )
        if isinstance(held, str) and config:
            folder = Path(held).parent
            # A timm model has no preprocessor's file, and the cache may not have noted that.
            if preprocessor or "pretrained_cfg" in Checkpoint(folder).config:
                return folder
        notify(f"Downloading the weights {weights}, once.")
        hub.hf_hub_download(name, CONFIG, revision=revision)
        with suppress(hub.errors.EntryNotFoundError):
            hub.hf_hub_download(name, PREPROCESSOR, revision=revision)
        return Path(hub.hf_hub_download(name, WEIGHTS, revision=revision)).parent
    except Exception as error:  # Its HTTP client's errors share no base with its own.
        raise LikecaseError(
            f"The weights {weights} are neither a folder nor cached, and could not be downloaded "
            f"({type(error).__name__}). The ways out:\n"
            "  check the name, and connect to huggingface.co once;\n"
            f"  copy {CONFIG}, {PREPROCESSOR} and {WEIGHTS} from there into a folder, "
            "and add --set weights=FOLDER;\n"
            "  or use a method that needs no weights, such as --method pd-lst."
        ) from None
