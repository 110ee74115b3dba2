"""Thousands of tiny pictures, and a method under which they count as a large collection."""

import numpy as np
from samples import save, table

from likecase import Method
from likecase.encoding.adapted import Adapted
from likecase.features.protocol import PictureFeatures
from likecase.ranking.neighbours import cosine

LARGE = 1500
KINDS = 6


class Halves(PictureFeatures):
    key = "of pixels"
    is_embedding = True

    def __call__(self, picture):
        return np.asarray(picture.image, np.float32).reshape(2, -1)


PIXELS = Method("pixels", Halves(), Adapted(), cosine)


def crowd(folder, count, seed=0):
    """A manifest. A patient has two cases of one kind, and kinds differ in their looks."""
    kinds = np.random.default_rng(0).uniform(70, 180, (KINDS, 8, 8))
    random, rows = np.random.default_rng(seed), [("path", "label", "patient", "site")]
    for n in range(count):
        kind = n // 2 % KINDS
        pixels = (kinds[kind] + random.normal(0, 30, (8, 8))).clip(0, 255).astype(np.uint8)
        name = save(folder / f"scan-{seed}-{n:05}.png", pixels).name
        rows.append((name, f"kind {kind}", f"person-{seed}-{n // 2:05}", "AB"[n // 2 % 7 == 0]))
    return table(folder / "labels.csv", rows)
