"""The modality and anatomy that an image-text network sees in a picture, with nothing fitted.

`image_kinds.npy` holds the default network's embeddings of PHRASES, so that indexing needs no
text tower. `benchmarks/image_kinds.py` computes them again.
"""

from functools import cache
from pathlib import Path

import numpy as np

from likecase.arrays import FloatArray, unit

MODALITIES = ("a ct scan", "an mri", "an x-ray", "an ultrasound", "an angiogram")
ANATOMY = ("brain", "neck", "chest", "abdomen", "pelvis", "spine", "knee", "breast")
PHRASES = [[f"{modality} of the {part}" for part in ANATOMY] for modality in MODALITIES]
EMBEDDINGS = Path(__file__).with_suffix(".npy")
CHANNELS = 768

MODALITY_SHARPNESS, KIND_SHARPNESS = 100, 50
"""What turns cosines into logits."""


def kind_profiles(embeddings: FloatArray) -> list[FloatArray]:
    """Two unit vectors for each image embedding: its modality, and its modality and anatomy.

    They are the roots of probabilities, so their cosine is the Bhattacharyya coefficient.
    """
    cosines = np.einsum("nc,mac->nma", unit(embeddings), _phrase_embeddings())
    of_modalities, of_kinds = cosines.mean(2), cosines.reshape(len(cosines), -1)
    return [_roots(MODALITY_SHARPNESS * of_modalities), _roots(KIND_SHARPNESS * of_kinds)]


def _roots(logits: FloatArray) -> FloatArray:
    return unit(np.exp((logits - logits.max(1, keepdims=True)) / 2))


@cache
def _phrase_embeddings() -> FloatArray:
    return np.asarray(np.load(EMBEDDINGS), np.float32)
