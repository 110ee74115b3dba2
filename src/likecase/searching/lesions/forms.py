"""The forms in which cases and queries are seen. Features of two forms cannot be compared well."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from enum import Enum

import numpy as np

from likecase.arrays import IntArray
from likecase.cases.case import Kind
from likecase.cases.geometry import Geometry
from likecase.cases.picture import POINT_SIDE, Item
from likecase.cases.record import Record
from likecase.cases.scan import Scan
from likecase.store.store import Store

SAMPLE = 200


class Form(Enum):
    """Each has its name for one query, and for many cases."""

    WHOLE = "a whole picture", "whole pictures"
    SERIES = "a whole series", "whole series"
    BOXED = "a marked region of a picture", "marked regions of pictures"
    """By a box or a mask."""
    POINT = "a point in a picture", "points in pictures"
    CROP = "a small crop", "small crops"
    """As large as what is cut out around a point."""
    ONE_PLANE = "a lesion on a lone slice", "lesions on lone slices"
    MASKED_SOLID = "a lesion with a mask in a volume", "lesions with masks in volumes"
    SOLID = "a box or point in a volume", "boxes or points in volumes"
    OTHER = "not an image", "not images"

    def __init__(self, one: str, many: str) -> None:
        self.one, self.many = one, many


FLAT_LESIONS = Form.BOXED, Form.POINT
SOLID_LESIONS = Form.MASKED_SOLID, Form.SOLID
LESIONS = *FLAT_LESIONS, Form.ONE_PLANE, *SOLID_LESIONS


class Mix(Counter[Form]):
    """How many of some cases have each form."""

    @classmethod
    def of(cls, store: Store, numbers: IntArray) -> Mix:
        """Of a sample of the cases, if they are many."""
        if len(numbers) > SAMPLE:
            numbers = np.random.default_rng(0).choice(numbers, SAMPLE, replace=False)
        return cls(map(form_of_case, store.cases.numbered(numbers)))

    def share(self, forms: Iterable[Form]) -> float:
        return sum(self[form] for form in forms) / max(self.total(), 1)

    @property
    def commonest(self) -> Form:
        return max(Form, key=self.__getitem__)


def form_of_case(record: Record) -> Form:
    annotation = record.annotation
    if record.kind not in (Kind.PICTURE, Kind.VOLUME):
        return Form.OTHER
    if not annotation:
        return _unmarked_form(record.geometry)
    if record.kind is Kind.VOLUME:
        return Form.MASKED_SOLID if annotation.mask else Form.SOLID
    if record.geometry.key_slice is not None:
        return Form.ONE_PLANE
    return Form.POINT if annotation.region and annotation.region.is_point else Form.BOXED


def form_of_item(item: Item, kind: Kind) -> Form:
    """`kind` is that of the input that the item was read from."""
    if kind not in (Kind.PICTURE, Kind.VOLUME):
        return Form.OTHER
    if isinstance(item, Scan) and not item.displayed and (lesion := item.volume.lesion):
        if kind is Kind.PICTURE:
            return Form.ONE_PLANE
        return Form.SOLID if lesion.mask is None else Form.MASKED_SOLID
    if item.is_marked and (region := item.key.region):
        return Form.POINT if region.is_point else Form.BOXED
    return _unmarked_form(item.geometry)


def _unmarked_form(geometry: Geometry) -> Form:
    if (geometry.slices or 1) > 1:
        return Form.SERIES
    is_crop = geometry.size and all(abs(side - POINT_SIDE) <= 1 for side in geometry.size)
    return Form.CROP if is_crop else Form.WHOLE
