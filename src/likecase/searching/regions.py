"""Search for a query's region within pictures and slices that no one has marked.

The stored patch tokens of the pictures most like the query's whole propose a box in each. The
network then looks closely at the best boxes, in the thumbnails, and moves and scores them again.
"""

from __future__ import annotations

import io
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
from PIL import Image, ImageOps

from likecase.arrays import BoolArray, FloatArray, IntArray, unit
from likecase.cases.patches import Patches
from likecase.cases.picture import Picture
from likecase.cases.region import Region
from likecase.features.network.stages import PooledTokens
from likecase.parallel import threaded
from likecase.pipeline.embeddings import Embeddings
from likecase.ranking.neighbours import at_most, best, best_among
from likecase.ranking.regions import best_boxes, template, whitener
from likecase.searching.index import Candidates, Index

PICTURES, CLOSE_LOOKS, LOOKS_A_PATIENT = 2048, 16, 2
WHOLE = 0.15
"""The weight of the whole pictures' likeness, where each look at the region weighs 1."""

SURROUND = 0.5
PAGE = 64


class Found(NamedTuple):
    row: int
    region: Region
    """In the pixels in which a user would mark it."""
    outline: tuple[float, ...]
    """Its box as shares of the thumbnail."""


class Finder:
    def __init__(
        self, index: Index, marked: Picture, whole: Embeddings, lesion: Embeddings, shown: BoolArray
    ) -> None:
        """`whole` and `lesion` are the query without its mark and with it."""
        self._index, self._whole, self._lesion = index, whole, lesion
        self._features = cast("PooledTokens", index.method.features)
        self._box, among = marked.box, shown & index.is_unmarked
        pool = index.candidates(lambda: index.nearest(whole, among, index.cases_in(PICTURES)))
        owners = np.repeat(np.arange(len(pool.numbers)), pool.space.sizes)
        likeness = pool.space.rows @ whole.rows[0]
        chosen = best_among(likeness, among[pool.numbers][owners], PICTURES)
        numbers, rows = (
            pool.numbers[owners[chosen]],
            chosen - np.searchsorted(owners, owners[chosen]),
        )

        patches = index.store.patches(index.method.features_key, numbers, rows)
        self._whitened = whitener(patches.maps(slice(0, None, -(-len(rows) // PAGE))))
        ours = self._whitened(_both_ways(self._features.patches, marked.image))
        self._template = template(ours, self._box, SURROUND)
        scores, boxes = self._first_look(patches)
        order = best(scores + WHOLE * likeness[chosen], len(scores))
        # Not so many of one patient that the later hits get no look.
        close = at_most(LOOKS_A_PATIENT, order, pool.patients[owners[chosen]])[:CLOSE_LOOKS]
        second, boxes[close] = self._second_look(marked, numbers[close], rows[close], boxes[close])
        # What was not looked at gets the worst of what was, and so stays behind it.
        self._evidence = np.full(len(shown), scores.min() + second.min())
        scores += second.min()
        scores[close] += second - second.min()
        self._boxes: dict[int, tuple[int, FloatArray]] = {}
        for n in np.argsort(scores + WHOLE * likeness[chosen]).tolist():  # A series' best is last.
            self._evidence[numbers[n]], self._boxes[numbers[n]] = scores[n], (rows[n], boxes[n])

    def scores(self, pool: Candidates) -> FloatArray:
        """A case that has its own mark is compared by that."""
        regions = self._evidence[pool.numbers] + WHOLE * pool.space.scores_of(self._whole)
        is_unmarked = self._index.is_unmarked[pool.numbers]
        # Two unlike lesions can score 0.7, where a good region scores 0.5: the cube evens that out.
        return np.where(is_unmarked, regions / (2 + WHOLE), pool.space.scores_of(self._lesion) ** 3)

    def proposed(self, among: BoolArray, count: int) -> IntArray:
        index = self._index
        marked = index.nearest(self._lesion, among & ~index.is_unmarked, count)
        return np.asarray(np.union1d(marked, best_among(self._evidence, among, 8 * count)))

    def found(self, pool: Candidates, place: int) -> Found | None:
        index, number = self._index, int(pool.numbers[place])
        if not index.is_unmarked[number]:
            return None
        row, box = self._boxes.get(number) or (pool.space.best_row(self._whole, place), None)
        patches = index.store.patches(index.method.features_key, [number], [row])
        box = self._first_look(patches)[1][0] if box is None else box
        start, stop = box[:2].clip(0, 1), (box[:2] + box[2:]).clip(0, 1)
        corners = patches.frame(0) @ np.array([[*start, 1], [*stop, 1]]).T
        low, high = np.rint(np.sort(corners).T.clip(0)).astype(int)
        region = Region(*low.tolist(), *np.maximum(high - low, 1).tolist())
        return Found(int(row), region, tuple(np.round([*start, *(stop - start)], 4).tolist()))

    def _first_look(self, patches: Patches) -> tuple[FloatArray, FloatArray]:
        def look(at: int) -> tuple[FloatArray, FloatArray]:
            maps = self._whitened(patches.maps(slice(at, at + PAGE)))
            return best_boxes(maps, self._template, self._box[2:])

        scores, boxes = zip(*threaded(look, range(0, len(patches.values), PAGE)), strict=True)
        return np.concatenate(scores), np.concatenate(boxes)

    def _second_look(
        self, marked: Picture, numbers: IntArray, rows: IntArray, boxes: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The query is seen as small as they are. A picture without a thumbnail keeps its box."""
        store, own = self._index.store, Picture(marked.image).thumbnail()
        smalls = [own, *map(store.thumbnail_of_row, numbers.tolist(), rows.tolist())]
        seen = np.flatnonzero([small is not None for small in smalls[1:]])

        def look(n: int) -> tuple[FloatArray, FloatArray]:
            small = Picture(Image.open(io.BytesIO(smalls[n + 1] or b"")))
            box = boxes[n] if n >= 0 else self._box
            pixels = np.rint(box * np.tile(small.image.size, 2)).astype(int).tolist()
            region = Region(*pixels[:2], *(max(side, 1) for side in pixels[2:]))
            return self._features.closely(replace(small, region=region))

        scores = np.zeros(len(boxes))
        if len(seen):
            maps, sides = map(np.array, zip(*threaded(look, [-1, *seen.tolist()]), strict=True))
            maps, size = unit(maps - maps.mean((0, 1, 2))), self._box[2:] / sides[0]
            wanted = template(maps[0], np.concatenate([0.5 - size / 2, size]))
            found, inner = best_boxes(maps[1:], wanted, size)
            scores[:], scores[seen] = found.mean(), found
            boxes[seen, :2] += (inner[:, :2] + size / 2 - 0.5) * sides[1:]
        return scores, boxes


def _both_ways(tokens: Callable[[Image.Image], FloatArray], image: Image.Image) -> FloatArray:
    """The mean with its mirror image's, or a lesion would be sought only on its own side."""
    plain, mirrored = threaded(tokens, [image, ImageOps.mirror(image)])
    return np.asarray((plain + mirrored[:, ::-1]) / 2)
