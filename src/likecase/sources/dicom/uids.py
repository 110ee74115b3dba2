"""The UIDs of a DICOM file, by which a table may name it."""

import pydicom

from likecase.sources.failures import explained
from likecase.sources.formats import checked_format

KEYWORDS = ("SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID")


def read_uids(path: str) -> list[str]:
    """Those of its image, its series and its study. Empty if it is no DICOM file."""
    with explained():
        if checked_format(path) != "dicom":
            return []
        dataset = pydicom.dcmread(
            path, stop_before_pixels=True, force=True, specific_tags=list(KEYWORDS)
        )
        return [str(uid) for keyword in KEYWORDS if (uid := dataset.get(keyword))]
