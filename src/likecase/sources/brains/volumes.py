"""A volume file as a SimpleITK image, for registration."""

# mypy: allow-untyped-calls

import numpy as np
import SimpleITK as sitk

from likecase.errors import UnreadableError
from likecase.sources.scans.volume_files import stored_volumes


def read_volume(path: str) -> sitk.Image:
    """With its axes in the order LPS, however they are stored. Raises UnreadableError."""
    volumes, header = stored_volumes(path)
    if len(volumes) > 1:
        raise UnreadableError(f"it has {len(volumes)} frames or channels; average them or pick one")
    if min(header.size) < 2:
        raise UnreadableError("it is a single slice, where a volume is expected")
    spacing = np.linalg.norm(header.steps, axis=1)
    image = sitk.GetImageFromArray(volumes[0])
    image.SetSpacing(spacing.tolist())
    image.SetOrigin(header.origin.tolist())
    image.SetDirection((header.steps.T / spacing).ravel().tolist())
    try:
        turned: sitk.Image = sitk.DICOMOrient(image, "LPS")
    except RuntimeError:
        raise UnreadableError("its axes are too far from the body's; resample it") from None
    return turned
