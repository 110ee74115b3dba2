"""The settings that name pretrained networks, and running one of them on a view."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar, TypeVar

from PIL import Image

from likecase.arrays import Array, FloatArray
from likecase.cases.picture import Item
from likecase.errors import UsageError
from likecase.features.network.batching import GPU_BATCH
from likecase.features.network.checkpoint import VISION, Checkpoint, find
from likecase.features.network.output import DEPTHS, Depths, Grid, Output
from likecase.features.protocol import PictureFeatures
from likecase.settings import setting

DINOV2 = "facebook/dinov2-small"
SIGLIP2 = "google/siglip2-base-patch16-224"
JOIN = " + "

T = TypeVar("T")
R = TypeVar("R")

_loading = threading.Lock()
"""Workers that start together download and compile a network once."""


@dataclass(frozen=True)
class Network(PictureFeatures):
    """The base of features that come from pretrained networks."""

    is_embedding: ClassVar[bool] = True

    weights: str = setting(DINOV2, "names on the Hugging Face Hub, or folders, joined by +")
    runtime: str = setting(
        "auto", "torch runs on PyTorch, and so on a GPU", choices=("auto", "torch")
    )
    precision: str = setting("int8", "the arithmetic on a processor", choices=("int8", "float"))
    version: int = setting(2, "1 computes the features of the first release", 1, 2)

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", JOIN.join(map(_located, _split(self.weights))))

    @cached_property
    def names(self) -> list[str]:
        """Each network's name on the Hub, or its folder."""
        return _split(self.weights)

    @property
    def checkpoints(self) -> list[Checkpoint]:
        # The first release knew no towers, and ran all but DINOv2 on PyTorch.
        tower = VISION if self.version > 1 else None
        with _loading:
            return [find(name, tower) for name in self.names]

    @property
    def image_text_weights(self) -> str | None:
        """The name or folder of its last network, if that is SigLIP and so has a text tower."""
        return self.names[-1] if self.checkpoints[-1].architecture == "siglip" else None

    def describe(self, items: Sequence[Item]) -> list[Array]:
        return self.each(self.of_item, items)

    def each(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Like `map`. For PyTorch all are started at once, so that a GPU gets them in batches."""
        if len(items) < 2 or not any(map(self._needs_torch, self.checkpoints)):
            return list(map(work, items))
        with ThreadPoolExecutor(min(len(items), GPU_BATCH)) as pool:
            return list(pool.map(work, items))

    def image_embeddings(self, descriptors: Array) -> FloatArray:
        """The last network's own embedding of each part of a case: parts × channels.

        Zeros follow its values if the first network is wider.
        """
        return descriptors.reshape(-1, descriptors.shape[-1])

    def patch_tokens(self, view: Image.Image) -> FloatArray:
        """The first network's tokens at three-quarter depth, on a square grid over all the view."""
        checkpoint = self.checkpoints[0]
        return self.look(checkpoint, view, self.side(checkpoint)).middle

    def side(self, checkpoint: Checkpoint) -> int:
        """How many pixels a network sees along a square view."""
        return checkpoint.preprocessing.side

    def look(
        self,
        checkpoint: Checkpoint,
        view: Image.Image,
        size: int | tuple[int, int],
        depths: Depths = DEPTHS,
    ) -> Output:
        """Run a network on a view, resized to a square or to a width and height."""
        width, height = (size, size) if isinstance(size, int) else size
        with _loading:
            if self._needs_torch(checkpoint):
                model = _torch_model(checkpoint, checkpoint.digest, depths)
            else:
                grid = Grid(height // checkpoint.patch_size, width // checkpoint.patch_size)
                model = _openvino_model(checkpoint, checkpoint.digest, depths, grid, self._is_int8)
        return model(checkpoint.preprocessing(view, (width, height)))

    def _needs_torch(self, checkpoint: Checkpoint) -> bool:
        return self.runtime == "torch" or not checkpoint.architecture

    @property
    def _identity(self) -> str:
        """The part of a key that tells the networks and their arithmetic."""
        digests = JOIN.join(checkpoint.digest for checkpoint in self.checkpoints)
        return f"int8, {digests}" if self._is_int8 else digests

    @property
    def _is_int8(self) -> bool:
        return self.precision == "int8" and self.version > 1


@lru_cache(8)
def _openvino_model(
    checkpoint: Checkpoint, digest: str, depths: Depths, grid: Grid, int8: bool
) -> Callable[[FloatArray], Output]:
    from likecase.features.network.openvino_model import OpenVinoModel

    return OpenVinoModel(checkpoint, grid, depths, int8=int8)


@lru_cache(4)
def _torch_model(
    checkpoint: Checkpoint, digest: str, depths: Depths
) -> Callable[[FloatArray], Output]:
    from likecase.features.network.torch_model import TorchModel

    return TorchModel(checkpoint, depths)


def _split(weights: str) -> list[str]:
    if os.path.isdir(os.path.expanduser(weights)):
        return [weights]
    names = [name.strip() for name in weights.split(JOIN if JOIN in weights else "+")]
    if not all(names):
        raise UsageError("The setting weights is empty. Give a name on the Hub, or a folder.")
    return names


def _located(name: str) -> str:
    """A folder as an absolute path, so that it is found from anywhere."""
    path = os.path.expanduser(name)
    return os.path.abspath(path) if os.path.isdir(path) or path.startswith(".") else name
