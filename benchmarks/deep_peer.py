"""What a capable user assembles: a network's own embedding under PyTorch, and cosine search.

Usage: python benchmarks/deep_peer.py NETWORK trial
       python benchmarks/deep_peer.py NETWORK index MANIFEST VECTORS.npy PRECISION BATCH
       python benchmarks/deep_peer.py NETWORK search IMAGE VECTORS.npy PRECISION

NETWORK is dinov2 or siglip2. Of SigLIP 2 only the vision tower is loaded.
"""

import csv
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

if sys.argv[2] != "trial":  # The trial downloads the weights. Timed runs ask no server.
    os.environ.setdefault("HF_HUB_OFFLINE", "1")

import numpy as np
import torch
import transformers
from PIL import Image

SIDE = 224
NETWORKS = {
    "dinov2": ("Dinov2Model", "facebook/dinov2-small", Image.Resampling.BICUBIC),
    "siglip2": ("SiglipVisionModel", "google/siglip2-base-patch16-224", Image.Resampling.BILINEAR),
}
SCALING = {"dinov2": [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], "siglip2": [0.5, 0.5]}
KIND, WEIGHTS, RESAMPLE = NETWORKS[sys.argv[1]]
MEAN, STD = 255 * np.float32(SCALING[sys.argv[1]])
PRECISIONS = ("cast", "autocast", "float32")
"""The first two are bf16. On a CPU without it, the last is the quickest."""
BATCHES = (2, 4, 8, 16)


def network(precision):
    dtype = torch.bfloat16 if precision == "cast" else torch.float32
    model = getattr(transformers, KIND).from_pretrained(WEIGHTS, dtype=dtype).eval()

    @torch.inference_mode()
    def embed(pixels):
        with torch.autocast("cpu", torch.bfloat16, enabled=precision == "autocast"):
            tokens = model(torch.from_numpy(pixels).permute(0, 3, 1, 2).to(dtype)).pooler_output
        return torch.nn.functional.normalize(tokens.float()).numpy()

    return embed


def prepared(row):
    image = Image.open(row["path"])
    if row.get("width"):
        x, y, width, height = (float(row[name]) for name in ("x", "y", "width", "height"))
        x, y, reach = x + width / 2, y + height / 2, max(width, height)
        image = image.crop((x - reach, y - reach, x + reach, y + reach))
    image = image.convert("RGB").resize((SIDE, SIDE), RESAMPLE)
    return (np.asarray(image, np.float32) - MEAN) / STD


def trial():
    """Print the best precision, then the best batch size for it, and their images a second."""

    def rate(embed, batch):
        pixels = np.random.default_rng(0).standard_normal((batch, SIDE, SIDE, 3), np.float32)
        seconds = []
        for _ in range(max(2, 8 // batch)):
            start = time.perf_counter()
            embed(pixels)
            seconds.append(time.perf_counter() - start)
        return batch / min(seconds)

    networks = {precision: network(precision) for precision in PRECISIONS}
    precision = max(networks, key=lambda name: rate(networks[name], 4))
    best, batch = max((rate(networks[precision], batch), batch) for batch in BATCHES)
    print(json.dumps([precision, batch, best]))


def index(manifest, output, precision, batch):
    with open(manifest) as file:
        rows = [{**r, "path": Path(manifest).parent / r["path"]} for r in csv.DictReader(file)]
    batches = [rows[at : at + int(batch)] for at in range(0, len(rows), int(batch))]
    with ThreadPoolExecutor(1) as decoder:
        decoded = decoder.map(lambda some: np.stack([prepared(row) for row in some]), batches)
        np.save(output, np.concatenate(list(map(network(precision), decoded))))
    Path(output).with_suffix(".txt").write_text("\n".join(str(row["path"]) for row in rows))


def search(image, vectors, precision):
    scores = np.load(vectors) @ network(precision)(prepared({"path": image})[None])[0]
    paths = Path(vectors).with_suffix(".txt").read_text().splitlines()
    for place in np.argsort(-scores)[:10]:
        print(f"{scores[place]:.3f} {paths[place]}")


if __name__ == "__main__":
    {"trial": trial, "index": index, "search": search}[sys.argv[2]](*sys.argv[3:])
