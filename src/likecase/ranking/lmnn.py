"""Large margin nearest neighbours (Weinberger and Saul 2009), with the PD-LST paper's settings."""

from dataclasses import dataclass

import numpy as np

from likecase.arrays import FloatArray, IntArray, squared_distances
from likecase.settings import setting

TARGETS = 3
PUSH = 0.5
ITERATIONS = 1000
MOST_POINTS = 1200


@dataclass(frozen=True)
class Lmnn:
    """Learns a linear map under which each point's nearest neighbours share its label."""

    dimensions: int = setting(3, "the dimensions that LMNN maps to", 1, 1000)

    def __call__(self, points: FloatArray, labels: IntArray) -> FloatArray:
        """The map L, values × dimensions, fitted by L-BFGS from the principal axes."""
        from scipy.optimize import minimize

        if len(np.unique(labels)) < 2:
            return np.eye(points.shape[1], dtype=np.float32)
        labels, centred = labels[:MOST_POINTS], points[:MOST_POINTS] - points[:MOST_POINTS].mean(0)
        scale = max(float(np.sqrt(centred.var(0).sum())), 1e-12)
        centred = centred / scale
        targets = target_neighbours(centred, labels)
        start = np.linalg.svd(centred, full_matrices=False)[2][: self.dimensions].T

        def objective(flat: FloatArray) -> tuple[float, FloatArray]:
            mapping = flat.reshape(start.shape).astype(centred.dtype)
            loss, slope = lmnn_loss(mapping, centred, labels, targets)
            return loss, slope.ravel().astype(float)

        found = minimize(
            objective,
            start.ravel().astype(float),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": ITERATIONS, "ftol": 1e-4},
        )
        return np.asarray(found.x.reshape(start.shape) / scale, np.float32)


def target_neighbours(points: FloatArray, labels: IntArray) -> IntArray:
    """Each point's nearest of its own label, and itself where there are too few."""
    distances = squared_distances(points, points)
    distances[labels[:, None] != labels] = np.inf
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :TARGETS]
    exists = np.isfinite(np.take_along_axis(distances, nearest, 1))
    return np.where(exists, nearest, np.arange(len(points))[:, None])


def lmnn_loss(
    mapping: FloatArray, points: FloatArray, labels: IntArray, targets: IntArray
) -> tuple[float, FloatArray]:
    """(1 − μ) Σ D_ij + μ Σ [1 + D_ij − D_il]₊, and its gradient."""
    mapped, rows = points @ mapping, np.arange(len(points))
    distances = squared_distances(mapped, mapped)
    impostors = np.where(labels[:, None] == labels, np.inf, distances)
    # The loss is a constant plus a weighted sum of distances, so its gradient is a Laplacian's.
    weights, constant = np.zeros_like(distances), 0.0
    for target in targets.T:
        real = target != rows
        inside = impostors < np.where(real, 1 + distances[rows, target], -1)[:, None]
        counts = np.count_nonzero(inside, axis=1)
        weights -= inside
        weights[rows, target] += counts + (1 - PUSH) / PUSH * real
        constant += counts.sum()
    degrees = weights.sum(0) + weights.sum(1)
    pull = degrees[:, None] * mapped - weights @ mapped - weights.T @ mapped
    loss = constant + np.einsum("ij,ij->", weights, distances, dtype=float)
    return PUSH * float(loss), 2 * PUSH * points.T @ pull
