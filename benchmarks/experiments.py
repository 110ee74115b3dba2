"""The PD-LST paper's experiments: its whole grid, Fisher and VLAD, and a brain's features.

Usage: python benchmarks/experiments.py DATA [--limit N]
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas
from PIL import Image
from samples import manifest, sample
from skimage.feature import fisher_vector
from sklearn.mixture import GaussianMixture
from timing import arguments, best_of, machine

import likecase
from likecase.encoding.aggregates import Fisher, Vlad, fisher, vlad
from likecase.features.local import Local

CROPS = 379
GRID = {
    "words": [1000],
    "latent_topics": range(50, 601, 50),
    "links": [step / 20 for step in range(1, 21)],
    "keep": [step / 10 for step in range(1, 10)],
}


def rooted(values):
    values = np.sign(values) * np.sqrt(np.abs(values))
    return values.ravel() / np.linalg.norm(values)


def plain_vlad(points, centres):
    points = points.astype(np.float32)
    words = ((centres**2).sum(1) - 2 * points @ centres.T).argmin(1)
    return rooted(np.array([(points[words == n] - c).sum(0) for n, c in enumerate(centres)]))


def plain_fisher(points, priors, means, variances):
    z = (points[:, None] - means) / np.sqrt(variances)
    squares = z * z
    logs = np.log(priors) - (squares.sum(2) + np.log(variances).sum(1)) / 2
    posteriors = np.exp(logs - logs.max(1, keepdims=True))
    posteriors /= posteriors.sum(1, keepdims=True)
    first, second = (np.einsum("nk,nkd->kd", posteriors, part) for part in (z, squares - 1))
    return rooted(np.array([first, second / np.float32(2**0.5)]) / np.sqrt(priors)[:, None])


def scikit_mixture(priors, means, variances):
    mixture = GaussianMixture(len(priors), covariance_type="diag")
    mixture.weights_, mixture.means_, mixture.covariances_ = priors, means, variances
    mixture.precisions_cholesky_ = variances**-0.5
    return mixture


def as_ours(vectors, clusters):
    """scikit-image adds the priors' gradients, and gives the deviations' the opposite sign."""
    first, second = np.split(np.array(vectors)[:, clusters:], 2, axis=1)
    joined = np.hstack([first, -second])
    return joined / np.linalg.norm(joined, axis=1, keepdims=True)


def race(title, ours, theirs, converted=np.array):
    # The root magnifies rounding errors near zero, so it is undone for the comparison.
    a, b = (vectors * np.abs(vectors) for vectors in (ours(), converted(theirs())))
    np.testing.assert_allclose(a, b, rtol=1e-3, atol=5e-5, err_msg=title)
    mine, other = best_of(5, ours, theirs)
    print(f"  {title}: {1000 * mine:.0f} ms against {1000 * other:.0f} ms, {other / mine:.1f}×")


def aggregates(paths):
    cases = [Local()(likecase.Picture(Image.open(path))) for path in paths]
    centres = Vlad().codebook(np.concatenate(cases))["centres"]
    model = Fisher().codebook(np.concatenate(cases))
    reduced = [(case - model["origin"]) @ model["axes"] for case in cases]
    gaussians = [model[name] for name in ("priors", "means", "variances")]
    mixture = scikit_mixture(*gaussians)
    print(f"{len(cases)} crops' descriptors, {len(centres)} centres, equal results")
    race(
        "Fisher against scikit-image",
        lambda: fisher(reduced, model),
        lambda: [fisher_vector(case, mixture, improved=True) for case in reduced],
        lambda vectors: as_ours(vectors, mixture.n_components),
    )
    race(
        "Fisher against plain NumPy",
        lambda: fisher(reduced, model),
        lambda: [plain_fisher(case, *gaussians) for case in reduced],
    )
    race(
        "VLAD against plain NumPy",
        lambda: vlad(cases, centres),
        lambda: [plain_vlad(case, centres) for case in cases],
    )


def whole_grid(rows, collection):
    """The descriptors are stored beforehand. The sweep fits its own dictionary and topics."""
    collection.add(rows, methods=["bovw"])
    start = time.perf_counter()
    results = likecase.sweep(collection, GRID, k=10, protocol="leave-one-out").rows()
    seconds = time.perf_counter() - start
    print(f"The whole grid, {len(results):,} settings at {len(rows)} crops: {seconds:.1f} s")


def brain(folder, collection):
    files = {"pet": "pet.nii.gz", "mr": "t1.nii.gz", "atlas": "atlas_aal.nii.gz"}
    subject = {"patient": "template", **{name: str(folder / file) for name, file in files.items()}}
    [seconds] = best_of(1, lambda: collection.add(pandas.DataFrame([subject])))
    values = collection.region_table().size
    print(f"A brain's eight features, from files to {values} stored values: {seconds:.1f} s")


def main(data, limit, scratch):
    print(machine())
    nodules = manifest(data, "lung-nodules")
    # Never fewer: a crop with a Gaussian to itself has a gradient of nothing but rounding error.
    aggregates(sample(nodules, CROPS)["path"])
    brain(data / "formats" / "brain-atlas", likecase.Collection(scratch / "brain"))
    whole_grid(sample(nodules, limit), likecase.Collection(scratch / "nodules"))


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--limit", type=int, default=CROPS, help="nodule crops in the grid")
    with tempfile.TemporaryDirectory() as scratch:
        main(**vars(parser.parse_args()), scratch=Path(scratch))
