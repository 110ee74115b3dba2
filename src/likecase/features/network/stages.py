"""The features that pretrained networks give: their own embedding, or pooled patch tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np
from PIL import Image

from likecase.arrays import Array, FloatArray, directions
from likecase.cases.patches import Patches
from likecase.cases.picture import Item, Picture
from likecase.cases.scan import Scan
from likecase.errors import UsageError
from likecase.features.network.checkpoint import Checkpoint
from likecase.features.network.framing import (
    View,
    in_context,
    inside_borders,
    is_whole,
    with_plain_margin,
)
from likecase.features.network.image_kinds import CHANNELS, kind_profiles
from likecase.features.network.network import SIGLIP2, Network
from likecase.features.network.output import Output
from likecase.features.network.ring_greys import ring_greys
from likecase.features.network.token_maps import (
    spread_over_picture,
    weighted_deviation,
    weighted_mean,
)
from likecase.features.network.volumes import lesion_planes
from likecase.features.protocol import Description
from likecase.parallel import threaded
from likecase.settings import setting

PATCH_VALUES = 128
"""How many values are stored of each patch token, for region search."""

REDUCED_GRIDS = {("dinov2", 224, 14): 12, ("siglip", 224, 16): 11}
"""For the general-purpose models, known by their architecture, input size and patch size."""

FINER = 7 / 6
"""How much finer DINOv2's reduced grid is for a whole picture. A lesion gains nothing by it."""

FURTHER_DEPTHS = 1 / 3, 2 / 3
"""Where the networks after the first are tapped. Their early tokens hold colour and texture."""

WIDE = 2
"""A picture with this ratio of sides, or more, gets a grid of this ratio."""


@dataclass(frozen=True)
class Embedding(Network):
    """A network's own vector, such as its class token, at its own input size."""

    precision: str = setting("float", "the arithmetic on a processor", choices=("int8", "float"))

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.names) > 1:
            raise UsageError(f"A plain embedding comes from one network, not {self.weights}.")

    @property
    def key(self) -> str:
        return f"class token {self.version}, {self._identity}"

    def side(self, checkpoint: Checkpoint) -> int:
        if self.version == 1 and checkpoint.architecture == "dinov2":
            return 16 * checkpoint.patch_size
        return super().side(checkpoint)

    def __call__(self, picture: Picture) -> FloatArray:
        [checkpoint] = self.checkpoints
        output = self.look(checkpoint, with_plain_margin(picture), self.side(checkpoint))
        return output.embedding.astype(np.float16)


@dataclass(frozen=True)
class PooledTokens(Network):
    """Summaries of one view, as blocks × channels, with zeros after a narrow block's values.

    The first network gives six blocks: the centre's mean token, the tokens' deviation at two
    depths, their mean, the greys by ring, and its embedding. Each further network gives three:
    its mean token at two depths, and its embedding.
    """

    grid: int = setting(0, "patches along a side for the first network; 0 chooses", 0, 37)
    reframes: bool = False
    """Whether a whole picture loses its black borders, and gets a finer grid of its own shape."""

    @property
    def key(self) -> str:
        if self.version == 1:
            return f"pooled tokens 2, grid {self.grid}, {self._identity}"
        framing = "reframed" if self.reframes else "whole"
        return f"pooled tokens 3, {framing}, grid {self.grid}, {self._identity}"

    def side(self, checkpoint: Checkpoint) -> int:
        """General-purpose models lose little at fewer pixels. Any other gets its own size."""
        own = checkpoint.preprocessing.side
        if not checkpoint.architecture:
            return own
        patch = checkpoint.patch_size
        if self.grid and checkpoint == self.checkpoints[0]:
            return self.grid * patch
        return patch * REDUCED_GRIDS.get((checkpoint.architecture, own, patch), own // patch)

    def __call__(self, picture: Picture) -> FloatArray:
        view, _ = self._framed(picture)
        return self._with_further(view, self._first_output(view.image, is_whole(picture)))

    def describe(self, items: Sequence[Item]) -> list[Array]:
        """A lone picture is a query that someone waits for, so its networks run side by side."""
        if not (len(items) == 1 and isinstance(picture := items[0], Picture) and self.names[1:]):
            return super().describe(items)
        view, _ = self._framed(picture)
        runs = [partial(self._first_output, view.image, is_whole(picture))]
        runs += [partial(self._further_output, one, view.image) for one in self.checkpoints[1:]]
        return [_blocks(view, *threaded(call, runs))]

    def of_scan(self, scan: Scan) -> FloatArray:
        """A lesion as the mean of its planes; a series as slices × blocks × channels."""
        if scan.volume.lesion:
            views = lesion_planes(scan.volume)
            planes = [self._with_further(view, self._first_output(view.image)) for view in views]
            return np.asarray(np.mean(planes, 0, np.float32), np.float16)
        return np.array(list(threaded(self, (picture for _, picture in scan.slices))))

    def parts(self, descriptors: Array) -> Sequence[Array]:
        return list(descriptors) if descriptors.ndim == 3 else [descriptors]

    def image_embeddings(self, descriptors: Array) -> FloatArray:
        return super().image_embeddings(descriptors[..., -1, :])

    def kind_profiles(self, parts: Sequence[Array]) -> list[FloatArray]:
        # The phrases' embeddings mean something only beside those of the network that made them.
        if self.names[-1] != SIGLIP2 or self.version == 1 or parts[0].shape[-1] < CHANNELS:
            return []
        embeddings = [self.image_embeddings(part) for part in parts]
        return kind_profiles(np.concatenate(embeddings, dtype=np.float32)[:, :CHANNELS])

    def describe_for_indexing(self, items: Sequence[Item]) -> list[Description]:
        return self.each(self._description, items)

    def patches(self, image: Image.Image) -> FloatArray:
        """Rows × columns × PATCH_VALUES over a picture, by which a region is found in it."""
        picture = Picture(image)
        view, bounds = self._framed(picture)
        return self._short_tokens(self._first_output(view.image, is_whole(picture)), bounds)

    def closely(self, picture: Picture) -> tuple[FloatArray, FloatArray]:
        """The whole tokens of a lesion's view, and that view's sides as shares of the picture."""
        image = in_context(picture).image
        return _joined_maps(self._first_output(image)), np.divide(image.size, picture.image.size)

    def _description(self, item: Item) -> Description:
        """With patch tokens, if it is a whole picture or series in which nothing is marked."""
        if isinstance(item, Scan) and item.slices:
            pictures = [picture for _, picture in item.slices]
            rows, maps = zip(*threaded(self._with_patches, pictures), strict=True)
            frames = [picture.placed for picture in pictures]
            return Description(np.array(rows), Patches.of(np.array(maps), frames))
        if (isinstance(item, Scan) and item.volume.lesion) or not is_whole(item.key):
            return Description(self.of_item(item))
        descriptors, tokens = self._with_patches(item.key)
        return Description(descriptors, Patches.of(tokens[None], [item.key.placed]))

    def _with_patches(self, picture: Picture) -> tuple[FloatArray, FloatArray]:
        view, bounds = self._framed(picture)
        output = self._first_output(view.image, is_whole(picture))
        return self._with_further(view, output), self._short_tokens(output, bounds)

    def _short_tokens(self, output: Output, bounds: Sequence[float] | None) -> FloatArray:
        """On one square grid over all of the picture, whatever the view's crop and grid were."""
        tokens = _joined_maps(output)
        rows, columns, channels = tokens.shape
        short = tokens.reshape(-1, channels) @ directions(channels, PATCH_VALUES)
        short = short.reshape(rows, columns, -1)
        if bounds is None:
            return short
        first = self.checkpoints[0]
        side = self.side(first) // first.patch_size if first.architecture else rows
        return spread_over_picture(short, bounds, side)

    def _framed(self, picture: Picture) -> tuple[View, Sequence[float] | None]:
        """The view, and if it is a picture without its borders, where it lies as shares of that."""
        if not (self.reframes and is_whole(picture)):
            return in_context(picture), None
        box = inside_borders(picture.image)
        return View(picture.image.crop(box)), np.divide(box, picture.image.size * 2).tolist()

    def _first_output(self, image: Image.Image, is_whole: bool = False) -> Output:
        """Only DINOv2's grid changes. SigLIP was trained on squashed pictures, and needs them."""
        checkpoint = self.checkpoints[0]
        side = self.side(checkpoint)
        if not (self.reframes and is_whole and checkpoint.architecture == "dinov2"):
            return self.look(checkpoint, image, side)
        patch = checkpoint.patch_size
        if not self.grid and side < checkpoint.preprocessing.side:
            side = patch * round(FINER * side / patch)
        if max(image.size) < WIDE * min(image.size):
            return self.look(checkpoint, image, side)
        short = patch * round(side / patch / WIDE**0.5)
        size = (WIDE * short, short) if image.width > image.height else (short, WIDE * short)
        return self.look(checkpoint, image, size)

    def _further_output(self, checkpoint: Checkpoint, image: Image.Image) -> Output:
        return self.look(checkpoint, image, self.side(checkpoint), FURTHER_DEPTHS)

    def _with_further(self, view: View, first: Output) -> FloatArray:
        further = (self._further_output(one, view.image) for one in self.checkpoints[1:])
        return _blocks(view, first, *further)


def _blocks(view: View, first: Output, *further: Output) -> FloatArray:
    image, focus = view
    blocks = [
        weighted_mean(first.early, focus / 4),
        weighted_deviation(first.early, focus),
        weighted_deviation(first.middle, focus),
        weighted_mean(first.middle, focus),
        ring_greys(image),
        first.embedding,
    ]
    for early, middle, embedding in further:
        blocks += [weighted_mean(early, focus), weighted_mean(middle, focus), embedding]
    padded = np.zeros((len(blocks), max(map(len, blocks))), np.float16)
    for row, block in zip(padded, blocks, strict=True):
        row[: len(block)] = block.clip(-60_000, 60_000)
    return padded


def _joined_maps(output: Output) -> FloatArray:
    """A convolutional network's maps differ in size, and then the later one serves alone."""
    early, middle, _ = output
    return np.concatenate([early, middle], 2) if len(early) == len(middle) else middle
