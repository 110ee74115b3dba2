"""A method: three stages under one name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, NamedTuple, cast

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, Model
from likecase.cases.case import Kind
from likecase.cases.patches import Patches
from likecase.cases.picture import Picture
from likecase.cases.scan import Scan
from likecase.encoding.training import AsIs, Encoding, points_of
from likecase.errors import LikecaseError, UsageError
from likecase.parallel import threaded
from likecase.progress import notify
from likecase.ranking.learned import Metric
from likecase.ranking.neighbours import Ranking, cosine, euclidean
from likecase.settings import Settings, settings_of, with_settings

Features = Callable[[Any], Array]
"""A Picture, or a subject, → its descriptors, called from several threads.

Methods whose features have the same `key` attribute share their stored descriptors. Features
get a volume's key slice, unless they have `of_scan`.
"""

CROP = 64
"""A picture with a shorter side is taken to be a lesion itself, and no region is sought in it."""


class Description(NamedTuple):
    descriptors: Array
    patches: Patches | None


@dataclass(frozen=True)
class Method:
    name: str
    features: Features
    encoding: Encoding = field(default_factory=AsIs)
    ranking: Ranking = euclidean
    _: KW_ONLY
    reranking: Callable[[FloatArray, FloatArray], FloatArray] | None = None
    """The candidates' scores and vectors → their new scores."""
    metric: Metric | None = None
    """What `learned` ranks by, in place of the labels' probabilities."""
    flags_strangers: bool = False
    """Whether descriptors have one shape, and their cosine tells a query unlike any case."""
    trust: float = 0.25
    """The weight of its features in a topic that has too few examples to compare them."""
    topics_by_svm: bool = False
    built_with: str | None = None
    """The key of the features that a collection holds for it."""

    @property
    def features_key(self) -> str:
        return self.built_with or self._present_key

    @property
    def takes(self) -> tuple[str, ...]:
        """The kinds of case whose features it can compute."""
        return getattr(self.features, "takes", (Kind.PICTURE, Kind.VOLUME))

    @property
    def is_sketched(self) -> bool:
        """Whether a large collection can be searched without all of its vectors in memory."""
        return self.ranking in (cosine, euclidean)

    @property
    def settings(self) -> Settings:
        return {
            **settings_of(self.features),
            **settings_of(self.encoding),
            **settings_of(self.metric),
        }

    def with_settings(self, settings: Settings) -> Method:
        features = with_settings(self.features, settings)
        return replace(
            self,
            features=features,
            encoding=with_settings(self.encoding, settings),
            metric=with_settings(self.metric, settings),
            built_with=self.built_with if features == self.features else None,
        )

    def describe(self, item: object) -> Array:
        features = self._checked()
        if isinstance(item, Scan):
            solid = None if item.displayed else getattr(features, "of_scan", None)
            features, item = (solid, item) if solid else (features, item.key)
        return finite(features(item), f"The features of {self.name}")

    def describe_for_indexing(self, items: Sequence[object]) -> list[Description]:
        return [Description(*self._for_keeping(item)) for item in items]

    def _for_keeping(self, item: object) -> tuple[Array, Patches | None]:
        """Also what finds regions in it, if it is unmarked and the features have `with_patches`."""
        slices = [picture for _, picture in item.slices] if isinstance(item, Scan) else []
        key = item.key if isinstance(item, Scan) and not item.volume.lesion else item
        both = getattr(self._checked(), "with_patches", None)
        is_whole = isinstance(key, Picture) and not key.region and min(key.image.size) >= CROP
        if not (both and (slices or is_whole)):
            return self.describe(item), None
        pictures = slices or [cast("Picture", key)]
        rows, maps = zip(*(threaded if slices else map)(both, pictures), strict=True)
        descriptors = finite(rows if slices else rows[0], f"The features of {self.name}")
        return descriptors, Patches.of(np.array(maps), [picture.placed for picture in pictures])

    def _checked(self) -> Features:
        if self.features_key != self._present_key:
            raise LikecaseError(
                f"The collection's {self.name} vectors come from other weights or preprocessing "
                f"({self.built_with}) than those at hand ({self._present_key}). Name the first "
                f"with --set weights=…, or compute all anew: likecase index --method {self.name}"
            )
        return self.features

    def rows(self, descriptors: Array) -> Sequence[Array]:
        """The parts that each get a vector: with features that have `rows`, a series' slices."""
        own = getattr(self.features, "rows", None)
        return own(descriptors) if own else [descriptors]

    def note_unused_metric(self) -> None:
        if self.metric:
            notify(
                f"{self.name} learns from labels only under --learned. This is its plain ranking."
            )

    def points(self, model: Model, vectors: FloatArray) -> FloatArray:
        return points_of(self.encoding, model, vectors)

    def views(self, model: Model, vectors: FloatArray) -> dict[str, FloatArray]:
        """The parts of the vectors that a topic may weigh separately, by name."""
        if not (own := getattr(self.encoding, "views", None)):
            return {self.name: self.points(model, vectors)}
        return {f"{self.name} {part}": view for part, view in own(model, vectors).items()}

    def reranked(
        self, scores: FloatArray, vectors: FloatArray, candidates: BoolArray
    ) -> FloatArray:
        if self.reranking is None:
            return scores
        changed = scores.astype(float)
        changed[candidates] = self.reranking(scores[candidates], vectors[candidates])
        return changed

    @property
    def _present_key(self) -> str:
        return getattr(self.features, "key", f"of {self.name}")


def finite(values: object, what: str) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "uif" or not array.size or not np.isfinite(array).all():
        raise UsageError(f"{what} hold something other than finite numbers.")
    return array


def configured(methods: Iterable[Method], settings: Settings) -> list[Method]:
    """Give each method the settings that it has, and refuse those that none has."""
    methods = [method.with_settings(settings) for method in methods]
    known = [name for method in methods for name in method.settings]
    if unknown := [name for name in settings if name not in known]:
        raise UsageError(
            f"{unknown[0]!r} is not a setting of {' or '.join(m.name for m in methods)}. "
            f"The settings are: {', '.join(dict.fromkeys(known)) or 'none'}."
        )
    return methods
