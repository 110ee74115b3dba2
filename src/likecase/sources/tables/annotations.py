"""A row's annotation and slice, in whichever form the table gives them."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from likecase.cases.annotation import COLUMNS, Annotation, Shape
from likecase.errors import LikecaseError, UsageError
from likecase.sources.tables.columns import is_blank
from likecase.sources.tables.headings import FOUR_NUMBERS
from likecase.sources.tables.numerals import number_reader
from likecase.sources.tables.roles import Roles, flag
from likecase.sources.tables.table import Row, listed

BOX, MILLIMETRES = COLUMNS[Shape.BOX], COLUMNS[Shape.MILLIMETRES]
CORNERS = ("x_min", "y_min", "x_max", "y_max")
CENTRED = ("x_centre", "y_centre", "width", "height")
FORMS = (
    BOX,
    CORNERS,
    ("x", "y", "x_max", "y_max"),
    ("x_min", "y_min", "width", "height"),
    CENTRED,
    ("box",),
    ("corners",),
    ("x", "y"),
    ("x_centre", "y_centre"),
)
"""The roles that make up a box or a point in a picture, in order of preference."""
LARGEST = 100_000
NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
HOW = (
    "A box is x, y, width, height or x_min, y_min, x_max, y_max; "
    "a point is x, y or x, y, z or x_mm, y_mm, z_mm. --column ROLE=HEADING names a column."
)


class Mark(NamedTuple):
    annotation: Annotation | None = None
    slice: int | None = None
    mask_value: int | None = None
    """Also without a mask, by which a table of labels names a lesion that is already held."""


UNMARKED = Mark()


class AnnotationReader:
    def __init__(self, roles: Roles) -> None:
        self._roles, self._table = roles, roles.table
        self.columns: dict[str, str] = {}
        """Role → column, for all that mark something."""
        self._form = self._flat_form()
        self.has_flat_form = bool(self._form)
        self._use(self._form)
        if all(map(roles.candidates, MILLIMETRES)):
            self._use(MILLIMETRES)
        self._use(["z"] if self._form[:2] == ("x", "y") else [])
        self._use(["slice", "mask", "mask_value"])
        self._refuse_partial_forms()
        numeric = [column for role, column in self.columns.items() if role != "mask"]
        cells = (cell for column in numeric for cell in self._table.sample(column))
        self._number = number_reader(cells, self._table.separator, below=LARGEST)
        self.are_shares = self._are_shares()

    def take(
        self, row: Row, locate: Callable[[str], str], size: Callable[[], tuple[int, int] | None]
    ) -> Mark:
        """Remove the cells that mark something from the row, and return what they mark.

        `locate` finds a mask. `size` gives the picture's width and height, if it can be read.
        """
        if not self.columns:
            return UNMARKED
        flat = self._flat_numbers(row)
        point = self._numbers(row, MILLIMETRES)
        slice, value = (self._whole(row, role) for role in ("slice", "mask_value"))
        mask = row.pop(self.columns.get("mask", ""), "")
        if not is_blank(mask) and mask != "-":
            if flat or point:
                raise UsageError("Give one of a box, a point and a mask.")
            return Mark(Annotation.of(mask=locate(mask), mask_value=value), slice, value)
        if point and len(flat) < 4:
            return Mark(Annotation.of(point=point, millimetres=True), slice, value)
        if flat and self.are_shares:
            flat = _scaled(flat, size)
        if len(flat) == 4:
            return Mark(Annotation.of(box=_in_whole_pixels(flat)), slice, value)
        flat += self._numbers(row, ["z"]) if flat else []
        return Mark(Annotation.of(point=flat or None), slice, value)

    def describe(self) -> list[str]:
        """For each kind of mark that the table's first rows use, the headings that give it."""
        is_point = len(self._form) == 2
        kinds = {
            ("point" if is_point else "box") + " in shares of the picture" * self.are_shares: (
                (*self._form, "z") if is_point else self._form
            ),
            "point in millimetres": MILLIMETRES,
            "mask": ("mask",),
        }
        described = []
        for kind, roles in kinds.items():
            columns = [self.columns[role] for role in roles if role in self.columns]
            if columns and (self._table.sample(columns[0]) or columns[0] not in roles):
                described.append(f"{kind}: {listed(map(self._table.heading, columns))}")
        return described

    def _use(self, roles: Sequence[str]) -> None:
        self.columns |= {role: column for role in roles if (column := self._roles.column(role))}

    def _flat_form(self) -> tuple[str, ...]:
        complete = [form for form in FORMS if all(map(self._roles.candidates, form))]
        if complete:
            return max(complete, key=lambda form: sum(role in self._roles.given for role in form))
        if "box" in self._roles.given:
            return ()
        for column in filter(FOUR_NUMBERS.fullmatch, self._table.columns):
            boxes = [NUMBER.findall(cell) for cell in self._table.sample(column)]
            if any(boxes) and all(len(box) in (0, 4) for box in boxes):
                self._refuse_unknown_order(column, [list(map(float, box)) for box in boxes if box])
                self.columns["box"] = column
                return ("box",)
        return ()

    def _refuse_unknown_order(self, column: str, boxes: list[list[float]]) -> None:
        """Four numbers are x, y, width, height if in some row they cannot be two corners."""
        if all(right > left and bottom > top for left, top, right, bottom in boxes):
            heading = self._table.heading(column)
            raise LikecaseError(
                f"{self._table.name}: {heading} could hold x,y,width,height or two corners. "
                f"Say which with {flag('box', heading)} or {flag('corners', heading)}."
            )

    def _refuse_partial_forms(self) -> None:
        def has(role: str) -> bool:
            return bool(self._roles.candidates(role))

        needed: list[str] = []
        if len(self._form) in (0, 2):
            if has("x") or (has("y") and has("width")):
                needed += BOX if has("width") or has("height") else BOX[:2]
            if sum(map(has, CORNERS)) == 3:
                needed += CORNERS
        if has("z") and not has("z_mm"):
            needed += ("x", "y")
        if "z_mm" in self._table.columns or (has("x_mm") and not self._form):
            needed += MILLIMETRES if "z_mm" in self._table.columns or has("y_mm") else ()
        for form in (*FORMS, MILLIMETRES):
            if any(self._roles.given.get(role) and role not in self.columns for role in form):
                needed += form
        if missing := [role for role in needed if not has(role)]:
            row = self._table.header_row
            raise self._table.error(row, f"there is no column {missing[0]!r}. {HOW}")

    def _are_shares(self) -> bool:
        """Whether all boxes and points lie between 0 and 1, and so are shares of the picture."""
        has_fractions = False
        for _, numbers in self._table.each(self._flat_numbers) if self._form else ():
            if any(abs(number) > 1.01 for number in numbers):
                return False
            has_fractions = has_fractions or any(number % 1 for number in numbers)
        return has_fractions

    def _flat_numbers(self, row: Row) -> list[float]:
        """x, y, width, height, or x, y, or nothing."""
        form = self._form
        if len(form) == 1:
            numbers = [float(text) for text in NUMBER.findall(row.pop(self.columns[form[0]], ""))]
            if len(numbers) not in (0, 4) or not all(abs(number) < LARGEST for number in numbers):
                raise UsageError("its box is not 4 numbers. Give each box a row of its own.")
        else:
            numbers = self._numbers(row, form[:2])
            if numbers or "x_max" in form:  # Else a width is the picture's.
                numbers += self._numbers(row, form[2:], numbers)
        if len(numbers) < 4:
            return numbers
        if set(numbers) in ({0}, {-1}):  # How some tables write that there is no box.
            return []
        x, y, width, height = numbers
        if "x_max" in form or form == ("corners",):
            x, y = max(x, 0), max(y, 0)
            return [x, y, width - x, height - y]
        if form == CENTRED:
            left, top = max(x - width / 2, 0), max(y - height / 2, 0)
            return [left, top, x + width / 2 - left, y + height / 2 - top]
        return numbers

    def _numbers(self, row: Row, roles: Sequence[str], first: Sequence[float] = ()) -> list[float]:
        """Take the numbers of roles that are filled all or not at all. `first` go before them."""
        values = [self._value(row, role) for role in roles]
        numbers = [value for value in values if value is not None]
        if 0 < len(numbers) < len(values) or (numbers and roles[0] == "x_max" and not first):
            cells = ["" if value is None else f"{value:g}" for value in (*first, *values)]
            kind = "box" if first or roles[0] == "x_max" else "point"
            raise UsageError(f"the {kind} {','.join(cells)} is not {len(cells)} numbers.\n{HOW}")
        return numbers

    def _value(self, row: Row, role: str) -> float | None:
        cell = row.pop(self.columns.get(role, ""), "")
        if cell.isdecimal() and len(cell) < 10:
            return int(cell)
        return self._number(role, cell) if cell else None

    def _whole(self, row: Row, role: str) -> int | None:
        value = self._value(row, role)
        if value is not None and not (0 <= value < 1e9 and value % 1 == 0):
            raise UsageError(f"the {role} {value:g} is not a whole number from 0.")
        return None if value is None else int(value)


def _scaled(shares: list[float], size: Callable[[], tuple[int, int] | None]) -> list[float]:
    if not (sides := size()):  # The picture is named as unreadable when its turn comes.
        return []
    x, y, *extent = (share * side for share, side in zip(shares, sides * 2, strict=False))
    x, y = min(x, sides[0] - 1), min(y, sides[1] - 1)
    if not extent:
        return [round(x), round(y)]
    return [x, y, max(min(extent[0], sides[0] - x), 1), max(min(extent[1], sides[1] - y), 1)]


def _in_whole_pixels(box: list[float]) -> list[float]:
    """Keep a box that ends at the picture's edge from being rounded past it."""
    x, y, width, height = box
    if max(box) <= 1:
        return box
    widest = math.ceil(x + width - 1e-6) - math.floor(x + 0.5)
    tallest = math.ceil(y + height - 1e-6) - math.floor(y + 0.5)
    return [x, y, min(width, widest), min(height, tallest)]
