"""A rectangle of whole pixels in a picture, or one pixel."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from likecase.errors import UsageError

HOW_TO_MARK = "A box is x,y,width,height and a point is x,y, in pixels from the top left."


def coordinates(kind: str, given: Sequence[float | str], length: int) -> tuple[float, ...]:
    """Check that `given` is `length` finite numbers. A string counts as one value, not several."""
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    with suppress(TypeError, ValueError, OverflowError):
        if len(numbers := tuple(map(float, values))) == length and math.isfinite(sum(numbers)):
            return numbers
    how = "A point in a volume is x,y,z." if length == 3 else HOW_TO_MARK
    raise UsageError(f"the {kind} {','.join(map(str, values))} is not {length} numbers.\n{how}")


@dataclass(frozen=True, slots=True)
class Region:
    """Where a lesion lies in a picture as it is displayed. A point has no width or height."""

    x: int
    y: int
    width: int = 0
    height: int = 0

    @classmethod
    def of(
        cls, box: Sequence[float | str] | None = None, point: Sequence[float | str] | None = None
    ) -> Region | None:
        """Check a box or a point as a user gave it, and round it to whole pixels."""
        if box is not None and point is not None:
            raise UsageError("Give a box or a point, not both.")
        kind, given, length = ("point", point, 2) if box is None else ("box", box, 4)
        if given is None:
            return None
        values = coordinates(kind, given, length)
        if min(values) >= 0 and max(values) <= 1 and any(value % 1 for value in values):
            shown = ",".join(map(str, given))
            raise UsageError(f"the {kind} {shown} looks like shares of the picture.\n{HOW_TO_MARK}")
        numbers = [math.floor(value + 0.5) for value in values]
        if min(numbers) < 0 or 0 in numbers[2:]:
            shown = ",".join(map(str, given))
            raise UsageError(f"the {kind} {shown} is empty or negative.\n{HOW_TO_MARK}")
        return cls(*numbers)

    @property
    def is_point(self) -> bool:
        return self.width == 0

    @property
    def numbers(self) -> tuple[int, ...]:
        return (self.x, self.y) if self.is_point else (self.x, self.y, self.width, self.height)

    @property
    def centre(self) -> tuple[int, int]:
        return self.x + self.width // 2, self.y + self.height // 2

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom, the last two exclusive."""
        return self.x, self.y, self.x + max(self.width, 1), self.y + max(self.height, 1)

    def scaled(self, across: float, down: float) -> Region:
        """The same place in a picture that is enlarged by these factors."""
        if self.is_point:
            return Region(int((self.x + 0.5) * across), int((self.y + 0.5) * down))
        left, top, right, bottom = self.bounds
        x, y = round(left * across), round(top * down)
        return Region(x, y, round(right * across) - x or 1, round(bottom * down) - y or 1)

    def check_inside(self, name: str, width: int, height: int) -> None:
        _, _, right, bottom = self.bounds
        if right > width or bottom > height:
            fault = f"the point {self} lies" if self.is_point else f"the box {self} reaches"
            raise UsageError(f"{fault} outside {name} ({width}×{height}).\n{HOW_TO_MARK}")

    def __str__(self) -> str:
        return ",".join(map(str, self.numbers))
