"""The methods: presets of three stages, features → encoding → ranking."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from likecase.arrays import Array
from likecase.encoding.dictionary import Dictionary
from likecase.encoding.pruning import PrunedDictionary
from likecase.encoding.training import AsIs, Encoding
from likecase.errors import LikecaseError, UsageError
from likecase.features.sift import Sift
from likecase.picture import Picture
from likecase.ranking.neighbours import Ranking, euclidean
from likecase.settings import Settings, settings_of, with_settings

Features = Callable[[Picture], Array]
"""A picture → its descriptors, called from several threads.

Methods whose features have the same `key` attribute share their stored descriptors.
"""


@dataclass(frozen=True)
class Method:
    name: str
    features: Features
    encoding: Encoding = field(default_factory=AsIs)
    ranking: Ranking = euclidean

    @property
    def features_key(self) -> str:
        return getattr(self.features, "key", f"of {self.name}")

    @property
    def settings(self) -> Settings:
        return {**settings_of(self.features), **settings_of(self.encoding)}

    def with_settings(self, settings: Settings) -> Method:
        return replace(
            self,
            features=with_settings(self.features, settings),
            encoding=with_settings(self.encoding, settings),
        )


PRESETS = {
    method.name: method
    for method in (
        Method("pd-lst", Sift(), PrunedDictionary(), euclidean),
        Method("bovw", Sift(), Dictionary(), euclidean),
    )
}
DEFAULT = "pd-lst"


def describe(features: Features, picture: Picture) -> Array:
    descriptors = np.asarray(features(picture))
    if descriptors.dtype.kind not in "uif" or not np.isfinite(descriptors).all():
        raise LikecaseError(f"The features {features!r} gave something other than finite numbers.")
    return descriptors


def configured(methods: Iterable[Method], settings: Settings) -> list[Method]:
    """Give each method the settings that it has, and refuse those that none has."""
    methods = list(methods)
    known = [name for method in methods for name in method.settings]
    if unknown := [name for name in settings if name not in known]:
        raise UsageError(
            f"{unknown[0]!r} is not a setting of {' or '.join(m.name for m in methods)}. "
            f"The settings are: {', '.join(dict.fromkeys(known)) or 'none'}."
        )
    return [method.with_settings(settings) for method in methods]
