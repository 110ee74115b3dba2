import highdicom as hd
import numpy as np
import pytest
import SimpleITK as sitk
from pydicom.sr.codedict import codes
from scan_samples import (
    CORONAL,
    ORIGIN,
    SAGITTAL,
    VOXELS,
    itk_file,
    itk_like,
    itk_series,
    masks_in,
    slices,
    structure_set,
    volume_in,
    written,
)

from likecase import Annotation
from likecase.errors import UnreadableError, UsageError
from likecase.sources.dicom.reading import read_slice
from likecase.sources.scans.reading import read_volume_file, referenced_series

LABELS = np.zeros(VOXELS.shape, np.uint8)
LABELS[1:3, 2:6, 3:5], LABELS[4, 8:10, 9:14] = 1, 3
LABELS[1, 2, 3] = 0


@pytest.fixture
def scan(tmp_path):
    written(tmp_path / "scan", slices())
    return tmp_path / "scan"


def at_centre(volume):
    return volume.voxels[tuple(round(index) for index in volume.lesion.centre)]


def in_millimetres(point):
    return Annotation.of(point=point, millimetres=True)


def marked_values(volume):
    return sorted(volume.voxels[volume.lesion.mask])


def test_box_keeps_its_physical_size(scan):
    lesion = volume_in(scan, Annotation.of(box=(3, 2, 4, 5)), 1).lesion
    assert (lesion.centre, lesion.extent) == ((1, 4, 4.5), (0, 2.5, 3))


@pytest.mark.parametrize("orientation", [(-1, 0, 0, 0, 1, 0), (0, 1, 0, 1, 0, 0), SAGITTAL])
@pytest.mark.parametrize("step", [3, 0.6])
def test_every_kind_of_point_follows_its_voxel(tmp_path, orientation, step):
    paths = written(tmp_path, slices(orientation=orientation, depths=step * np.arange(6)))
    place = in_millimetres(itk_series(tmp_path).TransformIndexToPhysicalPoint((3, 7, 4)))
    for mark in (place, Annotation.of(point=(3, 7, 4)), Annotation.of(point=(3, 7))):
        assert at_centre(volume_in(tmp_path, mark, 4)) == VOXELS[4, 7, 3]
    for mark in (place, Annotation.of(point=(3, 7))):
        assert at_centre(read_slice(str(paths[4]), annotation=mark)) == VOXELS[4, 7, 3]
    twin = itk_file(tmp_path / "a.nii", itk_series(tmp_path), "IRP")
    index = sitk.ReadImage(twin).TransformPhysicalPointToIndex(place.numbers)
    for mark in (place, Annotation.of(point=index)):
        assert at_centre(read_volume_file(twin, mark)) == VOXELS[4, 7, 3]


def test_marks_follow_their_voxel_through_tilt_and_a_gap(tmp_path):
    depths = 2.5 * np.array([0, 1, 2, 4, 5, 6])
    written(tmp_path, slices(VOXELS, (1, 0, 0, 0, 0.8, -0.6), depths=depths, along=(0, 0, 1)))
    place = np.add(ORIGIN, (3 * 0.75, 7 * 0.5 * 0.8, 12.5 - 7 * 0.5 * 0.6))
    for mark in (in_millimetres(tuple(place)), Annotation.of(point=(3, 7))):
        assert at_centre(volume_in(tmp_path, mark, 4)) == VOXELS[4, 7, 3]


@pytest.mark.parametrize(
    ("mark", "slice"),
    [
        (Annotation.of(box=(14, 2, 4, 4)), 1),
        (Annotation.of(box=(1, 1, 2, 2)), 6),
        (Annotation.of(box=(1, 1, 2, 2)), None),
        (Annotation.of(point=(16, 0, 0)), None),
        (in_millimetres((-10, 20, 50)), None),
    ],
)
def test_mark_outside_the_scan_is_wrong_usage(scan, mark, slice):
    with pytest.raises(UsageError, match=str(scan)):
        volume_in(scan, mark, slice)


def test_each_label_value_is_a_lesion(scan, tmp_path):
    marks = masks_in(itk_file(tmp_path / "mask.nii.gz", itk_like(LABELS, itk_series(scan))))
    assert [mark.mask_value for mark in marks] == [1, 3]
    lesion = volume_in(scan, marks[0]).lesion
    assert np.array_equal(lesion.mask, LABELS == 1)
    assert (lesion.centre, lesion.extent) == ((1.5, 3.5, 3.5), (6, 2, 1.5))


@pytest.mark.parametrize("crop", [np.s_[:, :, :], np.s_[8:15, 5:11, 3:], np.s_[8:15, 5:11, 4:5]])
def test_mask_may_be_cropped_and_in_another_axis_order(tmp_path, crop):
    written(tmp_path, slices(orientation=CORONAL))
    mask = itk_file(tmp_path / "m.nrrd", itk_like(LABELS, itk_series(tmp_path))[crop], "SRA")
    volume = volume_in(tmp_path, Annotation.of(mask=mask, mask_value=3))
    assert marked_values(volume) == sorted(VOXELS[LABELS == 3])


@pytest.mark.parametrize("fault", ["shifted", "coarser", "elsewhere"])
def test_mask_on_another_grid_is_refused_with_both_names(scan, tmp_path, fault):
    image = itk_like(LABELS, itk_series(scan))
    if fault == "coarser":
        image = image[::2, ::2, :]
    else:
        image.SetOrigin(np.add(ORIGIN, (0.3 if fault == "shifted" else 75, 0, 0)).tolist())
    mask = itk_file(tmp_path / "m.nii", image)
    with pytest.raises(UnreadableError, match=f"{mask}.*{scan}.*another grid.*resample"):
        volume_in(scan, Annotation.of(mask=mask, mask_value=1))


def test_scan_given_as_its_own_mask_is_refused(scan, tmp_path):
    for path in (itk_file(tmp_path / "a.nii", itk_series(scan)), str(scan / "0.dcm")):
        with pytest.raises(UnreadableError, match="no mask"):
            masks_in(path)


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_segments_written_by_highdicom_come_back(tmp_path, kind):
    blank = "PatientID PatientName PatientBirthDate PatientSex AccessionNumber StudyID StudyDate"
    made = slices(**dict.fromkeys([*blank.split(), "StudyTime"], ""))
    written(tmp_path / "scan", made)
    segments = [
        hd.seg.SegmentDescription(n, "Zebedee", codes.SCT.Tissue, codes.SCT.Mass, "MANUAL")
        for n in (1, 2, 3)
    ]
    path = str(tmp_path / "seg.dcm")
    hd.seg.Segmentation(
        made, LABELS, kind, segments, "1.5", 1, "1.6", 1, "maker", "model", "1", "1"
    ).save_as(path)
    marks = masks_in(path)
    assert ([mark.mask_value for mark in marks], referenced_series(path)) == ([1, 3], "1.2.3")
    for mark, label in zip(marks, (1, 3), strict=True):
        assert np.array_equal(
            volume_in(tmp_path / "scan", mark).lesion.mask, np.equal(LABELS, label)
        )


def test_structure_set_gives_its_lesions_with_their_holes(scan, tmp_path):
    rois = [
        ("outline", "EXTERNAL", [(0, 0, 0, 12)]),
        ("BODY", "", [(0, 0, 0, 12)]),
        ("unused", "GTV", []),
        ("Zebedee", "GTV", [(2, 3, 4, 5), (2, 5, 6, 1), (3, 3, 4, 2)]),
    ]
    path = structure_set(tmp_path / "rs.dcm", rois)
    expected = np.zeros(VOXELS.shape, bool)
    expected[2, 3:8, 4:9], expected[3, 3:5, 4:6] = True, True
    expected[2, 5, 6] = False
    assert (masks_in(path), referenced_series(path)) == (
        [Annotation.of(mask=path, mask_value=4)],
        "1.2.3",
    )
    assert np.array_equal(volume_in(scan, masks_in(path)[0]).lesion.mask, expected)


@pytest.mark.parametrize(("number", "space"), [(2, "1.7"), (2.5, "1.2.4"), (9, "1.2.4")])
def test_structure_set_of_another_scan_is_refused(scan, tmp_path, number, space):
    path = structure_set(tmp_path / "rs.dcm", [("a", "GTV", [(number, 3, 4, 5)])], space)
    with pytest.raises(UnreadableError, match="the series it refers to"):
        volume_in(scan, masks_in(path)[0])


def test_real_nodule_in_millimetres_is_its_pixel(data):
    folder = data / "formats" / "chest-ct"
    volume = volume_in(folder, in_millimetres((56.2, 86.3, -115.9)))
    number, row, column = volume.lesion.centre
    assert (row, column) == pytest.approx((367, 316), abs=0.5)
    alone = read_slice(str(folder / "-115.000000.dcm"))
    assert np.array_equal(volume.voxels[round(number)], alone.voxels[0])


@pytest.mark.parametrize("name", ["CT", "MR_T1", "PET"])
def test_real_structure_set_agrees_with_its_nifti_mask(data, name):
    folder = data / "formats" / "sarcoma"
    files = (folder / "dicom" / name / "mask" / "RS.dcm", folder / "nifti" / f"{name}_mask.nii.gz")
    drawn, given = (
        volume_in(folder / "dicom" / name / "image", *masks_in(str(path))).lesion.mask
        for path in files
    )
    assert (drawn & given).sum() / (drawn | given).sum() > 0.99
