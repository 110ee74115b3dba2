"""Series and volume files made for tests."""

import numpy as np
import SimpleITK as sitk
from pydicom import uid
from samples import dataset

from likecase.sources.dicom.stacking import cases_of
from likecase.sources.scans.reading import glance, read_series

AXIAL, CORONAL, SAGITTAL = (1, 0, 0, 0, 1, 0), (1, 0, 0, 0, 0, -1), (0, 1, 0, 0, 0, -1)
ORIGIN = (-10, 20, 30)
VOXELS = np.random.default_rng(0).integers(-1000, 1000, (6, 12, 16)).astype(np.int16)


def slices(voxels=VOXELS, orientation=AXIAL, *, depths=None, along=None, **tags):
    """Rows are 0.5 mm apart, columns 0.75 and slices 3. Instance numbers mislead."""
    along = np.cross(orientation[:3], orientation[3:]) if along is None else np.array(along)
    depths = 3 * np.arange(len(voxels)) if depths is None else depths
    shared = {
        "StudyInstanceUID": "1.2",
        "SeriesInstanceUID": "1.2.3",
        "FrameOfReferenceUID": "1.2.4",
        "ImageOrientationPatient": [round(cosine, 8) for cosine in orientation],
        "PixelSpacing": [0.5, 0.75],
        "SliceThickness": 3,
    }
    return [
        dataset(
            pixels,
            SOPInstanceUID=uid.generate_uid(),
            InstanceNumber=5 * number % 7,
            ImagePositionPatient=np.round(ORIGIN + depth * along, 5).tolist(),
            **shared | tags,
        )
        for number, (pixels, depth) in enumerate(zip(voxels, depths, strict=True))
    ]


def written(folder, datasets):
    """Under names that are not in their order."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{n}.dcm" for n in np.random.default_rng(1).permutation(len(datasets))]
    for path, each in zip(paths, datasets, strict=True):
        each.save_as(path, enforce_file_format=True)
    return paths


def cases_in(folder):
    return cases_of({str(path): glance(str(path)) for path in folder.rglob("*.dcm")})


def volume_in(folder, mark=None):
    (series,) = cases_in(folder).series
    return read_series(series, mark=mark)


def itk_series(folder):
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))


def itk_file(path, image, order=None):
    sitk.WriteImage(sitk.DICOMOrient(image, order) if order else image, str(path))
    return str(path)


def itk_like(voxels, model):
    image = sitk.GetImageFromArray(voxels)
    image.CopyInformation(model)
    return image
