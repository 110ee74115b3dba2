"""Subjects' regional values as vectors: as they are, and as bags of regions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from likecase.arrays import Array, FloatArray, Model
from likecase.cases.subject import Subject
from likecase.encoding.protocol import Encoder, Encoding, Explainer
from likecase.encoding.training import Training
from likecase.errors import LikecaseError

NOTABLE = 1.0
"""In standard deviations: the least that counts as unusual, or as a difference."""
SHOWN = 3


def columns_of(model: Model) -> list[tuple[str, str]]:
    """The pairs of region and measure that a model knows, in its order."""
    return list(zip(model["regions"].tolist(), model["measures"].tolist(), strict=True))


def tabulated(training: Training) -> tuple[Model, FloatArray]:
    """The names of all columns that any subject has, and subjects × columns with NaN for gaps."""
    subjects = [Subject.unpack(packed) for packed in training.descriptors]
    names = sorted({name for subject in subjects for name in subject.columns})
    regions, measures = np.array(names, np.str_).reshape(-1, 2).T
    return {"regions": regions, "measures": measures}, np.array([_row(s, names) for s in subjects])


def _row(subject: Subject, names: list[tuple[str, str]]) -> FloatArray:
    """The subject's values in these columns, with NaN where it has none."""
    own = subject.columns
    if own.keys().isdisjoint(names):
        raise LikecaseError(
            "A subject has no measure of a region in common with the collection. It has "
            f"{_examples(sorted(own))}; the collection has {_examples(names)}. "
            "Use the same atlas and measures for both."
        )
    return np.array([own.get(name, np.nan) for name in names])


def deviation(values: FloatArray, axis: int | None = 0) -> FloatArray:
    """The standard deviation, or infinity for a constant, whose z-scores are then all zero."""
    varies = np.nanmax(values, axis) > np.nanmin(values, axis)
    return np.where(varies, np.nanstd(values, axis), np.inf)


def z_scorer(model: Model) -> Callable[[Array], FloatArray]:
    """A packed subject → its values in units of `scale` from `centre`, with gaps as NaN."""
    names = columns_of(model)
    return lambda packed: (_row(Subject.unpack(packed), names) - model["centre"]) / model["scale"]


def compared_regions(model: Model, query: Array, hit: Array) -> dict[str, object]:
    """The regions in which both are most unusual in the same way, and those that differ most.

    Each is listed once, with the z-scores of the measure that says the most.
    """
    names, z_scores = columns_of(model), z_scorer(model)
    ours, theirs = z_scores(query), z_scores(hit)
    strengths = {
        "agree": np.sign(ours * theirs) * np.minimum(abs(ours), abs(theirs)),
        "differ": abs(ours - theirs),
    }
    found: dict[str, object] = {}
    listed = set()
    for heading, strength in strengths.items():
        rows: list[dict[str, object]] = []
        for at in np.argsort(-strength, kind="stable"):  # Gaps sort last.
            region, measure = names[at]
            if strength[at] >= NOTABLE and region not in listed and len(rows) < SHOWN:
                listed.add(region)
                scores = {"query": round(float(ours[at]), 4), "hit": round(float(theirs[at]), 4)}
                rows.append({"region": region, "measure": measure, **scores})
        found[heading] = rows
    return found


class OfRegions(Encoding):
    """The base of the encodings of subjects. Their models name each region and measure."""

    refit_growth: ClassVar[float] = 0  # Any new subject may bring new regions.

    def explainer(self, model: Model) -> Explainer:
        return partial(compared_regions, model)


@dataclass(frozen=True)
class RegionValues(OfRegions):
    """Every value as a z-score: the paper's global feature matrix. A gap counts as the mean."""

    def fit(self, training: Training) -> Model:
        names, values = tabulated(training)
        return {**names, "centre": np.nanmean(values, 0), "scale": deviation(values)}

    def encoder(self, model: Model) -> Encoder:
        scores = z_scorer(model)
        return lambda cases: np.nan_to_num(np.array(list(map(scores, cases)), np.float32))


@dataclass(frozen=True)
class RegionBags(OfRegions):
    """Each region is a descriptor for `inner`, as a patch of a picture is."""

    inner: Encoding

    def fit(self, training: Training) -> Model:
        bags = training.derived(RegionBags, self.bagger(training))
        return {**bags.fitted(self.inner), **training.fitted(_MeasureScaling())}

    @staticmethod
    def bagger(training: Training) -> Callable[[Array], Array]:
        """What makes bags of subjects, on the scale of these ones."""
        return Bagger(training.fitted(_MeasureScaling()))

    def points(self, model: Model, vectors: FloatArray) -> FloatArray:
        return self.inner.points(model, vectors)

    def encoder(self, model: Model) -> Encoder:
        bag, encode = Bagger(model), self.inner.encoder(model)
        return lambda cases: encode([bag(case) for case in cases])


@dataclass(frozen=True)
class _MeasureScaling(RegionValues):
    """One mean and deviation for each measure over all regions, so that regions stay unalike."""

    def fit(self, training: Training) -> Model:
        names, values = tabulated(training)
        centre, scale = np.empty((2, values.shape[1]))
        for measure in np.unique(names["measures"]):
            same = names["measures"] == measure
            centre[same] = np.nanmean(values[:, same])
            scale[same] = deviation(values[:, same], None)
        usual = (np.nanmean(values, 0) - centre) / scale
        own = training.fitted(RegionValues())
        return {**own, "measure_centre": centre, "measure_scale": scale, "usual": usual}


class Bagger:
    """Turns a packed subject into regions × measures, both in the order of their names.

    A region that the subject lacks has no row. A gap in a row takes that region's usual value.
    """

    def __init__(self, model: Model) -> None:
        by_measure = {"centre": model["measure_centre"], "scale": model["measure_scale"]}
        self._z_scores, self._usual = z_scorer(model | by_measure), model["usual"]
        self._rows = np.unique(model["regions"], return_inverse=True)[1]
        self._columns = np.unique(model["measures"], return_inverse=True)[1]

    def __call__(self, packed: Array) -> Array:
        scores = self._z_scores(packed)
        is_gap = np.isnan(scores)
        grid = np.zeros((self._rows.max() + 1, self._columns.max() + 1), np.float32)
        grid[self._rows, self._columns] = np.where(is_gap, self._usual, scores)
        return grid[np.unique(self._rows[~is_gap])]


def _examples(names: Sequence[tuple[str, str]]) -> str:
    """The first two columns in words, for an error message."""
    shown = ", ".join(f"the {measure} of {region}" for region, measure in names[:2])
    return f"{shown} and {len(names) - 2:,} more" if len(names) > 2 else shown or "none"
