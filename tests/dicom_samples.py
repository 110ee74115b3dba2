"""Enhanced, mosaic and X-ray DICOM files made for tests, and independent readers of them."""

import gzip
import subprocess
from pathlib import Path

import dcm2niix
import nibabel
import numpy as np
import pydicom
import SimpleITK as sitk
from PIL import Image
from pydicom import uid
from samples import dataset, item
from scan_samples import AXIAL, cases_in

from likecase.sources.dicom.reading import read_series

NIBABEL = Path(nibabel.__file__).parent / "nicom" / "tests" / "data"


def nibabels(name):
    return pydicom.dcmread(gzip.open(NIBABEL / f"{name}.dcm.gz"))


def volumes_in(folder):
    return [read_series(series) for series in cases_in(folder).series]


def groups(**macros):
    """Functional groups, each given as the tags of its one item."""
    return item(**{f"{name}Sequence": [item(**tags)] for name, tags in macros.items()})


def enhanced(voxels, frames, shared=None, orientation=AXIAL, **tags):
    """`frames` has each frame's depth and its other functional groups."""
    normal = np.cross(orientation[:3], orientation[3:])
    own = [
        groups(PlanePosition={"ImagePositionPatient": (depth * normal).round(5).tolist()}, **more)
        for depth, more in frames
    ]
    common = groups(
        PlaneOrientation={"ImageOrientationPatient": list(orientation)},
        PixelMeasures={"PixelSpacing": [0.5, 0.5], "SliceThickness": 3},
        **shared or {},
    )
    defaults = {
        "SOPClassUID": uid.EnhancedMRImageStorage,
        "SeriesInstanceUID": "1.2.3",
        "Modality": "MR",
        "PerFrameFunctionalGroupsSequence": own,
        "SharedFunctionalGroupsSequence": [common],
    }
    return dataset(voxels, **defaults | tags)


def by_dcm2niix(folder):
    """Each volume that dcm2niix finds in a folder, as an image with LPS axes."""
    options = ["-z", "n", "-b", "n", "-f", "%s", "-o", folder]
    subprocess.run([dcm2niix.bin, *options, folder], check=True, capture_output=True)
    images = [sitk.ReadImage(str(path)) for path in sorted(folder.glob("*.nii"))]
    return [
        sitk.DICOMOrient(volume, "LPS")
        for image in images
        for volume in (
            [image[..., n] for n in range(image.GetSize()[3])]
            if image.GetDimension() == 4
            else [image]
        )
    ]


def by_dcmtk(path, *options):
    """The picture that DCMTK renders under the file's first window."""
    drawn = path.with_suffix(".pgm")
    subprocess.run(["dcm2pnm", "+Wi", "1", *options, path, drawn], check=True)
    return np.asarray(Image.open(drawn), int)
