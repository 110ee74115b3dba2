"""What a network is shown of a case, and what is kept of its answer."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np
from PIL import Image

from likecase.arrays import Array, FloatArray, directions
from likecase.cases.patches import Patches
from likecase.cases.picture import POINT_SIDE, Item, Picture
from likecase.cases.scan import Scan
from likecase.errors import UsageError
from likecase.features.network.checkpoint import Checkpoint, find
from likecase.features.network.volumes import lesion_planes
from likecase.features.protocol import Description, PictureFeatures
from likecase.parallel import threaded
from likecase.settings import setting

Answer = tuple[list[FloatArray], FloatArray]
"""A map of rows × columns × channels at each depth, and one vector for the whole view."""

DEPTHS = (0.5, 0.75, 1)
PATCH_VALUES = 128
RINGS = 8
QUANTILES = (0.1, 0.5, 0.9)

CROP = 64
"""A picture with a shorter side is taken to be a lesion itself, and no region is sought in it."""

_loading = threading.Lock()


@lru_cache(4)
def _runner(
    checkpoint: Checkpoint, digest: str, torch: bool, side: int, depths: tuple[float, ...]
) -> Callable[[FloatArray], Answer]:
    if torch:
        from likecase.features.network.any_model import AnyModel

        return AnyModel(checkpoint, side, depths)
    from likecase.features.network.dinov2 import Dinov2

    return Dinov2(checkpoint, side, depths)


@dataclass(frozen=True)
class Network(PictureFeatures):
    is_embedding: ClassVar[bool] = True

    weights: str = setting("facebook/dinov2-small", "a name on the Hugging Face Hub, or a folder")
    runtime: str = setting("auto", "torch runs even DINOv2 on PyTorch", choices=("auto", "torch"))

    def __post_init__(self) -> None:
        path = os.path.expanduser(self.weights)
        if not path:
            raise UsageError("The setting weights is empty. Give a name on the Hub, or a folder.")
        if os.path.isdir(path) or path.startswith("."):
            object.__setattr__(self, "weights", os.path.abspath(path))

    def look(self, view: Image.Image, grid: int, depths: tuple[float, ...]) -> Answer:
        """`depths` are shares of the network's layers, the last of them 1."""
        with _loading:
            checkpoint = find(self.weights)
            side, torch = checkpoint.side(grid), self.runtime == "torch" or not checkpoint.is_dinov2
            run = _runner(checkpoint, checkpoint.digest, torch, side, depths)
        return run(
            checkpoint.prepared(view.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3))
        )


@dataclass(frozen=True)
class ClassToken(Network):
    """The class token at 224 px. A lesion gets a margin of half its size on each side."""

    @property
    def key(self) -> str:
        return f"class token 1, {find(self.weights).digest}"

    def __call__(self, picture: Picture) -> FloatArray:
        view = _square(picture, 2 * max(_extent(picture))) if picture.region else picture.image
        return self.look(view, 16, (1,))[1].astype(np.float16)


@dataclass(frozen=True)
class PooledTokens(Network):
    """Six summaries of one view, from the lesion's texture to the whole: 6 × channels."""

    grid: int = setting(12, "patches along a side of DINOv2's input", 4, 37)

    @property
    def key(self) -> str:
        return f"pooled tokens 2, grid {self.grid}, {find(self.weights).digest}"

    def __call__(self, picture: Picture) -> FloatArray:
        return self.pooled(*in_context(picture))

    def of_scan(self, scan: Scan) -> FloatArray:
        """A lesion as the mean of its planes, like a picture; a series as slices × 6 × channels."""
        if scan.volume.lesion:
            planes = [self.pooled(*plane) for plane in lesion_planes(scan.volume)]
            return np.asarray(np.mean(planes, 0, np.float32), np.float16)
        return np.array(list(threaded(self, (picture for _, picture in scan.slices))))

    def parts(self, descriptors: Array) -> Sequence[Array]:
        return list(descriptors) if descriptors.ndim == 3 else [descriptors]

    def describe_for_indexing(self, items: Sequence[Item]) -> list[Description]:
        return [self._description(item) for item in items]

    def _description(self, item: Item) -> Description:
        """With patch tokens, if it is a whole picture or series in which nothing is marked."""
        if isinstance(item, Scan) and item.slices:
            pictures = [picture for _, picture in item.slices]
            rows, maps = zip(*threaded(self.with_patches, pictures), strict=True)
            frames = [picture.placed for picture in pictures]
            return Description(np.array(rows), Patches.of(np.array(maps), frames))
        is_marked = (isinstance(item, Scan) and item.volume.lesion) or item.key.region
        if is_marked or min(item.key.image.size) < CROP:
            return Description(self.of_item(item))
        descriptors, tokens = self.with_patches(item.key)
        return Description(descriptors, Patches.of(tokens[None], [item.key.placed]))

    def pooled(self, view: Image.Image, focus: FloatArray) -> FloatArray:
        return self._pooled(view, focus, self.look(view, self.grid, DEPTHS))

    def with_patches(self, picture: Picture) -> tuple[FloatArray, FloatArray]:
        """Of an unmarked picture, by one pass: its descriptors, and what `patches` gives."""
        answer = self.look(picture.image, self.grid, DEPTHS)
        return self._pooled(*in_context(picture), answer), _short(_tokens(answer))

    def patches(self, view: Image.Image) -> FloatArray:
        """Rows × columns × PATCH_VALUES, by which a region is found in it."""
        return _short(_tokens(self.look(view, self.grid, DEPTHS)))

    def closely(self, picture: Picture) -> tuple[FloatArray, FloatArray]:
        """The whole tokens of a lesion's view, and that view's sides as shares of the picture."""
        view = in_context(picture)[0]
        return _tokens(self.look(view, self.grid, DEPTHS)), np.divide(view.size, picture.image.size)

    def _pooled(self, view: Image.Image, focus: FloatArray, answer: Answer) -> FloatArray:
        (early, middle, _), whole = answer
        blocks = [
            _mean(early, focus / 4),
            _spread(early, focus),
            _spread(middle, focus),
            _mean(middle, focus),
            _greys(view),
            whole,
        ]
        pooled = np.zeros((len(blocks), max(map(len, blocks))), np.float16)
        for row, block in zip(pooled, blocks, strict=True):
            row[: len(block)] = block.clip(-60_000, 60_000)
        return pooled


def in_context(picture: Picture) -> tuple[Image.Image, FloatArray]:
    """The view, and the half-width and half-height of its subject as shares of it."""
    if not picture.region:
        return picture.image, np.array([0.25, 0.25])
    if picture.region.is_point:
        return picture.around(POINT_SIDE), np.array([0.25, 0.25])
    lesion = max(_extent(picture))
    # A margin that is set by the picture, and not by the lesion, keeps the lesion's size visible.
    side = lesion + np.clip(max(picture.image.size) / 4, lesion, 4 * lesion)
    return _square(picture, side), np.array(_extent(picture)) / side / 2


def _extent(picture: Picture) -> tuple[int, int]:
    region = picture.region
    return (
        (region.width, region.height) if region and not region.is_point else (POINT_SIDE // 2,) * 2
    )


def _square(picture: Picture, side: float) -> Image.Image:
    """Centred on the lesion, and black outside the picture."""
    assert picture.region is not None
    left, top, right, bottom = picture.region.bounds
    x, y = (left + right - side) / 2, (top + bottom - side) / 2
    if side > 4096:  # Padded at full size, it could pass the limit on pixels.
        size = (1024, 1024)
        return picture.image.transform(
            size, Image.Transform.EXTENT, (x, y, x + side, y + side), Image.Resampling.BILINEAR
        )
    return picture.image.crop((round(x), round(y), round(x + side), round(y + side)))


def _tokens(answer: Answer) -> FloatArray:
    """A convolutional network's maps differ in size, and then the later one serves alone."""
    early, middle, _ = answer[0]
    return np.concatenate([early, middle], 2) if len(early) == len(middle) else middle


def _short(tokens: FloatArray) -> FloatArray:
    flat = tokens.reshape(-1, tokens.shape[2])
    return (flat @ directions(flat.shape[1], PATCH_VALUES)).reshape(*tokens.shape[:2], -1)


def _greys(view: Image.Image) -> FloatArray:
    """The dark, middle and bright greys of each ring about the centre.

    A network is trained to ignore brightness and size, which tell lesions apart.
    """
    side = 4 * RINGS
    small = view.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3).convert("L")
    places = np.arange(side) - (side - 1) / 2
    rings = (np.hypot(places[:, None], places) // 2).astype(int).ravel()
    greys = np.asarray(small).ravel()
    sizes = np.bincount(rings)[:RINGS, None]
    ranks = sizes.cumsum(0) - sizes + (sizes * QUANTILES).astype(int)
    return np.asarray(greys[np.lexsort((greys, rings))][ranks].ravel() / 255)


def _mean(tokens: FloatArray, sigma: FloatArray) -> FloatArray:
    """Under a centred Gaussian that is at least half a patch wide."""
    grid = len(tokens)
    places = (np.arange(grid) + 0.5) / grid - 0.5
    across, down = np.exp(-0.5 * (places / np.maximum(sigma, 0.5 / grid)[:, None]) ** 2)
    weights = np.outer(down, across).astype(np.float32).ravel()
    return np.asarray(weights @ tokens.reshape(grid * grid, -1) / weights.sum())


def _spread(tokens: FloatArray, sigma: FloatArray) -> FloatArray:
    return np.sqrt(_mean(np.square(tokens - _mean(tokens, sigma)), sigma))
