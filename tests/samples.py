"""Pictures, DICOM files and tables made for tests."""

import csv
from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import Dataset, uid
from scipy import ndimage

from likecase import Picture
from likecase.features.local import Local
from likecase.store.cases import CaseSet

PYDICOM = Path(str(files("pydicom"))) / "data" / "test_files"
KINDS = ("rows", "columns", "blot")


def picture(kind="blot", seed=0, shape=(64, 80)):
    """A texture of one of three kinds over smooth noise, spanning 0–255."""
    random = np.random.default_rng([seed, KINDS.index(kind)])
    y, x = np.mgrid[: shape[0], : shape[1]] / max(shape)
    phase = random.uniform(0, 2 * np.pi)
    patterns = {
        "rows": np.sin(20 * y + phase),
        "columns": np.sin(20 * x + phase),
        "blot": 4
        * np.exp(-((x - x.mean()) ** 2 + (y - y.mean()) ** 2) / random.uniform(0.03, 0.08)),
    }
    noise = ndimage.gaussian_filter(random.normal(size=shape), 2)
    values = patterns[kind] + 0.4 * noise / noise.std()
    return np.rint(255 * (values - values.min()) / np.ptp(values)).astype(np.uint8)


def central(crop):
    return Local()(Picture(Image.fromarray(crop)))


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def dataset(pixels, photometric="MONOCHROME2", **tags):
    made = Dataset()
    made.SOPClassUID, made.Modality = uid.CTImageStorage, "CT"
    made.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    for tag, value in tags.items():
        setattr(made, tag, value)
    return made


def save_dicom(path, pixels, photometric="MONOCHROME2", **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset(pixels, photometric, **tags).save_as(path, enforce_file_format=True)
    return path


def item(**tags):
    made = Dataset()
    made.update(tags)
    return made


def table(path, rows, **options):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **options).writerows(rows)
    return path


def study(folder, each=8):
    """A manifest of `each` pictures of each kind. A patient has two; odd patients are at site B."""
    rows = [("path", "label", "patient", "site")]
    for kind in KINDS:
        for n in range(each):
            save(folder / "images" / f"{kind}{n}.png", picture(kind, n))
            rows.append((f"images/{kind}{n}.png", kind, f"{kind}-{n // 2}", "AB"[n // 2 % 2]))
    return table(folder / "labels.csv", rows)


def names(hits):
    return [hit.path.stem for hit in hits]


def roster(collection):
    cases = collection._store.cases
    numbers, patients = cases.ordered(cases.numbers())
    return CaseSet(numbers, patients, cases.column("label").at(numbers))


def stored_bytes(collection):
    return b"".join(path.read_bytes() for path in collection.folder.rglob("*") if path.is_file())


def photograph(seed=0, shape=(160, 160)):
    """Detail at several scales, as a real picture has, spanning 0–255."""
    random = np.random.default_rng(seed)
    values = sum(
        size * ndimage.gaussian_filter(random.normal(size=shape), size) for size in (1.5, 3, 6)
    )
    return np.rint(255 * (values - values.min()) / np.ptp(values)).astype(np.uint8)
