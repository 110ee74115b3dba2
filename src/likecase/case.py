"""The thing compared, and the lesion that may be marked in it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from likecase.errors import UsageError

HOW_TO_MARK = "A box is x,y,width,height and a point is x,y, in pixels from the top left."


def coordinates(kind: str, given: Sequence[float | str], length: int) -> tuple[float, ...]:
    """So many finite numbers. Text is one value, or "1234" would pass for a box."""
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    with suppress(TypeError, ValueError, OverflowError):
        if len(numbers := tuple(map(float, values))) == length and math.isfinite(sum(numbers)):
            return numbers
    how = "A point in a volume is x,y,z." if length == 3 else HOW_TO_MARK
    raise UsageError(f"the {kind} {','.join(map(str, values))} is not {length} numbers.\n{how}")


@dataclass(frozen=True, slots=True)
class Region:
    """A lesion in a picture as it is displayed: a box, or a point if it has no extent."""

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
        numbers = [math.floor(value + 0.5) for value in coordinates(kind, given, length)]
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

    def check_inside(self, name: str, width: int, height: int) -> None:
        _, _, right, bottom = self.bounds
        if right > width or bottom > height:
            fault = f"the point {self} lies" if self.is_point else f"the box {self} reaches"
            raise UsageError(f"{fault} outside {name} ({width}×{height}).\n{HOW_TO_MARK}")

    def __str__(self) -> str:
        return ",".join(map(str, self.numbers))


@dataclass(frozen=True, kw_only=True)
class Case:
    """A picture, or a lesion in one, as a collection holds it."""

    id: str
    path: Path | str | None = None
    """Its file, a series' folder or its address on a PACS. None if it was added from memory."""
    label: str | None = None
    patient: str | None = None
    """As a table gave it, or the keyed hash of a PatientID."""
    region: Region | None = None
    slice: int | None = None
    study_uid: str | None = None
    series_uid: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)

    def to_json(self) -> dict[str, Any]:
        region = self.region
        where_they_apply = {
            "slice": self.slice,
            "point" if region and region.is_point else "box": region and list(region.numbers),
            "study_uid": self.study_uid,
            "series_uid": self.series_uid,
            "columns": dict(self.columns) or None,
        }
        return {
            "id": self.id,
            "path": self.path and str(self.path),
            "label": self.label,
            "patient": self.patient,
            **{key: value for key, value in where_they_apply.items() if value is not None},
        }
