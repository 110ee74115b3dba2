"""What every vision network gives for one view, whatever runs it."""

from typing import NamedTuple

from likecase.arrays import FloatArray

Depths = tuple[float, float]
"""The two places where patch tokens are taken, as shares of a network's layers."""

DEPTHS = 0.5, 0.75
"""The usual ones. Later tokens have lost the texture."""


class Grid(NamedTuple):
    """How many patches a view is cut into."""

    rows: int
    columns: int


class Output(NamedTuple):
    early: FloatArray
    """The patch tokens at the first depth: rows × columns × channels."""
    middle: FloatArray
    """Those at the second."""
    embedding: FloatArray
    """The network's own vector for the whole view, such as its class token."""


def tapped_layers(count: int, depths: Depths) -> list[int]:
    """Which of `count` layers lie at the depths, counted from 1."""
    return [max(1, round(depth * count)) for depth in depths]
