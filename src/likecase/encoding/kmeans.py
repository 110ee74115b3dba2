"""k-means for visual dictionaries.

Descriptors of neighbouring pixels are much alike, so most of Lloyd's work can be done on a
sample. A careful start then reaches in a few passes what a random one reaches in 25.
"""

from functools import partial

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray
from likecase.parallel import threaded

# Points a word at each round of Lloyd's algorithm.
SCHEDULE = (12, 24, 24, 48, 256, 256, 256)
SEEDING_POINTS = 10
SEEDING_ROUNDS = 40
CANDIDATES = 3


def kmeans(points: Array, count: int, seed: int = 0) -> FloatArray:
    """At most `count` centres: fewer if the points do not take that many distinct values.

    Integer points get integer centres. Their distances are then exact in float32, so that a
    descriptor falls on the same word on every processor and in every batch.
    """
    random = np.random.default_rng(seed)
    order = random.permutation(len(points))[: max(SCHEDULE) * count]
    sample = points[order]
    is_integer = points.dtype.kind in "iu"
    centres = kmeans_plus_plus(sample[: SEEDING_POINTS * count].astype(np.float32), count, random)
    for share in SCHEDULE:
        part = sample[: share * count]
        centres = _means(part, nearest(part, centres), centres)
        if is_integer:
            centres = np.rint(centres)
    return centres


def nearest(points: Array, centres: FloatArray) -> IntArray:
    """The index of each point's nearest centre; of the first, where several are as near."""
    # |x − c|² = |x|² − 2(x·c − |c|²/2), with the last term carried by a column of ones.
    weights = np.vstack([centres.T, -0.5 * np.einsum("ij,ij->i", centres, centres)])
    block = max(64, 2**18 // len(centres))  # So many points' scores stay in the cache.
    assign = partial(_best_columns, weights=weights, block=block)
    pages = [points[at : at + 8 * block] for at in range(0, len(points), 8 * block)]
    return assign(pages[0]) if len(pages) == 1 else np.concatenate(list(threaded(assign, pages)))


def _best_columns(points: Array, weights: FloatArray, block: int) -> IntArray:
    """For each point with a 1 appended, the column of `weights` that gives the largest product."""
    padded = np.ones((len(points), len(weights)), np.float32)
    padded[:, :-1] = points
    starts = range(0, len(points), block)
    return np.concatenate([(padded[at : at + block] @ weights).argmax(1) for at in starts])


def kmeans_plus_plus(points: FloatArray, count: int, random: np.random.Generator) -> FloatArray:
    """Starting centres by greedy k-means++, many a round so that the work is matrix products."""
    squares = np.einsum("ij,ij->i", points, points)
    chosen = [int(random.integers(len(points)))]
    cost = ((points - points[chosen[0]]) ** 2).sum(1)
    while len(chosen) < count and cost.any():
        wanted = min(len(chosen), -(-count // SEEDING_ROUNDS), count - len(chosen))
        # An exponential race draws without replacement in proportion to the cost.
        race = cost / random.exponential(size=len(cost))
        drawn = np.argsort(-race)[: min(CANDIDATES * wanted, np.count_nonzero(cost))]
        distances = (-2 * points[drawn]) @ points.T
        distances += squares
        distances += squares[drawn, None]
        gains = np.maximum(cost - distances, 0).sum(1)
        for best in np.argsort(-gains, kind="stable"):
            # A candidate beside one just taken has lost most of its gain.
            if wanted and 2 * np.maximum(cost - distances[best], 0).sum() >= gains[best]:
                chosen.append(int(drawn[best]))
                cost = np.clip(distances[best], 0, cost)
                cost[drawn[best]] = 0
                wanted -= 1
    return points[chosen]


def _means(points: Array, words: IntArray, centres: FloatArray) -> FloatArray:
    """The mean of each centre's points. A centre that has none stays where it is."""
    sizes = np.bincount(words, minlength=len(centres))
    used = sizes > 0
    starts = (np.cumsum(sizes) - sizes)[used]
    grouped = points[np.argsort(words, kind="stable")]
    # A few values at a time, since reduceat first converts all that it is given.
    sums = [
        np.add.reduceat(part, starts, dtype=np.float32) for part in np.array_split(grouped, 8, 1)
    ]
    means = centres.copy()
    means[used] = np.hstack(sums) / sizes[used, None]
    return means
