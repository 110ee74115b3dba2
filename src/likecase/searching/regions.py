"""Search for a query's region within pictures and slices that no one has marked.

The stored patch tokens of the pictures most like the query's whole propose a box in each. The
network then looks closely at the best boxes, in the thumbnails, and moves and scores them again.
Boxes are left, top, width and height, as shares of their picture.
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
from likecase.ranking.regions import Whitening, best_boxes, template
from likecase.searching.index import Candidates, Index
from likecase.searching.lesions.proposal import region_of

PICTURES, FIRST_LOOKS = 2048, 256
"""How many pictures or slices are scored roughly, and how many of those get the first look."""

CLOSE_LOOKS = 16
LOOKS_A_PATIENT = 2
"""Not so many close looks go to one patient that the later hits get none."""

WHOLE = 0.15
"""The weight of the whole pictures' likeness, where each look at the region weighs 1."""

SURROUND = 0.5
"""How much of what lies around the query's region is taken off its template."""

PAGE = 32


class FoundRegion(NamedTuple):
    row: int
    """Which of the case's slices it is in."""
    region: Region
    """In the pixels in which a user would mark it."""
    outline: tuple[float, ...]
    """Its box as shares of the thumbnail."""


class _Pictures(NamedTuple):
    """Pictures, or slices of series, each with its case and its likeness to the whole query."""

    numbers: IntArray
    rows: IntArray
    patients: IntArray
    likeness: FloatArray


class RegionSearch:
    """One marked query's best box in each of the unmarked cases that are most like it."""

    def __init__(
        self,
        index: Index,
        marked: Picture,
        whole: Embeddings,
        lesion: Embeddings,
        eligible: BoolArray,
    ) -> None:
        """`whole` and `lesion` are the query without its mark and with it."""
        self._index, self._whole, self._lesion, self._box = index, whole, lesion, marked.box
        self._features = cast("PooledTokens", index.method.features)
        numbers, rows, patients, likeness = self._nearest_pictures(eligible & index.is_unmarked)

        patches = index.store.patches(index.method.features_key, numbers, rows)
        sample = slice(0, None, -(-len(rows) // PAGE))
        self._whitened = Whitening(patches.maps(sample))
        tokens = self._whitened(_with_mirror_image(self._features.patches, marked.image))
        self._template = template(tokens, self._box, SURROUND)
        kept = best(self._rough_scores(patches) + WHOLE * likeness, FIRST_LOOKS)
        numbers, rows = numbers[kept], rows[kept]
        patients, likeness = patients[kept], likeness[kept]
        scores, boxes = self._first_look(Patches(*(array[kept] for array in patches)))

        order = best(scores + WHOLE * likeness, len(scores))
        close = at_most(LOOKS_A_PATIENT, order, patients)[:CLOSE_LOOKS]
        second, boxes[close] = self._second_look(marked, numbers[close], rows[close], boxes[close])
        # What was not looked at gets the worst of what was, and so stays behind it.
        self._region_scores = np.full(len(eligible), scores.min() + second.min())
        scores += second.min()
        scores[close] += second - second.min()
        self._boxes: dict[int, tuple[int, FloatArray]] = {}
        for n in np.argsort(scores + WHOLE * likeness).tolist():  # A series' best slice is last.
            self._region_scores[numbers[n]] = scores[n]
            self._boxes[numbers[n]] = rows[n], boxes[n]

    def scores(self, candidates: Candidates) -> FloatArray:
        """The candidates' scores. A case that has its own mark is compared by that."""
        numbers, embeddings = candidates.numbers, candidates.embeddings
        unmarked = self._region_scores[numbers] + WHOLE * embeddings.scores_of(self._whole)
        # Two unlike lesions can score 0.7, where a good region scores 0.5: the cube evens that out.
        marked = embeddings.scores_of(self._lesion) ** 3
        return np.where(self._index.is_unmarked[numbers], unmarked / (2 + WHOLE), marked)

    def shortlist(self, among: BoolArray, count: int) -> IntArray:
        """Cases within the mask that include the `count` best, marked or not."""
        index = self._index
        marked = index.nearest(self._lesion, among & ~index.is_unmarked, count)
        return np.asarray(np.union1d(marked, best_among(self._region_scores, among, 8 * count)))

    def found(self, candidates: Candidates, place: int) -> FoundRegion | None:
        """The best region in one candidate. None if it has a mark of its own."""
        index, number = self._index, int(candidates.numbers[place])
        if not index.is_unmarked[number]:
            return None
        row, box = self._boxes.get(number) or (
            candidates.embeddings.best_row(self._whole, place),
            None,
        )
        patches = index.store.patches(index.method.features_key, [number], [row])
        if box is None:
            _, [box] = self._first_look(patches)
        start, stop = box[:2].clip(0, 1), (box[:2] + box[2:]).clip(0, 1)
        region = region_of(box, patches.frame(0))
        return FoundRegion(int(row), region, tuple(np.round([*start, *(stop - start)], 4).tolist()))

    def _nearest_pictures(self, among: BoolArray) -> _Pictures:
        index, whole = self._index, self._whole
        cases = index.candidates(lambda: index.nearest(whole, among, index.cases_in(PICTURES)))
        owners = np.repeat(np.arange(len(cases.numbers)), cases.embeddings.sizes)
        likeness = cases.embeddings.rows @ whole.rows[0]
        chosen = best_among(likeness, among[cases.numbers][owners], PICTURES)
        places = owners[chosen]
        rows = chosen - np.searchsorted(owners, places)
        return _Pictures(cases.numbers[places], rows, cases.patients[places], likeness[chosen])

    def _rough_scores(self, patches: Patches) -> FloatArray:
        def of_page(start: int) -> FloatArray:
            maps = patches.maps(slice(start, start + PAGE))
            return self._whitened.rough_cosines(maps, self._template)

        cosines = np.concatenate(list(threaded(of_page, range(0, len(patches.values), PAGE))))
        return best_boxes(cosines, self._box[2:])[0]

    def _first_look(self, patches: Patches) -> tuple[FloatArray, FloatArray]:
        """The score and the box of the best window in each picture's stored tokens."""

        def look_at_page(start: int) -> tuple[FloatArray, FloatArray]:
            maps = self._whitened(patches.maps(slice(start, start + PAGE)))
            return best_boxes(maps @ self._template, self._box[2:])

        pages = threaded(look_at_page, range(0, len(patches.values), PAGE))
        scores, boxes = zip(*pages, strict=True)
        return np.concatenate(scores), np.concatenate(boxes)

    def _second_look(
        self, marked: Picture, numbers: IntArray, rows: IntArray, boxes: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """New scores and boxes, from thumbnails. A picture that has none keeps its box."""
        thumbnails = list(map(self._index.store.thumbnail_of_row, numbers.tolist(), rows.tolist()))
        seen = [n for n, thumbnail in enumerate(thumbnails) if thumbnail]
        if not seen:
            return np.zeros(len(boxes)), boxes
        # The query is seen as small as they are.
        looks = [(Picture(marked.image).thumbnail(), self._box)]
        looks += [(thumbnails[n], boxes[n]) for n in seen]
        maps, sides = map(np.array, zip(*threaded(self._look_closely, looks), strict=True))
        maps, size = unit(maps - maps.mean((0, 1, 2))), self._box[2:] / sides[0]
        wanted = template(maps[0], np.concatenate([0.5 - size / 2, size]))
        found, inner = best_boxes(maps[1:] @ wanted, size)
        scores = np.full(len(boxes), float(found.mean()))
        scores[seen] = found
        boxes[seen, :2] += (inner[:, :2] + size / 2 - 0.5) * sides[1:]
        return scores, boxes

    def _look_closely(self, look: tuple[bytes | None, FloatArray]) -> tuple[FloatArray, FloatArray]:
        """The tokens of a crop around a box in a thumbnail, and that crop's sides."""
        thumbnail, box = look
        picture = Picture(Image.open(io.BytesIO(thumbnail or b"")))
        x, y, width, height = np.rint(box * np.tile(picture.image.size, 2)).astype(int).tolist()
        region = Region(x, y, max(width, 1), max(height, 1))
        return self._features.closely(replace(picture, region=region))


def _with_mirror_image(
    tokens: Callable[[Image.Image], FloatArray], image: Image.Image
) -> FloatArray:
    """The mean of its tokens and its mirror image's, so that a lesion is sought on both sides."""
    plain, mirrored = threaded(tokens, [image, ImageOps.mirror(image)])
    return np.asarray((plain + mirrored[:, ::-1]) / 2)
