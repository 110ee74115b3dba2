"""What the header of a volume file says, in the same terms for every format."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from likecase import limits
from likecase.arrays import Array
from likecase.errors import UnreadableError
from likecase.sources.scans.grids import Grid
from likecase.sources.windowing import check_size

SLIGHT_SKEW = math.radians(0.5)
"""Below this angle, a skew comes from rounding in some converter and is no gantry tilt."""
RAS_TO_LPS = np.array([-1, -1, 1])
MILLIMETRES_IN = {
    **dict.fromkeys(("m", "meter", "metre"), 1e3),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), 10.0),
    **dict.fromkeys(("um", "µm", "μm", "\\u00b5m", "micron", "micrometer", "micrometre"), 1e-3),
    **dict.fromkeys(("nm", "nanometer", "nanometre"), 1e-6),
    **dict.fromkeys(("in", "inch", "inche"), 25.4),
}


@dataclass(frozen=True, eq=False)
class VolumeHeader:
    size: tuple[int, int, int]
    """In voxels along the file's x, y and z."""
    volumes: int
    """How many volumes the file holds: time points, channels, or the layers of a mask."""
    voxel_bytes: int
    steps: Array
    """The vectors to the next voxel along x, y and z, a row for each, in LPS millimetres."""
    origin: Array
    """The centre of the first voxel."""
    placed: bool = True
    """False if the format does not say which way the patient lies."""

    def __post_init__(self) -> None:
        """Raise UnreadableError for a file past the limits, before any voxel is decoded."""
        check_size(*self.size)
        if not 1 <= self.volumes <= limits.VOLUMES:
            raise UnreadableError(
                f"it holds {self.volumes:,} volumes, and a file may have from 1 to "
                f"{limits.VOLUMES:,}; save a part of it"
            )
        if self.volumes > 1 and sorted(self.size)[1] == 1:
            raise UnreadableError("it holds spectra or values on a surface, and no image")
        if self.length > limits.FILE_BYTES:
            raise UnreadableError(
                f"its voxels take more than {limits.FILE_BYTES >> 30} GiB; "
                "save them in 16 or 32 bits, or save a part of them"
            )
        if not is_sound_geometry(self.steps, self.origin):
            raise UnreadableError("its spacing, orientation or position is absurd; export it again")

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """Of its voxels as an array: volumes × z × y × x."""
        return self.volumes, *self.size[::-1]

    @property
    def length(self) -> int:
        """Of its voxels, in bytes."""
        return math.prod(self.shape) * self.voxel_bytes

    def grid(self) -> Grid:
        across, down, onward = self.steps
        normal = np.cross(across, down)
        squarely = normal * (onward @ normal) / (normal @ normal)
        is_tilted = np.linalg.norm(squarely) < math.cos(SLIGHT_SKEW) * np.linalg.norm(onward)
        steps = np.array([squarely if is_tilted else onward, down, across])
        numbers = tuple(range(self.size[2]))
        origins = self.origin + np.outer(numbers, onward)
        return Grid(origins, steps, self.shape[1:], numbers, self.placed)


class VolumeFile(Protocol):
    """A file in one format, opened as far as its header."""

    header: VolumeHeader

    def voxels(self) -> Array:
        """Real values in the header's shape. Raises UnreadableError if they are damaged."""


def is_sound_geometry(steps: Array, origin: Array) -> bool:
    """Whether the steps span space, and all numbers are finite and of a possible size."""
    with np.errstate(all="ignore"):
        lengths = np.linalg.norm(steps, axis=1)
        if not (((lengths > 1e-7) & (lengths < 1e7)).all() and (np.abs(origin) < 1e8).all()):
            return False
    return bool(abs(np.linalg.det(steps / lengths[:, None])) > 0.01)


def millimetres_in(unit: str) -> float:
    """The length of a unit. One that is not known is taken for the millimetre."""
    return MILLIMETRES_IN.get(unit.lower().removesuffix("s"), 1.0)


def steps_in_3d(steps: Array) -> Array:
    """Steps along up to three axes in any dimensions → 3×3. A lone slice is 1 mm thick."""
    padded, given = np.eye(3), steps[:3, :3]
    padded[: len(given), : given.shape[1]] = given
    if len(given) == 2 and given.shape[1] == 3:
        normal = np.cross(*given)
        padded[2] = normal / (np.linalg.norm(normal) or 1)
    return padded


def luminance(colours: Array) -> Array:
    """Red, green and blue along the last axis → grey, by the weights of ITU-R BT.601."""
    grey = colours[..., :3] @ np.array([0.299, 0.587, 0.114], np.float32)
    return np.asarray(grey if colours.dtype.kind == "f" else np.rint(grey))
