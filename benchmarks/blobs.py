"""Blob extraction against the same pipeline on scikit-learn's GaussianMixture, on all cores.

Both mixtures start from the same parameters. The peer stops by its default rule, which is looser
than ours. It runs in single precision too, on threads and on BLAS's threads, and its better time
counts.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from likecase.arrays import FloatArray
from likecase.cases.picture import Picture
from likecase.features.blobs import mixture, segment
from likecase.features.blobs.mixture import Clustering
from likecase.parallel import WORKERS, threaded


def scikit_learn(points: FloatArray) -> Clustering:
    rows = np.ascontiguousarray(points.T)
    count, channels = rows.shape
    fits = []
    for k in mixture.COMPONENTS:
        model = GaussianMixture(
            k,
            reg_covar=mixture.RIDGE,
            weights_init=np.full(k, 1 / k),
            means_init=mixture.starting_means(points, k),
            precisions_init=np.tile(np.eye(channels), (k, 1, 1)),
        )
        try:
            model.fit(rows)
        except ValueError:  # A covariance that single precision left singular.
            model.fit(rows.astype(float))
        likelihood = float(model.score(rows))
        parameters = k * (channels + 1) * (channels + 2) / 2 - 1
        fits.append((count * likelihood - parameters / 2 * np.log(count), likelihood, model))
    _, likelihood, model = max(fits, key=lambda fit: fit[0])
    return Clustering(model.predict(rows), model.n_components, likelihood)


def measure(
    pictures: list[Picture], cluster: Callable[[FloatArray], Clustering], spread: Callable
) -> tuple[float, float]:
    """Seconds an image, and the mean log-likelihood of a pixel."""
    likelihoods = []

    def recorded(points: FloatArray) -> Clustering:
        found = cluster(points)
        likelihoods.append(found.log_likelihood)
        return found

    segment(pictures[0], cluster=cluster)  # Imports are no part of the time.
    start = time.perf_counter()
    list(spread(lambda picture: segment(picture, cluster=recorded), pictures))
    return (time.perf_counter() - start) / len(pictures), float(np.mean(likelihoods))


def read(path: Path) -> Picture:
    with Image.open(path) as file:
        image = file.convert("RGB")
    is_grey = not np.ptp(np.asarray(image), axis=2).any()
    return Picture(image.convert("L") if is_grey else image)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of JPEG or PNG images")
    parser.add_argument("--images", type=int, default=100, help="how many, evenly spaced")
    options = parser.parse_args()
    paths = sorted(
        p for p in options.folder.rglob("*") if p.suffix.lower() in {".jpg", ".jpeg", ".png"}
    )
    if not paths or options.images < 1:
        parser.error(f"There are no images to measure in {options.folder}.")
    pictures = [read(p) for p in paths[:: max(len(paths) // options.images, 1)][: options.images]]
    warnings.simplefilter("ignore", ConvergenceWarning)

    results = {
        "likecase, threads": measure(pictures, mixture.cluster, threaded),
        "scikit-learn, threads": measure(pictures, scikit_learn, threaded),
        "scikit-learn, BLAS threads": measure(pictures, scikit_learn, map),
    }
    print(f"{len(pictures)} images, {WORKERS} cores")
    print(f"{'':28}{'seconds an image':>18}{'log-likelihood':>16}")
    for name, (seconds, likelihood) in results.items():
        print(f"{name:28}{seconds:18.4f}{likelihood:16.4f}")
    ours, *peers = (seconds for seconds, _ in results.values())
    print(f"likecase is {min(peers) / ours:.1f}× as fast as the better peer.")


if __name__ == "__main__":
    main()
