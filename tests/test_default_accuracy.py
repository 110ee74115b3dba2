"""A guard on the default method's accuracy, with its real weights.

The pictures are made from those that scikit-image and pydicom ship. Each threshold lies below what
the default reaches, and above what simpler methods do. Run with `-s` to see the figures.
"""

import os
from importlib.resources import files

import numpy as np
import pydicom
import pytest
from PIL import Image, ImageOps
from samples import PYDICOM
from scipy import ndimage

from likecase import Collection, Entry, LikecaseError, evaluate

SHIPPED = files("skimage") / "data"
SCENES = ["ihc.png", "retina.jpg", "cell.png", "microaneurysms.png", "gravel.png", "moon.png"]
SCANS = ["CT_small.dcm", "examples_overlay.dcm"]
LESIONS = ["round", "spiculated", "cavity", "faint"]
SIDE = 192

LEAST_MAP = {"views": 0.9, "lesions": 0.78}


def sources():
    found = {name: Image.open(SHIPPED / name).convert("L") for name in SCENES}
    for name in SCANS:
        values = pydicom.dcmread(PYDICOM / name).pixel_array.astype(float)
        found[name] = Image.fromarray((255 * (values - values.min()) / np.ptp(values)).astype("u1"))
    return found


def view(image, random):
    """A turned crop at any scale, with greys that are equalised and bent so as to tell nothing."""
    turned = ndimage.rotate(
        np.asarray(ImageOps.fit(image, (2 * SIDE,) * 2)),
        random.uniform(0, 360),
        reshape=False,
        order=1,
        mode="reflect",
    )
    side = int(random.uniform(0.35, 0.8) * len(turned))
    left, top = random.integers(len(turned) - side, size=2)
    crop = Image.fromarray(turned[top : top + side, left : left + side]).resize((SIDE, SIDE))
    greys = (np.asarray(ImageOps.equalize(crop)) / 255) ** random.uniform(0.6, 1.6)
    return 255 * greys + random.normal(0, random.uniform(0, 8), greys.shape)


def with_lesion(background, kind, random):
    """The picture with a lesion of this kind drawn anywhere in it, and the lesion's box."""
    radius, (x, y) = random.uniform(10, 20), random.integers(40, SIDE - 40, size=2)
    down, across = np.mgrid[-y : SIDE - y, -x : SIDE - x]
    distance, angle = np.hypot(across, down) / radius, np.arctan2(down, across)
    if kind == "spiculated":
        distance /= 0.85 + 0.3 * np.sin(random.integers(7, 12) * angle + random.uniform(0, 6))
    inside = (distance < 1) & (distance > 0.55 if kind == "cavity" else True)
    cover = ndimage.gaussian_filter(inside * 1.0, radius / 3 if kind == "faint" else 0.8)
    pixels = 0.7 * background * (1 - cover) + random.uniform(170, 240) * cover
    half = round(1.2 * radius)
    return pixels, (x - half, y - half, 2 * half, 2 * half)


def entries(task):
    """Views are to be matched by their source, and lesions by their kind, whatever they lie in."""
    random = np.random.default_rng(0)
    for name, image in sources().items():
        for n in range(8):
            pixels, label, box = view(image, random), name, None
            if task == "lesions":
                label = LESIONS[n % len(LESIONS)]
                pixels, box = with_lesion(pixels, label, random)
            pixels = pixels.clip(0, 255).astype(np.uint8)
            yield Entry(pixels, label=label, patient=f"{name} {n}", box=box)


def accuracy(folder, task, **options):
    """The mean average precision on held-out patients, of the one method that is indexed."""
    with Collection(folder / task) as collection:
        try:
            collection.add(list(entries(task)), **options)
        except LikecaseError as error:
            if "could not be downloaded" not in str(error) or os.environ.get("CI"):
                raise
            pytest.skip("the default's weights are not cached and cannot be downloaded")
        [figures] = evaluate(collection).values()
    print(f"{task} {options}: MAP {figures['map']:.3f}")
    return figures["map"]


@pytest.mark.parametrize("task", LEAST_MAP)
def test_the_default_keeps_its_accuracy(tmp_path, task):
    assert accuracy(tmp_path, task) >= LEAST_MAP[task]


@pytest.mark.parametrize(("task", "worse"), [("views", "bovw"), ("lesions", "embedding")])
def test_a_worse_default_would_fail_the_guard(tmp_path, task, worse):
    assert accuracy(tmp_path, task, methods=[worse]) < LEAST_MAP[task]
