"""From nodule files to a searchable pruned index: likecase against the peer stack.

Usage: python benchmarks/pd_lst.py DATA
"""

import sys
import tempfile
from pathlib import Path

import faiss
import numpy as np
import pandas
import pd_lst_peer as peer
from timing import LIKECASE, best_of, machine, process

import likecase
from likecase.encoding.kmeans import kmeans
from likecase.encoding.plsa import plsa

SETTINGS = {"words": peer.WORDS, "latent_topics": peer.TOPICS}


def quality(paths):
    """Both sides' k-means on the same descriptors, and their topics on the same counts."""
    descriptors = np.concatenate([peer.describe(path) for path in paths])
    points = descriptors.astype(np.float32)
    ours, theirs = kmeans(descriptors, peer.WORDS), peer.dictionary(points)
    inertia = [faiss.knn(points, words, 1)[0].mean() for words in (ours, theirs)]
    counts = peer.counts(points, ours)
    predicted = np.matmul(*peer.topics(counts))
    likelihood = (counts * np.log(predicted / predicted.sum(1, keepdims=True) + 1e-30)).sum()
    print("  k-means inertia a descriptor: {:.0f} against {:.0f}".format(*inertia))
    print(
        f"  log-likelihood: {plsa(counts, peer.TOPICS).log_likelihood:.0f} against {likelihood:.0f}"
    )


def speed(manifest, scratch):
    def fresh():
        return tempfile.mkdtemp(dir=scratch)

    sets = [f"--set={name}={value}" for name, value in SETTINGS.items()]
    times = best_of(
        3,
        lambda: likecase.Collection(fresh()).add(manifest, methods=["pd-lst"], settings=SETTINGS),
        lambda: peer.index(manifest, scratch / "peer.npz"),
        lambda: process(*LIKECASE, "index", manifest, "-c", fresh(), "--method=pd-lst", *sets),
        lambda: process(sys.executable, peer.__file__, manifest, scratch / "peer.npz"),
    )
    for name, (ours, theirs) in (("in Python", times[:2]), ("whole process", times[2:])):
        print(f"  {name}: {ours:.2f} s against {theirs:.2f} s, {theirs / ours:.1f}×")


def main(data):
    print(machine())
    nodules = pandas.read_csv(data / "lung-nodules" / "labels.csv")
    nodules["path"] = [data / "lung-nodules" / path for path in nodules["path"]]
    with tempfile.TemporaryDirectory() as scratch:
        for size in (379, len(nodules)):
            print(f"{size} crops")
            nodules[:size].to_csv(manifest := Path(scratch, "manifest.csv"), index=False)
            speed(manifest, Path(scratch))
            quality(nodules["path"][:size])
    print("likecase --help: {:.2f} s".format(*best_of(5, lambda: process(*LIKECASE, "--help"))))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
