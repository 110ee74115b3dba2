"""Diffusion over a neighbour graph, folded into coordinates so that a search stays one product."""

import numpy as np

from likecase.arrays import FloatArray, IntArray, Model, unit

COORDINATES = 48
GRAPH_NEIGHBOURS = 20
QUERY_NEIGHBOURS = 20
RIDGE = 1.0

DAMPING = 0.99
"""The chance that a walk on the graph goes on. Near 1, it fills a whole cluster."""

REDUNDANT = 0.8
"""The cosine above which one of two cases is enough as an anchor, a node of the graph."""

ONE_WAY = 0.02
"""The weight of a link that only one of its ends has chosen."""

FULL_GRAPH = 100
"""With fewer anchors than this, diffusion counts for less."""


def distinct(vectors: FloatArray) -> FloatArray:
    """Drop rows much like an earlier one: a run of adjacent slices would link only to itself."""
    return np.asarray(vectors[~np.tril(vectors @ vectors.T > REDUNDANT, -1).any(1)])


def diffusion_coordinates(anchors: FloatArray, damping: float = DAMPING) -> FloatArray:
    """Rows of (I − damping·S)⁻¹ in the leading eigenbasis of S, the normalised neighbour graph.

    They have length 1, or an anchor in a tight cluster would outvote a query's nearer ones.
    """
    from scipy import sparse
    from scipy.sparse.linalg import eigsh

    count = len(anchors)
    if count < 4:
        return np.zeros((count, 0), np.float32)
    k = min(GRAPH_NEIGHBOURS, round(count**0.5))
    similarity = anchors @ anchors.T
    np.fill_diagonal(similarity, -1)
    neighbours, cosines = _nearest(similarity, k)
    weights = cosines.clip(0.01).ravel().astype(np.float64) ** 3
    links: sparse.csr_array[np.float64] = sparse.csr_array(
        (weights, neighbours.ravel(), np.arange(count + 1) * k), (count, count)
    )
    # Mutual neighbours carry the graph, and weak one-way links keep it in one piece.
    links = links.minimum(links.T) + ONE_WAY * (links + links.T)
    root = np.sqrt(links.sum(1))
    scale = sparse.diags_array(1 / root)
    start = np.random.default_rng(0).random(count)
    values, vectors = eigsh(
        scale @ links @ scale, min(COORDINATES + 1, count // 2), which="LA", tol=1e-4, v0=start
    )
    vectors -= np.outer(unit(root), unit(root) @ vectors)  # The stationary direction says nothing.
    return np.asarray(unit(vectors / (1 - damping * values)), np.float32)


def placed(vectors: FloatArray, anchors: FloatArray, coordinates: FloatArray) -> FloatArray:
    """Any case's unit coordinates, from those of its nearest anchors.

    These weigh as in the mixture of them that best rebuilds the case, so anchors that repeat each
    other share one vote. Stored cases are placed the same way as queries, so a copy lands on its
    original.
    """
    neighbours, cosines = _nearest(vectors @ anchors.T, min(QUERY_NEIGHBOURS, len(anchors)))
    near = anchors[neighbours]
    gram = near @ near.mT + RIDGE * np.eye(near.shape[1], dtype=np.float32)
    weights = np.linalg.solve(gram, cosines[..., None])[..., 0].clip(0)
    return unit(np.einsum("nk,nkd->nd", weights, coordinates[neighbours]))


def with_diffusion(
    appearance: FloatArray, vectors: FloatArray, model: Model, share: float
) -> FloatArray:
    """Unit vectors: `appearance`, and then where `vectors` lie among the model's anchors."""
    place = placed(vectors, model["anchors"], model["coordinates"])
    share *= min(1, len(model["anchors"]) / FULL_GRAPH)
    return unit(np.hstack([(1 - share) ** 0.5 * appearance, share**0.5 * place]))


def _nearest(similarity: FloatArray, k: int) -> tuple[IntArray, FloatArray]:
    places = np.argpartition(similarity, -k, axis=1)[:, -k:]
    return places, np.take_along_axis(similarity, places, 1)
