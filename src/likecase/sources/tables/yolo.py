"""YOLO's text files, one for each picture, as a table with one row a box."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from likecase.errors import LikecaseError
from likecase.sources.discovery import walk
from likecase.sources.entry import canonical
from likecase.sources.folder_labels import SPLIT
from likecase.sources.formats import is_picture
from likecase.sources.tables.table import Table, table_of
from likecase.sources.tables.text import read_text

YAML_ENDINGS = (".yaml", ".yml")
NAME_FILES = ("classes.txt", "classes.names", "obj.names", "_darknet.labels")
LINE = re.compile(r"\s*\d{1,6}(\.0*)?(\s+-?[01](\.\d*)?(e-\d+)?|\s+\d(\.\d*)?e-\d+){4,}\s*", re.I)
"""A class, and then a box's centre and size or a polygon, in shares of the picture."""
BOX = ("x_centre", "y_centre", "width", "height")

Names = dict[int, str]
"""The name of each class, by its number."""


def looks_like_yolo(files: Iterable[str]) -> bool:
    """Whether one of the first text files that are not empty starts with a line of YOLO's."""
    texts = (path for path in files if path.endswith(".txt") and os.path.isfile(path))
    for path in islice((p for p in texts if os.access(p, os.R_OK) and os.path.getsize(p)), 50):
        with open(path, encoding="ascii", errors="replace") as file:
            if LINE.fullmatch(file.readline(100_000)):
                return True
    return False


def yolo_table(path: str, *, whole_images: bool = False) -> Table:
    """The boxes under a folder, beside a folder `labels`, or beside a data set's YAML file.

    With `whole_images`, a picture that has boxes also gets a row with all their labels.
    """
    top = canonical(path)
    if not os.path.isdir(top):
        top = os.path.dirname(top)
    elif inside := re.fullmatch(r"(.*)/labels(/[^/]+)?", top):
        top = inside[1]
    files = [file for file, _ in walk(top)]
    lists = dict(_class_lists(files if os.path.isdir(path) else [canonical(path), *files]))
    texts = {file for file in files if file.endswith(".txt")}
    rows: list[dict[str, object]] = []
    for picture in filter(is_picture, files):
        stem = os.path.splitext(picture)[0]
        places = ["/labels/".join(stem.rsplit("/images/", 1)) + ".txt", stem + ".txt"]
        text = next((place for place in places if place in texts), None)
        if not (text or "/images/" in picture):
            continue
        whole: dict[str, object] = {"path": picture, "label": ""}
        if split := next(filter(SPLIT.fullmatch, picture[len(top) :].split("/")), None):
            whole["split"] = split
        boxes = _boxes(text, _nearest(lists, text)) if text else []
        rows += [whole | box for box in boxes]
        if whole_images or not boxes:
            rows.append(whole | {"label": "|".join(str(box["label"]) for box in boxes)})
    if not any(BOX[0] in row for row in rows):
        raise LikecaseError(
            f"{path} is no table, and has no YOLO boxes: a .txt file for each picture, "
            "beside it or under labels/ where the picture is under images/."
        )
    return table_of(path, next(iter(lists), os.path.join(top, "*.txt")), rows)


def _boxes(path: str, names: Names) -> list[dict[str, object]]:
    boxes: list[dict[str, object]] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        if not LINE.fullmatch(line):
            raise LikecaseError(
                f"{path}, line {number}: a YOLO line is a class, x, y, width and height, "
                "in shares of the picture. Correct or delete it."
            )
        kind, *shares = map(float, line.split())
        if names and int(kind) not in names:
            raise LikecaseError(f"{path}, line {number}: the class {kind:g} has no name. Add one.")
        if len(shares) > 5:  # A polygon. A fifth number alone is a detector's confidence.
            xs, ys = shares[0:-1:2], shares[1::2]
            centre = [(min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2]
            shares = [*centre, max(xs) - min(xs), max(ys) - min(ys)]
        box = {name: f"{share:.8f}" for name, share in zip(BOX, shares, strict=False)}
        boxes.append({"label": names.get(int(kind), f"{kind:g}"), **box})
    return boxes


def _nearest(lists: dict[str, Names], path: str) -> Names:
    """The names in the file that shares most folders with `path`. A folder may hold two sets."""
    nearest = max(lists, key=lambda file: len(os.path.commonpath([file, path])), default="")
    return lists.get(nearest, {})


def _class_lists(files: list[str]) -> Iterator[tuple[str, Names]]:
    """Each file that names classes, and its names."""
    import yaml

    for path in files:
        names: object = None
        if os.path.basename(path) in NAME_FILES:
            names = read_text(path).strip().splitlines()
        elif path.lower().endswith(YAML_ENDINGS):
            try:
                settings = yaml.load(read_text(path), yaml.BaseLoader)  # All text: `no` stays "no".
            except yaml.YAMLError:
                raise LikecaseError(f"{path} is not valid YAML. Correct it.") from None
            names = settings.get("names") if isinstance(settings, dict) else None
        if isinstance(names, list | dict):
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            yield path, {int(n): name.strip() for n, name in pairs if _is_named(n, name)}


def _is_named(number: object, name: object) -> bool:
    return str(number).isdecimal() and isinstance(name, str)
