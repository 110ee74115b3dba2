"""A place on a plane for each vector, such that neighbours stay near each other."""

import numpy as np
from threadpoolctl import threadpool_limits

from likecase.arrays import FloatArray
from likecase.ranking.neighbours import euclidean

LANDMARKS, NEIGHBOURS, PAGE = 1000, 4, 4096
FEWEST = 6


def layout(vectors: FloatArray) -> FloatArray:
    """Cases × 2, from 0 to 1: t-SNE of the first rows, and the others among their nearest.

    The rows must be in random order.
    """
    landmarks = vectors[:LANDMARKS]
    known, nearness = _tsne(landmarks), euclidean(landmarks)
    places, random = [known], np.random.default_rng(0)
    for start in range(LANDMARKS, len(vectors), PAGE):
        scores = nearness(vectors[start : start + PAGE])
        nearest = np.argpartition(scores, -NEIGHBOURS)[:, -NEIGHBOURS:]
        around, anchor = known[nearest], known[scores.argmax(1), None]
        # A neighbour in a far cluster would drag the case into the void between the two.
        weights = 1 / (1 + np.square(around - anchor).sum(2))
        mean = np.einsum("nk,nkd->nd", weights, around) / weights.sum(1, keepdims=True)
        places.append(mean + random.normal(0, 0.004 * np.ptp(known), mean.shape))
    joined = np.concatenate(places)
    joined -= (joined.min(0) + joined.max(0)) / 2
    return np.asarray(0.5 + joined / max(np.ptp(joined), 1e-9), np.float32)


def _tsne(vectors: FloatArray) -> FloatArray:
    """Points on a plane. Vectors that are too few or all equal go on a circle."""
    from sklearn.manifold import TSNE  # type: ignore[import-untyped]

    if len(vectors) < FEWEST or vectors.shape[1] < 2 or not np.ptp(vectors, axis=0).any():
        turns = 2 * np.pi * np.arange(len(vectors)) / len(vectors)
        return np.stack([np.cos(turns), np.sin(turns)], 1)
    perplexity = min(30, (len(vectors) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, max_iter=400, angle=0.7, random_state=0)
    # Its many short steps take far longer on threads that wait for a busy core.
    with threadpool_limits(1, "openmp"):
        return np.asarray(tsne.fit_transform(vectors))
