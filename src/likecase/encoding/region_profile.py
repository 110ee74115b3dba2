"""A subject's profile: the patterns across its regions that stand out from measurement noise.

The two halves of a brain are close to two measurements of one thing, so their differences show,
without labels, how noisy each measure is and which measures merely repeat each other.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from likecase.arrays import FloatArray, IntArray, Model, unit
from likecase.encoding.protocol import Encoder
from likecase.encoding.regions import OfRegions, columns_of, deviation, tabulated, z_scorer
from likecase.encoding.training import Training
from likecase.encoding.whitening import principal_axes
from likecase.settings import setting

MAD_TO_DEVIATION = 1.4826
CLIP = 4
"""In deviations. A value further out is more often a failed segmentation than anatomy."""
LEAST_NOISE = 0.003
"""As a share of a column's variance, so that equal sides do not get an infinite weight."""
LEAST_TOTAL = 100
"""In variances of noise. A share of a narrow table's own total would let noise pass for factors."""
FILLING_FACTORS = 32
ANCHOR = 0.25
"""A constant coordinate, as a share of the usual length. It keeps a vector's length recoverable."""

SIDE = re.compile(r"(?<![a-z0-9])(lh|rh|left|right|l|r)(?![a-z0-9])")

# In double precision, far fainter axes are still real.
_principal = partial(principal_axes, share=1e-9, floor=1e-9)


@dataclass(frozen=True)
class RegionProfile(OfRegions):
    """Robust z-scores → units of noise → factors of bounded weight → a direction."""

    topic_prior: ClassVar[float] = 1

    factors: int = setting(128, "the most factors kept", 1, 4000)
    dominance: float = setting(
        0.05, "the share of variance at which a factor has half weight", 0, 1
    )

    def fit(self, training: Training) -> Model:
        model, values = tabulated(training)
        centre = np.nanmedian(values, 0)
        spread = MAD_TO_DEVIATION * np.nanmedian(abs(values - centre), 0)
        scale = np.where(spread > 0, spread, deviation(values))
        scores = np.clip((values - centre) / scale, -CLIP, CLIP)
        mean = np.nanmean(scores, 0)
        scores -= mean

        loadings = _loadings(np.nan_to_num(scores))
        whitening = _whitening(scores, columns_of(model))
        filled = np.array([_filled(row, loadings) for row in scores])
        whitened = filled @ whitening
        variances, axes = _principal(whitened, self.factors)
        # A factor's deviation becomes v / (v + knee). Faint factors fade, as in a Wiener filter,
        # and strong ones level off, so that the size of the head cannot outvote all else.
        knee = self.dominance * max(np.square(whitened).mean(0).sum(), LEAST_TOTAL)
        weights = np.sqrt(variances) / (variances + knee)
        projection = whitening @ (axes * weights)
        usual_length = np.sqrt(np.square(filled @ projection).sum(1).mean())
        return {
            **model,
            "centre": centre,
            "scale": scale,
            "mean": mean,
            "loadings": loadings,
            "projection": projection,
            "anchor": np.array([ANCHOR * usual_length or 1.0]),
        }

    def encoder(self, model: Model) -> Encoder:
        z_scores = z_scorer(model)
        return lambda cases: np.array([_profile(model, z_scores(c)) for c in cases], np.float32)


def _profile(model: Model, z_scores: FloatArray) -> FloatArray:
    """One subject's unit vector."""
    scores = np.clip(z_scores, -CLIP, CLIP) - model["mean"]
    factors = _filled(scores, model["loadings"]) @ model["projection"]
    return unit(np.append(factors, model["anchor"]))


def _loadings(scores: FloatArray) -> FloatArray:
    """Probabilistic PCA: columns × factors, in units of the deviation that they leave over."""
    variances, axes = _principal(scores, FILLING_FACTORS)
    left_over = max(np.square(scores).mean() - variances.sum() / scores.shape[1], 0.05)
    loadings: FloatArray = axes * np.sqrt(np.maximum(variances / left_over - 1, 0))
    return loadings


def _filled(scores: FloatArray, loadings: FloatArray) -> FloatArray:
    """Gaps take what the other values predict. The mean would look like a pattern of its own."""
    if not (gaps := np.isnan(scores)).any():
        return scores
    known = loadings[~gaps]
    factors = np.linalg.solve(known.T @ known + np.eye(known.shape[1]), known.T @ scores[~gaps])
    return np.where(gaps, loadings @ factors, scores)


def _whitening(scores: FloatArray, names: list[tuple[str, str]]) -> Any:
    """The sparse, symmetric matrix that makes the noise of each paired region's columns white.

    The other columns stay as they are, as if all their variance were noise.
    """
    from scipy import sparse

    matrix = sparse.eye_array(len(names), format="lil")
    for left, right in _paired_columns(names):
        differences = scores[:, left] - scores[:, right]
        differences = differences[~np.isnan(differences).any(1)]
        # One imagined subject of pure noise steadies the estimate from few real ones.
        identity = np.eye(len(left))
        noise = (differences.T @ differences / 2 + identity) / (len(differences) + 1)
        variances, axes = np.linalg.eigh(noise + LEAST_NOISE * identity)
        for side in (left, right):
            matrix[side[:, None], side] = axes / np.sqrt(variances) @ axes.T
    return matrix.tocsr()


def _paired_columns(names: list[tuple[str, str]]) -> list[IntArray]:
    """For each region that has two sides, the columns of its measures: 2 sides × measures."""
    sides: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for place, (region, measure) in enumerate(names):
        sides[SIDE.sub("*", region.casefold(), 1), measure].append(place)
    pairs = defaultdict(list)
    for (region, _), places in sides.items():
        if len(places) == 2:
            pairs[region].append(places)
    return [np.transpose(places) for places in pairs.values()]
