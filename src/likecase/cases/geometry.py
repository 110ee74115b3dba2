"""The sizes and positions that reading a case finds."""

from typing import NamedTuple


class Geometry(NamedTuple):
    size: tuple[int, int] | None = None
    """The width and height of the picture, or of one slice, in pixels."""
    slices: int | None = None
    """How many a whole series has."""
    key_slice: int | None = None
    """The number of the slice that shows a lesion best."""
    size_mm: float | None = None
    """A lesion's longest side."""
    centre: tuple[float, float, float] | None = None
    """A lesion's centre in the scan's voxels."""

    def to_cells(self) -> dict[str, str]:
        """The part that is shown among a case's columns."""
        cells = {"slices": str(self.slices)} if self.slices else {}
        return cells | ({"size_mm": f"{self.size_mm:.1f}"} if self.size_mm is not None else {})
