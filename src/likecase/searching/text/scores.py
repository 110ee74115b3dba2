"""One score for each case from a query's words: by the case's own words, or else by its picture."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from likecase.arrays import BoolArray, FloatArray
from likecase.cases.record import Record
from likecase.cases.text import Wording
from likecase.errors import LikecaseError
from likecase.features.text.keywords import KeywordQuery
from likecase.features.text.passages import meaning_of
from likecase.pipeline.method import Method
from likecase.progress import counted, notify
from likecase.results.hits import Hit
from likecase.results.matches import Excerpt
from likecase.searching.text.pictures import PictureSearch, has_text_tower
from likecase.searching.text.reports import ReportSearch
from likecase.store.store import Store

DEVIATION = 0.1
"""What one standard deviation of likeness between pictures is worth on the scale of words, where
a fair match scores about 0.7."""
AVERAGE_PICTURE = 0.2
"""The score, on that scale, of a picture that suits the words as well as the average one."""


@dataclass(frozen=True)
class TextScores:
    """Each array goes by the cases' numbers."""

    scores: FloatArray
    by_words: BoolArray
    """The cases whose own words match."""
    by_pixels: BoolArray
    """The cases that were scored by their pictures."""
    is_ruled_out: BoolArray
    passage: Callable[[Record], Excerpt | None]

    def explained(self, hit: Hit, record: Record, *, has_image: bool = False) -> Hit:
        """The hit with what matched. `has_image` says that an image was searched for as well."""
        if not self.by_words[record.number]:
            return replace(hit, matched="pixels")
        is_both = has_image or self.by_pixels[record.number]
        return replace(hit, matched="both" if is_both else "words", passage=self.passage(record))


class TextSearch:
    """One revision of a collection. With `columns`, only the text in those counts as its words."""

    def __init__(
        self,
        store: Store,
        methods: Callable[[], Sequence[Method]],
        columns: Collection[str] | None = None,
    ) -> None:
        """The first of the `methods` that has an image-text network scores pictures."""
        self._store, self._methods = store, methods
        self._reports = ReportSearch(store, columns)
        self._is_told = False

    @property
    def exists(self) -> BoolArray:
        """A mask of all the cases."""
        return self._reports.words.exists

    def scores(self, text: str, eligible: BoolArray) -> TextScores:
        found = self._reports.scores(text, eligible)
        scores, wording = found.scores, self._reports.words.wording
        # Labels and short cells that say nothing of the query leave the pictures to be asked.
        is_silent = not (found.is_match & eligible).any()
        by_pixels = eligible & ~found.is_ruled_out
        by_pixels &= wording < (Wording.REPORT if is_silent else Wording.SHORT)
        if KeywordQuery.parse(text).phrases or not meaning_of(text):
            by_pixels[:] = False
        if by_pixels.any():
            by_pixels = self._add_pictures(
                meaning_of(text), scores, by_pixels, is_only_way=is_silent
            )
        return TextScores(
            scores,
            found.is_match,
            by_pixels,
            found.is_ruled_out,
            lambda record: self._reports.passage(text, record),
        )

    @cached_property
    def _pictures(self) -> PictureSearch | None:
        method = next(filter(has_text_tower, self._methods()), None)
        return PictureSearch(self._store, method) if method else None

    def _add_pictures(
        self, text: str, scores: FloatArray, wanted: BoolArray, *, is_only_way: bool
    ) -> BoolArray:
        """Add to the scores of the `wanted` cases. Gives a mask of those that could be scored."""
        try:
            if not self._pictures:
                raise LikecaseError(
                    "Words find pictures only through an image-text network. Add one with: "
                    f"likecase index -c {self._store.database.folder} --method deep"
                )
            among = wanted & self._pictures.has
            if among.any():
                likeness = self._pictures.scores(text)
                scores[among] += AVERAGE_PICTURE + DEVIATION * likeness[among]
            return among
        except LikecaseError as error:
            if is_only_way and not self._reports.words.lengths.any():
                raise LikecaseError(f"No case has a label or any text. {error}") from None
            if not self._is_told:
                cases = counted(int(wanted.sum()), "case")
                notify(f"The pictures of {cases} without a report were not searched. {error}")
            self._is_told = True
            return np.zeros_like(wanted)
