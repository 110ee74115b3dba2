"""A COCO annotation file as a table, with one row a box."""

import json
import math
import os
from collections import defaultdict
from typing import Any

from likecase.cases.annotation import COLUMNS, Shape
from likecase.errors import LikecaseError
from likecase.sources.entry import canonical
from likecase.sources.tables.columns import column_name
from likecase.sources.tables.table import Table, table_of
from likecase.sources.tables.text import read_bytes

STANDARD_KEYS = ("id", "file_name", "width", "height", "license", "date_captured", "path")
"""What COCO says of every image, and a case does not need."""


def looks_like_coco(path: str) -> bool:
    """A quick look at the start of a JSON file."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        start = file.read(2**20)
    has_keys = b'"file_name"' in start or b'"category_id"' in start
    return has_keys and (b'"images"' in start or b'"annotations"' in start)


def coco_table(path: str, *, whole_images: bool = False) -> Table:
    """With `whole_images`, an image that has boxes also gets a row with all their labels."""
    try:
        rows = _rows(json.loads(read_bytes(path)), whole_images)
    except (
        ValueError,
        OverflowError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise LikecaseError(
            f"{path} is no COCO file, with images, annotations and categories: {cause}."
            + " For a set with masks, index its folder with --masks."
            * path.endswith("dataset.json")
        ) from None
    if not rows:
        raise LikecaseError(f"{path} lists no images.")
    return table_of(path, canonical(path), rows)


def _rows(coco: dict[str, Any], whole_images: bool) -> list[dict[str, object]]:
    names = {category["id"]: str(category["name"]) for category in coco.get("categories", ())}
    annotations = defaultdict(list)
    for annotation in coco.get("annotations", ()):
        annotations[annotation["image_id"]].append(annotation)
    rows: list[dict[str, object]] = []
    for image in coco["images"]:
        own = {
            column_name(key): value
            for key, value in image.items()
            if key not in STANDARD_KEYS and not key.endswith("url") and isinstance(value, str | int)
        }
        whole = {"file_name": image["file_name"], **own, "label": ""}
        labels = []
        for annotation in annotations[image["id"]]:
            labels.append(names.get(annotation["category_id"], str(annotation["category_id"])))
            rows.append(whole | {"label": labels[-1]} | _box(annotation, image))
        if whole_images or not labels:
            rows.append(whole | {"label": "|".join(labels)})
    return rows


def _box(annotation: dict[str, Any], image: dict[str, Any]) -> dict[str, int]:
    """Its `bbox`, or else the box around its polygons, in whole pixels within the image."""
    polygons = annotation.get("segmentation")
    if annotation.get("bbox"):
        left, top, width, height = map(float, annotation["bbox"])
        xs, ys = [left, left + width], [top, top + height]
    elif polygons and isinstance(polygons, list):
        numbers = [float(number) for polygon in polygons for number in polygon]
        xs, ys = numbers[::2], numbers[1::2]
    else:
        return {}
    (x, width), (y, height) = _span(xs, image.get("width")), _span(ys, image.get("height"))
    return dict(zip(COLUMNS[Shape.BOX], (x, y, width, height), strict=True))


def _span(places: list[float], limit: float | None) -> tuple[int, int]:
    """The start and length along one axis. Drawing tools let a box be dragged past the edge."""
    start, stop = round(max(min(places), 0)), round(min(max(places), limit or math.inf))
    return start, max(stop - start, 1)
