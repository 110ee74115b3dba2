"""The text, numbers and items that the tags of a dataset hold."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.datadict import dictionary_VR
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag, Tag
from pydicom.valuerep import STR_VR

from likecase.sources.dicom.series import Numbers

PrivateTag = tuple[int, str, int]
"""A private element's group, the name of its creator, and its offset in that creator's block."""

BINARY_NUMBERS = {"US": "u2", "SS": "i2", "FL": "f4", "FD": "f8"}


def text_of(dataset: Dataset, keyword: str) -> str:
    """A tag's values, joined by backslashes. Empty if it is absent or malformed.

    Plain values are decoded here, since pydicom's conversion takes ten times as long.
    """
    tag, kind = _described(keyword)
    element: Any = dataset.get_item(tag, keep_deferred=True)
    if element is None:
        return ""
    if isinstance(raw := element.value, bytes):
        if kind == "US" and len(raw) == 2 and element.is_little_endian:
            return str(int.from_bytes(raw, "little"))
        if kind in STR_VR and raw.isascii() and b"\x1b" not in raw:
            return raw.decode().strip(" \0")
    try:
        value = dataset[tag].value
    except ValueError:  # A malformed number does not make the pixels any less usable.
        return ""
    values = value if isinstance(value, MultiValue | list) else [value]
    return "\\".join(str(one) for one in values if one is not None).strip()


def numbers_of(dataset: Dataset, keyword: str, count: int | None = 1) -> Numbers:
    """The first `count` numbers, or all. Empty unless there are that many, and all are sound."""
    text = text_of(dataset, keyword)
    numbers = _numbers(text.split("\\")[:count]) if text else ()
    return numbers if count in (None, len(numbers)) else ()


def number_of(dataset: Dataset, keyword: str) -> float:
    """The first number, or 0 if there is none."""
    return (numbers_of(dataset, keyword) or (0.0,))[0]


def items_of(dataset: Dataset, keyword: str) -> Sequence[Dataset]:
    """The items of a sequence. Empty if it is absent."""
    tag, _ = _described(keyword)
    return dataset[tag].value or () if tag in dataset else ()


def items_for_frame(dataset: Dataset, frame: int, group: str) -> Sequence[Dataset]:
    """The items of an enhanced image's functional group: the frame's own, or the shared ones."""
    for kind, place in (("PerFrame", frame), ("Shared", 0)):
        groups = items_of(dataset, f"{kind}FunctionalGroupsSequence")
        if place < len(groups) and (items := items_of(groups[place], f"{group}Sequence")):
            return items
    return ()


def for_frame(dataset: Dataset, frame: int, group: str) -> Dataset:
    """Where an enhanced image keeps a group of tags. Other images keep them at the top."""
    items = items_for_frame(dataset, frame, group)
    return items[0] if items else dataset


def sop_class_of(dataset: Dataset) -> str:
    return text_of(dataset, "SOPClassUID") or text_of(dataset.file_meta, "MediaStorageSOPClassUID")


def private_value(dataset: Dataset, tag: PrivateTag) -> Any:
    """A private element's value, as bytes if it is as yet unparsed. None if it is absent."""
    group, creator, offset = tag
    for block in range(0x10, 0x20):
        owner: Any = dataset.get_item(BaseTag(group << 16 | block))
        if owner is None:
            break
        name = owner.value.decode("latin-1") if isinstance(owner.value, bytes) else str(owner.value)
        if name.strip(" \0").upper() == creator.upper():
            element = dataset.get_item(BaseTag(group << 16 | block << 8 | offset))
            return None if element is None else element.value
    return None


def private_numbers(dataset: Dataset, tag: PrivateTag, vr: str) -> Numbers:
    """A private element's numbers. Its `vr` is given because many files do not state it."""
    value = private_value(dataset, tag)
    if not isinstance(value, bytes):
        return _numbers(() if value is None else np.ravel(value).tolist())
    if vr not in BINARY_NUMBERS:
        return _numbers(value.strip(b" \0").split(b"\\"))
    order = ">" if dataset.original_encoding[1] is False else "<"
    dtype = np.dtype(order + BINARY_NUMBERS[vr])
    return _numbers(np.frombuffer(value, dtype, len(value) // dtype.itemsize).tolist())


def _numbers(values: Iterable[str | bytes | float]) -> Numbers:
    """Empty unless all are numbers of a sound size."""
    try:
        numbers = tuple(map(float, values))
    except ValueError:
        return ()
    return numbers if all(abs(number) < 1e30 for number in numbers) else ()


@cache
def _described(keyword: str) -> tuple[BaseTag, str]:
    return Tag(keyword), dictionary_VR(keyword)
