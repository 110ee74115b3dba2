"""Compute the embeddings of the phrases by which likecase tells modality and anatomy.

Usage: python benchmarks/image_kinds.py

Run it after changing the phrases or the default image-text network.
"""

import numpy as np

from likecase.features.network.image_kinds import EMBEDDINGS, PHRASES
from likecase.features.network.network import SIGLIP2
from likecase.features.text.text_tower import text_tower

if __name__ == "__main__":
    embed = text_tower(SIGLIP2)
    np.save(EMBEDDINGS, np.array([list(map(embed, row)) for row in PHRASES], np.float16))
