"""Fetch a checkpoint from the Hugging Face Hub. Of an image-text model, one tower is fetched."""

import json
import os
import shutil
import warnings
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from likecase.errors import LikecaseError
from likecase.features.network.disk_cache import cache_folder, written
from likecase.progress import notify, progress

CONFIG, WEIGHTS, PREPROCESSOR = "config.json", "model.safetensors", "preprocessor_config.json"
TOKENIZER = "tokenizer.json"
OPEN_CLIP_CONFIG = "open_clip_config.json"
OPEN_CLIP_WEIGHTS = "open_clip_model.safetensors", "open_clip_pytorch_model.bin"

HEADER_LENGTH_BYTES = 8
"""A safetensors file is the length of its header, the header as JSON, and the tensors' bytes."""

TIMEOUT = 60


@cache
def fetch(weights: str, tower: str | None) -> Path:
    """The folder of `name` or `name@revision`, which holds at least that tower, if it has towers.

    The cache comes first: the Hub is not told of each use, nor asked for a newer version.
    """
    try:
        repository = _Repository(weights)
        if folder := repository.cached(tower):
            return folder
        notify(f"Downloading the weights {weights}, once.")
        return repository.download(tower)
    except Exception as error:  # The errors of its HTTP clients share no base with its own.
        raise LikecaseError(
            f"The weights {weights} are neither a folder nor cached, and could not be downloaded "
            f"({type(error).__name__}). The ways out:\n"
            "  check the name, and connect to huggingface.co once (a gated model needs HF_TOKEN);\n"
            f"  copy {CONFIG}, {PREPROCESSOR} and {WEIGHTS} from there into a folder, "
            "and add --set weights=FOLDER;\n"
            "  or use --method fast (DINOv2 alone) or --method pd-lst (no weights)."
        ) from None


def fetch_files(weights: str, *files: str) -> Path:
    """The folder that holds these files of a model, which is a folder or a name as for `fetch`."""
    if (folder := Path(weights).expanduser()).is_dir():
        if missing := [file for file in files if not (folder / file).is_file()]:
            raise LikecaseError(f"{folder} lacks {' and '.join(missing)}.")
        return folder
    try:
        return _Repository(weights).folder_with(files)
    except Exception as error:  # The errors of its HTTP clients share no base with its own.
        raise LikecaseError(
            f"{', '.join(files)} of {weights} could not be downloaded ({type(error).__name__}). "
            "Connect to huggingface.co once."
        ) from None


class _Repository:
    def __init__(self, weights: str) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        name, _, revision = weights.partition("@")
        self._name, self._revision = name, revision or None

    @cached_property
    def _hub(self) -> Any:
        with warnings.catch_warnings(action="ignore"):  # In a notebook, its bars ask for widgets.
            import huggingface_hub
            import huggingface_hub.file_download

        return huggingface_hub

    def folder_with(self, files: tuple[str, ...]) -> Path:
        held = list(map(self._held, files))
        if held[0] and all(held):
            return held[0].parent
        notify(f"Downloading {', '.join(files)} of {self._name}, once.")
        return [self._downloaded(file) for file in files][-1].parent

    def cached(self, tower: str | None) -> Path | None:
        if self._held(OPEN_CLIP_CONFIG):
            return next((file.parent for file in map(self._held, OPEN_CLIP_WEIGHTS) if file), None)
        if not (config := self._held(CONFIG)):
            return None
        # A timm model has no preprocessor's file.
        is_described = self._held(PREPROCESSOR) or b"pretrained_cfg" in config.read_bytes()
        if is_described and self._held(WEIGHTS):
            return config.parent
        if tower and ((folder := _tower_folder(config, tower)) / WEIGHTS).is_file():
            return folder
        return None

    def download(self, tower: str | None) -> Path:
        if not (config := self._downloaded_if_present(CONFIG)):
            self._downloaded(OPEN_CLIP_CONFIG)
            safe, pickled = OPEN_CLIP_WEIGHTS
            return (self._downloaded_if_present(safe) or self._downloaded(pickled)).parent
        preprocessor = self._downloaded_if_present(PREPROCESSOR)
        if tower and json.loads(config.read_bytes()).get("model_type") == "siglip":
            folder = _tower_folder(config, tower)
            folder.mkdir(parents=True, exist_ok=True)
            for file in filter(None, (config, preprocessor)):
                shutil.copyfile(file, folder / file.name)
            url = self._hub.hf_hub_url(self._name, WEIGHTS, revision=config.parent.name)
            with suppress(_NoRanges):
                self._download_tower(url, tower, folder / WEIGHTS)
                return folder
        return self._downloaded(WEIGHTS).parent

    def _download_tower(self, url: str, tower: str, file: Path) -> None:
        """Write the run of bytes that holds a tower's tensors as a safetensors file of its own."""
        length = int.from_bytes(self._range(url, 0, HEADER_LENGTH_BYTES).content, "little")
        data = HEADER_LENGTH_BYTES + length
        header = json.loads(self._range(url, HEADER_LENGTH_BYTES, data).content)
        start, stop, own_header = _part_of(header, tower)
        notify(f"Its {tower.replace('_', ' ')} has {(stop - start) / 1e6:,.0f} MB.")
        with written(file) as stream, progress("Downloading", stop - start) as advance:
            stream.write(len(own_header).to_bytes(HEADER_LENGTH_BYTES, "little") + own_header)
            for chunk in self._range(url, data + start, data + stop).iter_content(2**20):
                advance(stream.write(chunk))
            if stream.tell() != HEADER_LENGTH_BYTES + len(own_header) + stop - start:
                raise ConnectionError("The download broke off.")

    def _range(self, url: str, start: int, stop: int) -> Any:
        import requests
        from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

        if self._hub.constants.HF_HUB_OFFLINE:
            raise self._hub.errors.OfflineModeIsEnabled
        asked = {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}
        answer = requests.get(url, headers=build_hf_headers() | asked, stream=True, timeout=TIMEOUT)
        answer.raise_for_status()
        if answer.status_code != requests.codes.partial_content:
            answer.close()
            raise _NoRanges
        return answer

    def _held(self, file: str) -> Path | None:
        """By the cache's documented layout. Importing the Hub's client would slow each search."""
        from huggingface_hub.constants import HF_HUB_CACHE

        folder = Path(HF_HUB_CACHE).expanduser() / f"models--{self._name.replace('/', '--')}"
        commit = self._revision or "main"
        if (reference := folder / "refs" / commit).is_file():
            commit = reference.read_text()
        return found if (found := folder / "snapshots" / commit / file).is_file() else None

    def _downloaded(self, file: str) -> Path:
        return Path(self._hub.hf_hub_download(self._name, file, revision=self._revision))

    def _downloaded_if_present(self, file: str) -> Path | None:
        try:
            return self._downloaded(file)
        except self._hub.errors.LocalEntryNotFoundError:  # The Hub could not be asked.
            raise
        except self._hub.errors.EntryNotFoundError:
            return None


class _NoRanges(Exception):
    """The server sends only whole files."""


def _tower_folder(config: Path, tower: str) -> Path:
    """`config` lies in the Hub's cache, in a folder named after its commit."""
    return cache_folder() / "towers" / config.parents[2].name / config.parent.name / tower


def _part_of(header: dict[str, Any], tower: str) -> tuple[int, int, bytes]:
    """Where a tower's bytes start and stop, and a header for all the tensors between."""
    spans = {name: entry["data_offsets"] for name, entry in header.items() if "shape" in entry}
    own = [span for name, span in spans.items() if name.startswith(f"{tower}.")]
    start, stop = min(own)[0], max(own)[1]
    part = {
        name: header[name] | {"data_offsets": [first - start, last - start]}
        for name, (first, last) in spans.items()
        if start <= first and last <= stop
    }
    text = json.dumps({"__metadata__": {"format": "pt"}, **part}).encode()
    return start, stop, text + b" " * (-len(text) % 8)  # The tensors stay aligned.
