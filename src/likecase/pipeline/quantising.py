"""Keep the quantised copies of a large collection's vectors in its store."""

from functools import partial

import numpy as np

from likecase.arrays import Array, IntArray
from likecase.pipeline.method import Method
from likecase.ranking.sketches import Sketches, is_large
from likecase.store.blocks import Blocks
from likecase.store.store import Store


def is_quantised(store: Store, method: Method) -> bool:
    """Whether the method has so many vectors that it is searched by their sketches."""
    return method.ranking.distance is not None and is_large(*store.methods.extent(method.name))


def store_sketches(store: Store, method: str) -> None:
    """Quantise the vectors that are not yet, so that no search has to."""
    _blocks(store, method).complete()


def load_sketches(store: Store, method: str) -> Sketches:
    blocks = list(_blocks(store, method))
    rows = sum(int(block[""][0]) for block in blocks)
    return Sketches.joined(blocks, rows)


def _blocks(store: Store, method: str) -> Blocks:
    return store.methods.blocks(method, partial(_block_fields, store, method))


def _block_fields(store: Store, method: str, numbers: IntArray) -> dict[str, Array]:
    """The arrays of these cases' sketches by name, and under the empty name their length."""
    rows, sizes = store.methods.vectors(method, numbers)
    sketches = Sketches.of(rows, np.repeat(numbers, sizes))
    return {"": np.array([len(rows)]), **vars(sketches)}
