"""Which parts of two pictures match, by the cosines of a network's patch tokens."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from likecase.arrays import BoolArray, FloatArray, unit
from likecase.cases.picture import POINT_SIDE, Picture
from likecase.cases.region import Region
from likecase.features.network.network import Network

BLACK, FILLED = 24, 0.7
"""A patch with a smaller share of brighter pixels would match any background or lettering."""


class Heat(NamedTuple):
    bounds: list[float]
    """Left, top, right and bottom, as shares of the picture."""
    values: list[list[float]]
    """Rows of patches: the best cosine that each has in the other picture."""


class _Tokens(NamedTuple):
    bounds: list[float]
    tokens: FloatArray
    compared: BoolArray
    """The patches of the lesion, or else all that are not blank."""


def matching_parts(network: Network, query: Picture, hit: Picture) -> tuple[Heat, Heat]:
    """Of a picture with a lesion, only the lesion's patches are compared."""
    ours, theirs = _tokens(network, query), _tokens(network, hit)
    # What all patches share would make every cosine high.
    mean = np.concatenate([ours.tokens, theirs.tokens]).mean(0)
    cosines = unit(ours.tokens - mean) @ unit(theirs.tokens - mean).T
    return _heat(ours, cosines[:, theirs.compared]), _heat(theirs, cosines.T[:, ours.compared])


def with_outline(picture: Picture, outline: Sequence[float] | None) -> Picture:
    """The picture marked with the box that a search found in it, given in shares of it."""
    if not outline:
        return picture
    size = np.array(picture.image.size)
    corner = np.minimum(np.rint(size * outline[:2]), size - 1)
    sides = np.rint(size * outline[2:]).clip(1, size - corner)
    return replace(picture, region=Region(*map(int, (*corner, *sides))))


def _heat(patches: _Tokens, cosines: FloatArray) -> Heat:
    best = cosines.max(1, initial=0).astype(float) * patches.compared
    return Heat(patches.bounds, best.reshape(round(len(best) ** 0.5), -1).round(3).tolist())


def _tokens(network: Network, picture: Picture) -> _Tokens:
    size = np.array(picture.image.size)
    start, stop = np.zeros(2, int), size
    if region := picture.region:
        centre = np.array(region.centre)
        reach = np.array([region.width or POINT_SIDE // 2, region.height or POINT_SIDE // 2]) / 2
        half = max(round(3 * reach.max()), POINT_SIDE // 2)
        start, stop = (centre - half).clip(0), np.minimum(centre + half, size)
    view = picture.image.crop((int(start[0]), int(start[1]), int(stop[0]), int(stop[1])))
    tokens = network.patch_tokens(view)
    side = len(tokens)
    if region:
        middles = start + (np.arange(side)[:, None] + 0.5) / side * (stop - start)
        across, down = (abs(middles - centre) <= np.maximum(reach, (stop - start) / side)).T
        compared = np.outer(down, across)
    else:
        greys = np.asarray(view.convert("L").resize((8 * side, 8 * side)))
        filled = (greys > BLACK).reshape(side, 8, side, 8).mean((1, 3))
        compared = filled >= FILLED * filled.max()
    bounds = np.concatenate([start / size, stop / size]).tolist()
    return _Tokens(bounds, tokens.reshape(side * side, -1), compared.ravel())
