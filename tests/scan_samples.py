"""Series and volume files made for tests."""

import zipfile

import numpy as np
import SimpleITK as sitk
from pydicom import uid
from samples import dataset, item
from scipy import ndimage

from likecase import Annotation
from likecase.sources.dicom.reading import read_header, read_series
from likecase.sources.dicom.stacking import cases_of
from likecase.sources.scans.reading import values_in_mask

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
    return cases_of({str(path): read_header(str(path)) for path in folder.rglob("*.dcm")})


def masks_in(path):
    return [Annotation.of(mask=path, mask_value=value) for value in values_in_mask(path)]


def volume_in(folder, annotation=None, slice=None):
    (series,) = cases_in(folder).series
    return read_series(series, annotation, slice)


def itk_series(folder):
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))


def itk_file(path, image, order=None):
    sitk.WriteImage(sitk.DICOMOrient(image, order) if order else image, str(path))
    return str(path)


def itk_like(voxels, model):
    image = sitk.GetImageFromArray(voxels)
    image.CopyInformation(model)
    return image


def structure_set(path, rois, space="1.2.4"):
    """`rois` has a name, a type and squares of (slice, top, left, side) pixels for each."""

    def contour(number, top, left, side):
        corners = np.add([(0, 0), (0, side), (side, side), (side, 0)], (left, top)) - 0.5
        points = np.insert(corners, 2, number, axis=1) * (0.75, 0.5, 3) + ORIGIN
        return item(
            ContourGeometricType="CLOSED_PLANAR",
            NumberOfContourPoints=4,
            ContourData=points.ravel().tolist(),
        )

    study = item(RTReferencedSeriesSequence=[item(SeriesInstanceUID="1.2.3")])
    made = item(SOPClassUID=uid.RTStructureSetStorage, SOPInstanceUID="1.9", Modality="RTSTRUCT")
    made.ReferencedFrameOfReferenceSequence = [
        item(FrameOfReferenceUID=space, RTReferencedStudySequence=[study])
    ]
    made.StructureSetROISequence, made.ROIContourSequence = [], []
    made.RTROIObservationsSequence = []
    for n, (name, kind, squares) in enumerate(rois, 1):
        contours = [contour(*square) for square in squares]
        made.StructureSetROISequence.append(item(ROINumber=n, ROIName=name))
        made.ROIContourSequence.append(item(ReferencedROINumber=n, ContourSequence=contours))
        made.RTROIObservationsSequence.append(
            item(ReferencedROINumber=n, RTROIInterpretedType=kind)
        )
    made.save_as(path, implicit_vr=True, enforce_file_format=True)
    return str(path)


def anatomy(seed, shape=(6, 40, 48)):
    """Smooth Hounsfield units, unlike those of any other seed."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), (0.4, 2, 2))
    return (400 * noise / noise.std() - 100).clip(-1000, 1500).astype(np.int16)


def patient(n, **tags):
    """The slices of the nth patient's one series."""
    own = {"PatientID": f"P{n}", "StudyInstanceUID": f"1.{n}", "SeriesInstanceUID": f"1.{n}.3"}
    return slices(anatomy(n), **own | tags)


def export(folder, patients=3):
    for n in range(1, patients + 1):
        written(folder / f"p{n}", patient(n))
    return folder


def zipped(folder):
    with zipfile.ZipFile(archive := folder.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as file:
        for path in folder.rglob("*"):
            file.write(path, path.relative_to(folder))
    return archive


def segmentation(path, series, labels):
    """A DICOM SEG of label values 1, 2 and so on. It copies the patient from the series."""
    import highdicom as hd
    from pydicom.sr.codedict import codes

    for each in series:
        for tag in ("PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"):
            each.setdefault(tag, "")
        each.update({"StudyID": "1", "StudyDate": "20200101", "StudyTime": "1200"})
    mass = codes.SCT.Mass
    segments = [
        hd.seg.SegmentDescription(n, f"{series[0].PatientName} {n}", mass, mass, "MANUAL")
        for n in range(1, labels.max() + 1)
    ]
    hd.seg.Segmentation(series, labels, "BINARY", segments, "1.7", 1, "1.7.1", 1, *"abcd").save_as(
        path
    )
    return path
