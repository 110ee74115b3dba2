"""Copies with known originals, and wrong labels at known places, planted in the public sets."""

import io
import zlib

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps
from samples import manifest

SETS = "teaching-file teaching-cases skin fundus chest histology brain-tumours lung-nodules".split()  # noqa: SIM905
BICUBIC = Image.Resampling.BICUBIC


def shifted(image, random):
    x, y = random.choice([-1, 1], 2) * random.uniform(0.02, 0.1, 2) * image.size
    return image.crop((x, y, x + image.width, y + image.height))


def cropped(image, random):
    left, top, right, bottom = random.uniform(0, 0.18, 4) * np.tile(image.size, 2)
    return image.crop((left, top, image.width - right, image.height - bottom))


def padded(image, random):
    margins = (random.uniform(0, 0.25, 4) * np.tile(image.size, 2)).astype(int).tolist()
    return ImageOps.expand(image, tuple(margins), random.choice(["black", "white", "grey"]))


def rescaled(image, random):
    """One in three is stretched too. None gets smaller than 28 px, the size of MedMNIST."""
    stretch = random.choice([1, 1, random.uniform(0.75, 1.33)])
    size = np.multiply(image.size, (stretch, 1)) * 2 ** random.uniform(-1.3, 0.7)
    return image.resize(tuple(size.clip(28).astype(int).tolist()), BICUBIC)


def turned(image, random):
    if random.random() < 0.5:
        return image.rotate(90 * random.integers(1, 4), expand=True)
    return image.rotate(random.choice([-1, 1]) * random.uniform(3, 30), BICUBIC)


def mirrored(image, random):
    return ImageOps.mirror(image) if random.random() < 0.7 else ImageOps.flip(image)


def recoloured(image, random):
    gamma = 2 ** random.uniform(-0.8, 0.8)
    image = image.point(lambda value: round(255 * (value / 255) ** gamma))
    return [
        ImageEnhance.Contrast(image).enhance(random.uniform(0.6, 1.4)),
        ImageOps.colorize(image.convert("L"), "navy", "wheat"),
        ImageOps.equalize(image.convert("L")),
        ImageOps.invert(image),
    ][random.integers(4)]


def captioned(image, random):
    image, height = image.copy(), max(5, round(image.height * random.uniform(0.05, 0.09)))
    top = random.choice([0.02, 0.85]) * image.height
    draw = ImageDraw.Draw(image)
    if random.random() < 0.5:
        draw.rectangle((0, top, image.width, top + 1.3 * height), "black")
    text = f"Figure {random.integers(1, 20)}. Case {random.integers(10**5)}"
    draw.text((0.04 * image.width, top), text, "white", ImageFont.load_default(height))
    return image


SINGLE = (shifted, cropped, padded, rescaled, turned, mirrored, recoloured, captioned)


def compressed(image, random):
    """A tiny picture would not survive the lowest qualities."""
    lowest = 30 if min(image.size) > 64 else 75
    image.save(file := io.BytesIO(), "JPEG", quality=int(random.integers(lowest, lowest + 20)))
    return Image.open(file)


def two_changes(image, random):
    first, second = random.choice(SINGLE, 2, replace=False)
    return second(first(image, random), random)


CHANGES = (*SINGLE, compressed, two_changes)


def half(data, name, which):
    """The `design` or the `confirm` half of a set's patients, shuffled, as whole pictures."""
    rows = manifest(data, name)
    people = rows["patient"] if "patient" in rows else rows.path.str.rpartition("/")[2]
    sides = np.array([zlib.crc32(person.encode()) % 2 for person in people])
    rows = rows.assign(patient=people)[sides == (which == "confirm")]
    rows = rows.iloc[np.argsort([zlib.crc32(b"." + p.encode()) for p in rows.patient], stable=True)]
    return rows[["path", "label", "patient"]]


def with_copies(rows, each, folder, seed):
    """`rows` and `each` copies for each change, with the columns `original` and `change`."""
    import pandas

    random, copies = np.random.default_rng(seed), []
    folder.mkdir(parents=True, exist_ok=True)
    for n, place in enumerate(random.permutation(len(rows))[: each * len(CHANGES)]):
        row, change = rows.iloc[place], CHANGES[n % len(CHANGES)]
        with Image.open(row.path) as image:
            copy = change(image.convert("L" if image.mode == "L" else "RGB"), random)
        path = folder / f"{n}.{'jpg' if min(copy.size) > 64 else 'png'}"
        copy.save(path, quality=int(random.integers(70, 96)))
        copies.append((str(path), row.label, row.patient, row.path, change.__name__))
    rows = rows.assign(original=rows.path, change="")
    return pandas.concat([rows, pandas.DataFrame(copies, columns=rows.columns)], ignore_index=True)


def with_wrong_labels(labels, seed, share=0.1):
    """The labels with a share changed to another at random, and which those are."""
    random, labels = np.random.default_rng(seed), np.array(labels, object)
    names = sorted({name for cell in labels for name in cell.split("|")})
    is_wrong = random.permutation(len(labels)) < share * len(labels)
    for place in np.flatnonzero(is_wrong):
        own = labels[place].split("|")
        new = random.choice([name for name in names if name not in own])
        own[random.integers(len(own))] = new
        labels[place] = "|".join(sorted(own))
    return labels, is_wrong
