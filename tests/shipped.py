"""Small sets of made-up images in the layouts in which public sets are shipped."""

import os
from pathlib import Path

import numpy as np
from PIL import Image
from samples import picture, save, save_dicom

QUICK = {"methods": ["bovw"], "settings": {"words": 8}}


def make(*paths, **tags):
    """An 80×64 picture or radiograph at each path, unlike those at any other."""
    for path in map(Path, paths):
        pixels = picture("rows", int.from_bytes(str(path).encode()) % 2**32 + len(str(path)))
        pixels[0, :32] = np.frombuffer(str(path).encode().ljust(32)[:32], np.uint8)
        if path.suffix in (".dcm", ".dicom"):
            save_dicom(path, pixels, Modality="DX", **tags)
        else:
            save(path, pixels)


def write(path, *lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join(lines) + "\n", "utf-8")
    return path


def mask(path, *boxes):
    image = Image.new("L", (80, 64))
    for x, y, width, height in boxes:
        image.paste(255, (x, y, x + width, y + height))
    save(Path(path), np.asarray(image))


def held(collection):
    """Each case's label, by its path and its box."""
    return {f"{os.path.relpath(c.path)} {c.region or ''}".strip(): c.label for c in collection}
