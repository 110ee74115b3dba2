"""A method: features, an encoding and a ranking under one name."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from likecase.arrays import Array, BoolArray, FloatArray, Model
from likecase.cases.case import Kind
from likecase.cases.picture import Item
from likecase.encoding.plain import AsIs
from likecase.encoding.protocol import BasicEncoding, Encoding, as_encoding
from likecase.errors import LikecaseError, UsageError
from likecase.features.protocol import Description, Features, PictureFunction, as_features
from likecase.progress import notify
from likecase.ranking.neighbours import euclidean
from likecase.ranking.out_of_distribution import unit_descriptors
from likecase.ranking.protocol import Ranking, RankingFunction, as_ranking
from likecase.settings import Settings, settings_of, with_settings
from likecase.store.methods import HeldMethod


@dataclass(init=False, unsafe_hash=True)
class Method:
    """A way to compare cases: features → encoding → ranking.

    Features and a ranking may be plain functions, and an encoding needs only `fit` and `encoder`.
    By default the descriptors are the vector, and cases are ranked by Euclidean distance.
    """

    name: str
    features: Features
    encoding: Encoding
    ranking: Ranking
    preset: str
    """The preset, or the user's own method, that it is made from. Usually its own name."""
    built_with: str | None
    """The key of the features that a collection holds for it, if those are the ones to use."""
    last_held: HeldMethod | None = field(compare=False, repr=False)
    """How the collection held it when this run began, which tells what the run asked to change."""

    def __init__(
        self,
        name: str,
        features: Features | PictureFunction,
        encoding: BasicEncoding | None = None,
        ranking: RankingFunction = euclidean,
        *,
        preset: str | None = None,
        built_with: str | None = None,
        last_held: HeldMethod | None = None,
    ) -> None:
        self.name, self.preset = name, preset or name
        self.features = as_features(features, name)
        self.encoding = as_encoding(encoding or AsIs())
        self.ranking = as_ranking(ranking)
        self.built_with, self.last_held = built_with, last_held

    @property
    def features_key(self) -> str:
        return self.built_with or self.features.key

    @property
    def takes(self) -> tuple[Kind, ...]:
        """The kinds of case whose features it can compute."""
        return self.features.kinds

    @property
    def settings(self) -> Settings:
        return {
            **settings_of(self.features),
            **settings_of(self.encoding),
            **settings_of(self.ranking),
        }

    def with_settings(self, settings: Settings) -> Method:
        """A copy with those of the settings that its stages have."""
        features = with_settings(self.features, settings)
        return replace(
            self,
            features=features,
            encoding=with_settings(self.encoding, settings),
            ranking=with_settings(self.ranking, settings),
            built_with=self.built_with if features == self.features else None,
        )

    def as_held(self, held: HeldMethod) -> Method:
        """A copy with the name, settings and stored features that a collection has for it."""
        method = self.with_settings(held.settings)
        return replace(method, name=held.name, built_with=held.features, last_held=held)

    def to_held(self, fitted_on: int = 0) -> HeldMethod:
        return HeldMethod(self.name, self.preset, self.features_key, self.settings, fitted_on)

    def describe(self, item: Item) -> Array:
        """The descriptors of one case or query."""
        return self.describe_many([item])[0]

    def describe_many(self, items: Sequence[Item]) -> list[Array]:
        self._require_stored_features()
        return [self._finite(descriptors) for descriptors in self.features.describe(items)]

    def describe_for_indexing(self, items: Sequence[Item]) -> list[Description]:
        """Each case's descriptors, and its patch tokens if the features give any."""
        self._require_stored_features()
        return [
            Description(self._finite(descriptors), patches)
            for descriptors, patches in self.features.describe_for_indexing(items)
        ]

    def views(self, model: Model, vectors: FloatArray) -> dict[str, FloatArray]:
        """The encoding's views, under names that no other method's views have."""
        views = self.encoding.views(model, vectors)
        return {f"{self.name} {name}" if name else self.name: view for name, view in views.items()}

    def aspects(self, parts: Sequence[Array]) -> list[FloatArray]:
        """What tells whether a query is like these parts at all: appearance, and kind if known."""
        return [unit_descriptors(parts), *self.features.kind_profiles(parts)]

    def reranked(
        self, scores: FloatArray, vectors: FloatArray, candidates: BoolArray
    ) -> FloatArray:
        """The scores after the ranking's second pass over the candidates, if it has one."""
        if self.ranking.reranker is None:
            return scores
        changed = scores.astype(float)
        changed[candidates] = self.ranking.reranker(scores[candidates], vectors[candidates])
        return changed

    def note_unused_metric(self) -> None:
        """Tell the user if a search without labels leaves out what the method is named for."""
        if self.ranking.label_metric:
            notify(
                f"{self.name} learns from labels only under --learned. This is its plain ranking."
            )

    def _require_stored_features(self) -> None:
        if self.features_key != self.features.key:
            raise LikecaseError(
                f"The collection's {self.name} vectors come from other weights or preprocessing "
                f"({self.built_with}) than those at hand ({self.features.key}). Name the first "
                f"with --set weights=…, or compute all anew: likecase index --method {self.name}"
            )

    def _finite(self, descriptors: Array) -> Array:
        return finite(descriptors, f"The features of {self.name}")


def finite(values: object, what: str) -> Array:
    """The values as an array, which must hold finite numbers and at least one."""
    array = np.asarray(values)
    if array.dtype.kind not in "uif" or not array.size or not np.isfinite(array).all():
        raise UsageError(f"{what} hold something other than finite numbers.")
    return array


def configured(methods: Iterable[Method], settings: Settings) -> list[Method]:
    """Give each method the settings that it has, and refuse those that none has.

    A setting written as `METHOD.NAME` is for that method alone, and wins over a plain `NAME`.
    """
    found, known = [], set()
    for method in methods:
        # The command line turns a setting's hyphens into underscores, and its capitals small.
        spellings = method.name, method.name.lower().replace("-", "_")
        own = {f"{prefix}.{name}": name for prefix in spellings for name in method.settings}
        for_it_alone = {own[name]: value for name, value in settings.items() if name in own}
        found.append(method.with_settings({**settings, **for_it_alone}))
        known |= {*own, *own.values()}
    if unknown := [name for name in settings if name not in known]:
        plain = dict.fromkeys(name for method in found for name in method.settings)
        raise UsageError(
            f"{unknown[0]!r} is not a setting of {' or '.join(m.name for m in found)}. "
            f"The settings are: {', '.join(plain) or 'none'}."
        )
    return found
