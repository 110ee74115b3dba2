"""A PET, an MR and an atlas → one brain on one grid. Import it late: SimpleITK loads slowly."""

# mypy: allow-untyped-calls

from collections import Counter

import numpy as np
import SimpleITK as sitk
from SimpleITK import GetArrayFromImage, Image

from likecase.cases.subject import Brain
from likecase.errors import UnreadableError
from likecase.sources.brains.atlas_names import names_table
from likecase.sources.brains.registration import (
    drawn_template,
    like,
    register,
    regridded,
    without_scalp,
)
from likecase.sources.brains.volumes import read_volume

FINEST = 1.0
"""Millimetres. A finer MR is measured at this size, which bounds time and memory."""
MOST_REGIONS = 5000

# The mean shift, in millimetres, under which a volume counts as in place already. A drawn template
# fits a scan in its own space only loosely, so it needs the most room.
TOLERANCE = 2.0
DRAWN_TOLERANCE = 5.0


def read_brain(pet: str, mr: str, atlas: str, template: str | None = None) -> Brain:
    """Register the PET to the MR and the MR to the atlas, where they are not in place already.

    `template` is a T1 scan in the atlas's space. Without it the MR is matched to the regions'
    shape, which is less exact. Raises UnreadableError.
    """
    uptake, anatomy = _scan("PET", pet), _scan("MR", mr)
    regions, names = _regions(atlas)
    to_mr, to_pet = _transforms(
        uptake, anatomy, regions, _scan("template", template) if template else None
    )
    grid = regridded(anatomy, np.maximum(anatomy.GetSpacing(), FINEST))
    labels = GetArrayFromImage(
        sitk.Resample(regions, grid, to_mr.GetInverse(), sitk.sitkNearestNeighbor)
    )
    mr_values = GetArrayFromImage(sitk.Resample(anatomy, grid))
    pet_values = GetArrayFromImage(sitk.Resample(uptake, grid, to_pet, sitk.sitkLinear, np.nan))
    for kind, path, values in (("MR", mr, mr_values), ("PET", pet, pet_values)):
        covered = np.count_nonzero(values[labels > 0] > 0) * np.prod(grid.GetSpacing())
        if covered < _volume(regions) / 4:
            raise UnreadableError(
                f"the {kind} {path} covers under a quarter of the atlas; check that it shows a "
                "whole brain, and give a template if the atlas does not"
            )
    box = tuple(slice(at.min(), at.max() + 1) for at in np.nonzero(labels))
    spacing = grid.GetSpacing()[::-1]
    return Brain(pet_values[box].copy(), mr_values[box].copy(), labels[box].copy(), spacing, names)


def _transforms(
    pet: Image, mr: Image, atlas: Image, template: Image | None
) -> tuple[sitk.Transform, sitk.Transform]:
    """From the atlas to the MR, and from the MR to the PET."""
    bare = without_scalp(mr)
    target = drawn_template(atlas) if template is None else without_scalp(template)
    if template is None and _volume(target) < _volume(bare) / 4:
        # A few nuclei draw no brain to match, so the headers have to be trusted.
        target, to_mr = bare, sitk.Transform()
    else:
        tolerance = DRAWN_TOLERANCE if template is None else TOLERANCE
        to_mr = register(target, bare, target > 0, rigid=False, tolerance=tolerance)
    brain = sitk.Resample(target > 0, bare, to_mr.GetInverse(), sitk.sitkNearestNeighbor)
    if not _volume(brain):
        raise UnreadableError("its MR could not be registered to the atlas; check its header")
    return to_mr, register(mr, pet, brain, rigid=True, tolerance=TOLERANCE)


def _volume(image: Image) -> float:
    return float(np.count_nonzero(GetArrayFromImage(image) > 0) * np.prod(image.GetSpacing()))


def _regions(path: str) -> tuple[Image, list[str]]:
    """The atlas with its labels numbered from 1, and their names."""
    atlas = _scan("atlas", path)
    values = GetArrayFromImage(atlas)
    numbers = np.unique(values[values > 0])
    if len(numbers) > MOST_REGIONS or (numbers != numbers.round()).any():
        raise UnreadableError(
            f"the atlas {path} is not a volume of labels: at most {MOST_REGIONS:,} whole numbers, "
            "one for each region. Resample an atlas by nearest neighbour only"
        )
    known = names_table(path)[1]
    names = {int(number): known.get(int(number)) or f"region_{int(number)}" for number in numbers}
    uses = Counter(names.values())
    unique = [name if uses[name] == 1 else f"{name}_{number}" for number, name in names.items()]
    return like(atlas, np.searchsorted(numbers, values, "right").astype(np.uint16)), unique


def _scan(kind: str, path: str) -> Image:
    try:
        volume = read_volume(path)
    except UnreadableError as error:
        raise UnreadableError(f"the {kind} {path}: {error}") from None
    values = np.nan_to_num(GetArrayFromImage(volume).astype(np.float32), posinf=0, neginf=0)
    if values.max() <= max(values.min(), 0):
        raise UnreadableError(f"the {kind} {path} is blank")
    return like(volume, values)
