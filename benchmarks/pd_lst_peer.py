"""PD-LST from VLFeat, FAISS and scikit-learn: the fastest stack that we know of.

As a script, it indexes a manifest of 33×33 crops into an .npz file.
"""

import csv
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import faiss
import numpy as np
from PIL import Image
from scipy import sparse
from sklearn.decomposition import NMF
from vlsift.sift.sift import sift

WORDS, TOPICS, LINKS, KEEP = 1000, 300, 0.2, 0.2
PIXELS = sorted(np.ndindex(33, 33), key=lambda p: (p[0] - 16) ** 2 + (p[1] - 16) ** 2)[:100]
FRAMES = np.array([(y, x, 4, 0) for y, x in PIXELS], np.float32)


def describe(path):
    image = np.asarray(Image.open(path), np.float32)
    return sift(image, n_octaves=2, frames=FRAMES, compute_descriptor=True)[1]


def dictionary(descriptors):
    kmeans = faiss.Kmeans(128, WORDS, min_points_per_centroid=1)
    kmeans.train(descriptors)
    return kmeans.centroids


def counts(descriptors, words):
    nearest = faiss.knn(descriptors, words, 1)[1].reshape(-1, len(FRAMES))
    return np.array([np.bincount(row, minlength=len(words)) for row in nearest], np.float32)


def topics(histograms):
    model = NMF(TOPICS, solver="mu", beta_loss="kullback-leibler", random_state=0)
    return model.fit_transform(sparse.csr_matrix(histograms)), model.components_


def index(manifest, output):
    with open(manifest) as file:
        paths = [Path(manifest).parent / row["path"] for row in csv.DictReader(file)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        descriptors = np.concatenate(list(pool.map(describe, paths))).astype(np.float32)
    words = dictionary(descriptors)
    _, by_topic = topics(counts(descriptors, words))
    links = np.zeros(by_topic.shape)
    np.put_along_axis(links, np.argsort(-by_topic)[:, : round(LINKS * WORDS)], 1, 1)
    significance = np.linalg.matrix_power(links @ links.T / links.sum(), 19).sum(0) @ links
    kept = words[np.argsort(-significance)[: round(KEEP * WORDS)]]
    np.savez(output, words=kept, histograms=counts(descriptors, kept))


if __name__ == "__main__":
    index(*sys.argv[1:])
