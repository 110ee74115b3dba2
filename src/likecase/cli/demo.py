"""A first search, on the real images that pydicom's package ships."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from likecase.collection import Collection
from likecase.progress import notify
from likecase.results.hits import Hits
from likecase.sources.entry import Entry

QUERY = "693_J2KI.dcm"
# Model-labelled: the files come with no labels.
SAMPLES = {
    "J2K_pixelrep_mismatch.dcm": "CT, head",
    "CT_small.dcm": "CT, spine",
    "MR_small.dcm": "MR, detail",
    "examples_overlay.dcm": "MR, abdomen",
    "JPEG2000.dcm": "bone scan",
    "examples_jpeg2k.dcm": "ultrasound, Doppler",
    "examples_palette.dcm": "ultrasound",
    "examples_ybr_color.dcm": "ultrasound, heart",
}


@contextmanager
def searched_samples() -> Iterator[Hits]:
    """Index the samples in a temporary collection, and search it for a CT of another head."""
    samples = Path(str(files("pydicom"))) / "data" / "test_files"
    with tempfile.TemporaryDirectory() as folder, Collection(folder) as collection:
        notify(
            str(
                collection.add(
                    [Entry(samples / name, label=label) for name, label in SAMPLES.items()]
                )
            )
        )
        yield collection.search(samples / QUERY)
