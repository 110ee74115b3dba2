"""Pictures and volumes with one planted lesion, whose place and kind are known."""

import numpy as np
import SimpleITK as sitk
from samples import save, table
from scan_samples import itk_file
from scipy import ndimage

SHAPE, SIDE = (108, 126), 24
KINDS = {"bright": 250, "dark": 30}


def tissue(seed, shape=SHAPE):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return (135 + 12 * noise / noise.std()).clip(80, 190).astype(np.uint8)


def planted(seed):
    """Pixels, the lesion's box, and its kind, which alternates with the seed."""
    x, y = np.random.default_rng([seed, 1]).integers(8, 76, 2).tolist()
    pixels, kind = tissue(seed), list(KINDS)[seed % 2]
    pixels[y : y + SIDE, x : x + SIDE] = KINDS[kind]
    return pixels, (x, y, SIDE, SIDE), kind


def planted_volume(seed, at=2):
    """The same on one of five slices, with its mask."""
    pixels, (x, y, _, _), kind = planted(seed)
    voxels = np.array([pixels if n == at else tissue([seed, n]) for n in range(5)], np.int16)
    voxels[:, 3, 3:-3], voxels[:, -4, 3:-3] = 0, 255  # So that every slice is toned alike.
    mask = np.zeros(voxels.shape, np.uint8)
    mask[at, y : y + SIDE, x : x + SIDE] = 1
    return voxels, mask, kind


def volume_file(path, voxels, order=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = sitk.GetImageFromArray(voxels)
    image.SetSpacing((1, 1, 4))
    return itk_file(path, image, order)


def boxed_pictures(folder, patients):
    """A manifest with one marked picture of each patient."""
    rows = [("path", "label", "patient", "x", "y", "width", "height")]
    for n in range(patients):
        pixels, box, kind = planted(n)
        rows.append((save(folder / f"{n}.png", pixels), kind, f"P{n}", *box))
    return table(folder / "cases.csv", rows)


def is_inside(found, box):
    """Whether the centre of one box lies in another."""
    centre = np.add(found[:2], np.divide(found[2:], 2))
    return bool((box[:2] <= centre).all() and (centre <= np.add(box[:2], box[2:])).all())
