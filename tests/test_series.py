import json
import subprocess
import sys
import zipfile

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from samples import PYDICOM, dataset, item, save_dicom
from scan_samples import (
    AXIAL,
    CORONAL,
    SAGITTAL,
    VOXELS,
    cases_in,
    itk_file,
    itk_like,
    itk_series,
    slices,
    volume_in,
    written,
)

from likecase import limits
from likecase.errors import NotACaseError, UnreadableError
from likecase.sources import archives
from likecase.sources.dicom.reading import read_header, read_series, read_slice
from likecase.sources.dicom.series import HeaderSummary, Series
from likecase.sources.dicom.stacking import cases_of
from likecase.sources.scans.reading import read_volume_file


def stacks(folder):
    return sorted(read_series(series).voxels.tobytes() for series in cases_in(folder).series)


def test_slices_are_ordered_by_position_across_folders(tmp_path):
    made = slices()
    written(tmp_path / "a", made[::2])
    written(tmp_path / "b", made[1::2])
    volume = volume_in(tmp_path)
    assert np.array_equal(volume.voxels, VOXELS)
    assert (volume.spacing, volume.slices) == ((3, 0.5, 0.75), (0, 1, 2, 3, 4, 5))
    assert (volume.hounsfield, volume.voxels.dtype) == (True, np.int16)
    assert cases_in(tmp_path).series[0].path == str(tmp_path)


@pytest.mark.parametrize(
    ("orientation", "viewed"),
    [
        (AXIAL, "LPS"),
        ((-1, 0, 0, 0, 1, 0), "LPS"),
        ((0, 1, 0, 1, 0, 0), "LPS"),
        (CORONAL, "LIP"),
        (SAGITTAL, "PIL"),
        ((0.8, 0.6, 0, 0, 0, -1), "LIP"),
    ],
)
def test_scan_is_the_same_in_every_format_and_axis_order(tmp_path, orientation, viewed):
    written(tmp_path, slices(orientation=orientation))
    image, volume = itk_series(tmp_path), volume_in(tmp_path)
    expected = sitk.DICOMOrient(image, viewed)
    assert np.array_equal(volume.voxels, sitk.GetArrayFromImage(expected))
    assert volume.spacing == pytest.approx(expected.GetSpacing()[::-1])
    for plane, number in zip(volume.voxels, volume.slices, strict=True):
        assert plane.sum() == sitk.GetArrayFromImage(image)[number].sum()
    for name, order in [("a.nii.gz", None), ("b.nii", "RAS"), ("c.nrrd", "SRP"), ("d.mha", "AIL")]:
        twin = read_volume_file(itk_file(tmp_path / name, image, order))
        assert np.array_equal(twin.voxels, volume.voxels)
        assert twin.spacing == pytest.approx(volume.spacing, abs=1e-4)
        assert twin.hounsfield


def test_mirrored_anatomy_is_another_scan(tmp_path):
    written(tmp_path, slices())
    mirrored = itk_file(tmp_path / "m.nii", itk_like(VOXELS[..., ::-1], itk_series(tmp_path)))
    assert np.array_equal(read_volume_file(mirrored).voxels, VOXELS[..., ::-1])


def test_file_numbers_its_slices_along_its_own_axis(tmp_path):
    written(tmp_path, slices())
    volume = read_volume_file(itk_file(tmp_path / "a.nii", itk_series(tmp_path), "ILP"))
    assert (volume.slices, volume.axis) == ((5, 4, 3, 2, 1, 0), 2)


def test_scan_with_no_thickest_axis_is_axial(tmp_path):
    written(tmp_path, slices(orientation=SAGITTAL, depths=0.6 * np.arange(6)))
    expected = sitk.GetArrayFromImage(sitk.DICOMOrient(itk_series(tmp_path), "LPS"))
    assert np.array_equal(volume_in(tmp_path).voxels, expected)


def test_each_slice_has_its_own_rescale(tmp_path):
    made = slices(Modality="PT")
    for number, each in enumerate(made):
        each.RescaleSlope, each.RescaleIntercept = 1 + number / 4, -number
    written(tmp_path, made)
    numbers, volume = np.arange(6)[:, None, None], volume_in(tmp_path)
    assert np.array_equal(volume.voxels, VOXELS * (1 + numbers / 4) - numbers)
    assert (volume.hounsfield, volume.voxels.dtype) == (False, np.float32)


def test_monochrome1_series_is_bright_where_a_viewer_shows_it_bright(tmp_path):
    written(tmp_path, slices(~VOXELS, Modality="MR", PhotometricInterpretation="MONOCHROME1"))
    assert np.ptp(volume_in(tmp_path).voxels - VOXELS) == 0


def test_tilted_gantry_leaves_a_rod_along_the_slice_normal_straight(tmp_path):
    # The table moves 1.25 mm, which is 1 mm along the normal and 0.75 mm up the rows.
    rod = np.zeros((3, 12, 16), np.int16)
    rod[[0, 1, 2], [2, 5, 8], 4] = 100
    tilted = (1, 0, 0, 0, 0.8, -0.6)
    written(tmp_path, slices(rod, tilted, depths=[0, 2.5, 5], along=(0, 0, 1)))
    volume = volume_in(tmp_path)
    assert volume.spacing == pytest.approx((2, 0.5, 0.75))
    assert np.argwhere(volume.voxels).tolist() == [[0, 8, 4], [1, 8, 4], [2, 8, 4]]


@pytest.mark.parametrize("depths", [(0, 3, 6, 12, 15), (0, 3, 6, 12, 18)])
def test_missing_and_uneven_slices_keep_distances_true(tmp_path, depths):
    ramp = np.multiply.outer(depths, np.ones((4, 4))).astype(np.int16)
    written(tmp_path, slices(ramp, depths=depths))
    volume = volume_in(tmp_path)
    assert volume.spacing[0] == pytest.approx(3)
    assert volume.voxels[:, 0, 0].tolist() == list(range(0, depths[-1] + 1, 3))
    assert (volume.slices[:3], volume.slices[4], volume.slices[-1]) == ((0, 1, 2), 3, 4)


def test_localizer_and_repeated_instance_are_dropped_and_counted(tmp_path):
    made = slices()
    written(tmp_path, [*made, made[2], *slices(VOXELS[:1], CORONAL)])
    assert cases_in(tmp_path).skipped == {"localizer": 1, "repeated instance": 1}
    assert np.array_equal(volume_in(tmp_path).voxels, VOXELS)


@pytest.mark.parametrize(
    "tag", ["EchoTime", "EchoNumbers", "TemporalPositionIdentifier", "AcquisitionNumber"]
)
def test_echoes_and_time_points_are_separate_cases(tmp_path, tag):
    written(tmp_path, slices(**{tag: 1}) + slices(VOXELS + 1, **{tag: 2}))
    assert stacks(tmp_path) == sorted([VOXELS.tobytes(), (VOXELS + 1).tobytes()])
    assert len({series.part for series in cases_in(tmp_path).series}) == 2


def test_orientations_are_separate_cases_but_rounding_and_clocks_split_nothing(tmp_path):
    made = slices()
    for number, each in enumerate(made):
        each.AcquisitionNumber, each.TriggerTime = number // 3, 40 * number
        each.ImageOrientationPatient[1] = number % 2 * 1e-5
    written(tmp_path, made + slices(orientation=CORONAL))
    assert [len(series.frames) for series in cases_in(tmp_path).series] == [6, 6]


def test_part_survives_renaming_and_growth(tmp_path):
    made = slices()
    written(tmp_path / "a", made[2:])
    written(tmp_path / "b", made[::-1] + slices(AcquisitionNumber=2))
    assert cases_in(tmp_path / "a").series[0].part == cases_in(tmp_path / "b").series[0].part


@pytest.mark.parametrize("modality", ["CR", "DX", "MG", "US", "OT"])
def test_projections_and_captures_are_one_case_an_image(tmp_path, modality):
    written(tmp_path, slices(Modality=modality))
    stills, series, _ = cases_in(tmp_path)
    assert (len(stills), series) == (6, [])


def test_slices_without_a_series_uid_are_grouped_by_folder(tmp_path):
    for name in "ab":
        written(tmp_path / name, slices(SeriesInstanceUID=""))
    assert stacks(tmp_path) == [VOXELS.tobytes()] * 2


def test_slices_without_positions_use_their_location_or_stay_apart(tmp_path):
    made = slices()
    for each in made:
        del each.ImagePositionPatient
    written(tmp_path / "apart", made)
    for number, each in enumerate(made):
        each.SliceLocation = 2 * number
    written(tmp_path / "located", made)
    assert len(cases_in(tmp_path / "apart").stills) == 6
    assert np.array_equal(volume_in(tmp_path / "located").voxels, VOXELS)


def test_enhanced_file_is_split_by_echo_and_keeps_its_frame_numbers(tmp_path):
    frames = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, -3 * (n // 2)])],
            MREchoSequence=[item(EffectiveEchoTime=10.0 + n % 2)],
            PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=n)],
        )
        for n in range(6)
    ]
    shared = item(PlaneOrientationSequence=[item(ImageOrientationPatient=list(AXIAL))])
    groups = {
        "PerFrameFunctionalGroupsSequence": frames,
        "SharedFunctionalGroupsSequence": [shared],
    }
    save_dicom(tmp_path / "a.dcm", VOXELS, Modality="MR", **groups)
    volumes = [read_series(series) for series in cases_in(tmp_path).series]
    assert [volume.slices for volume in volumes] == [(4, 2, 0), (5, 3, 1)]
    assert np.array_equal(volumes[1].voxels, [VOXELS[n] + n for n in (5, 3, 1)])


def test_colour_cine_is_one_grey_series_cropped_to_its_region(tmp_path):
    grey = VOXELS.astype(np.uint8)
    region = item(
        RegionLocationMinX0=2, RegionLocationMaxX1=9, RegionLocationMinY0=3, RegionLocationMaxY1=10
    )
    tags = {"Modality": "US", "SequenceOfUltrasoundRegions": [region]}
    save_dicom(tmp_path / "a.dcm", np.stack([grey] * 3, -1), "RGB", **tags)
    assert np.array_equal(volume_in(tmp_path).voxels, grey[:, 3:11, 2:10])


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEG2000Lossless, uid.JPEGLSLossless])
def test_compressed_frames_are_the_uncompressed_ones(tmp_path, syntax):
    voxels = np.tile(VOXELS, (1, 4, 4))
    made = dataset(voxels)
    made.compress(syntax)
    written(tmp_path, [made])
    assert np.array_equal(volume_in(tmp_path).voxels, voxels)


def test_one_slice_is_turned_like_its_series(tmp_path):
    made = slices(orientation=(-1, 0, 0, 0, -1, 0))
    paths = written(tmp_path, made)
    for image in (str(paths[2]), made[2]):
        assert np.array_equal(read_slice(image).voxels, volume_in(tmp_path).voxels[2:3])


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd"])
def test_2d_file_is_one_slice(tmp_path, name):
    for voxels in (VOXELS[0], VOXELS[:1]):
        flat = itk_file(tmp_path / name, sitk.GetImageFromArray(voxels))
        assert np.array_equal(read_volume_file(flat).voxels, VOXELS[:1])


@pytest.mark.parametrize("values", [abs(VOXELS), VOXELS / 300, VOXELS * 4])
def test_magnitude_z_scored_and_phase_images_are_not_in_hounsfield_units(tmp_path, values):
    path = itk_file(tmp_path / "a.nii", sitk.GetImageFromArray(values))
    assert not read_volume_file(path).hounsfield


def test_summaries_and_series_survive_json_and_hold_no_identifier(tmp_path):
    tags = ("PatientName", "PatientID", "AccessionNumber", "SeriesDescription", "StudyID")
    paths = written(tmp_path, slices(**dict.fromkeys(tags, "Zebedee")))
    for value, kind in (
        (read_header(str(paths[0])), HeaderSummary),
        (cases_in(tmp_path).series[0], Series),
    ):
        assert kind.from_json(json.loads(json.dumps(value))) == value
        assert "Zebedee" not in json.dumps(value)


def test_zipped_export_is_read_in_place(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as zipped:
        for path in written(tmp_path / "ct", slices()):
            zipped.write(path, f"DICOM/{path.stem}")
        for name in ("viewer.exe", "__MACOSX/DICOM/0", "../outside"):
            zipped.writestr(name, "MZ")
    *images, viewer = archives.members(str(tmp_path / "export.zip"))
    (series,) = cases_of({path: read_header(path) for path in images}).series
    assert series.path == f"{tmp_path}/export.zip/DICOM"
    assert np.array_equal(read_series(series).voxels, VOXELS)
    assert viewer.endswith("viewer.exe")


def test_zip_that_is_damaged_or_expands_absurdly_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("a.dcm", bytes(10**6))
    (tmp_path / "b.zip").write_bytes((tmp_path / "a.zip").read_bytes()[:-30])
    for name, cause in (("a.zip", "expands"), ("b.zip", "damaged")):
        with pytest.raises(UnreadableError, match=cause):
            archives.members(str(tmp_path / name))


@pytest.mark.parametrize("name", ["rtstruct.dcm", "test-SR.dcm", "dicomdirtests/DICOMDIR"])
def test_files_without_images_are_no_cases(name):
    with pytest.raises(NotACaseError):
        read_header(str(PYDICOM / name))


@pytest.mark.parametrize("repeats", [1, 20])
def test_truncated_slice_is_refused_by_its_header_and_named_when_read(tmp_path, repeats):
    paths = written(tmp_path, slices(np.tile(VOXELS, (1, repeats, repeats))))
    (series,) = cases_in(tmp_path).series
    paths[3].write_bytes(paths[3].read_bytes()[:-50])
    with pytest.raises(UnreadableError, match="cut short"):
        read_header(str(paths[3]))
    with pytest.raises(UnreadableError, match=f"{paths[3]}.*Copy that file again"):
        read_series(series)


def test_absurd_dimensions_and_unsupported_syntax_are_refused_by_their_headers(tmp_path):
    huge, video = dataset(VOXELS[0], Rows=65535, Columns=65535), dataset(VOXELS[0])
    video.compress(uid.RLELossless)
    video.file_meta.TransferSyntaxUID = uid.MPEG2MPML
    for path, cause in zip(written(tmp_path, [huge, video]), ("65535×65535", "MPEG2"), strict=True):
        with pytest.raises(UnreadableError, match=f"{cause}.*export it"):
            read_header(str(path))


def test_volume_file_is_read_without_importing_pydicom_or_simpleitk(tmp_path):
    path = itk_file(tmp_path / "a.nii", sitk.GetImageFromArray(VOXELS))
    script = f"""import sys; import likecase.collection, likecase.sources.scans.reading as scans
scans.read_volume_file({path!r})
assert not {{"pydicom", "SimpleITK", "requests"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", ["CT", "MR_T1", "PET"])
def test_real_series_is_its_nifti_twin(data, name):
    folder = data / "formats" / "sarcoma"
    volume = volume_in(folder / "dicom" / name / "image")
    twin = read_volume_file(str(folder / "nifti" / f"{name}_image.nii.gz"))
    # The PET's twin is in SUV, which is a constant times the DICOM's Bq/ml.
    scale = volume.voxels.max() / twin.voxels.max() if name == "PET" else 1
    assert np.allclose(volume.voxels, twin.voxels * scale, rtol=1e-4)
    assert volume.spacing == pytest.approx(twin.spacing, abs=1e-3)
    assert volume.hounsfield == twin.hounsfield == (name == "CT")


@pytest.mark.parametrize("name", ["eCT_Supplemental", "emri_small", "OBXXXX1A_rle_2frame"])
def test_real_multi_frame_file_is_one_series(data, name):
    path = str(data / "formats" / "dicom" / f"{name}.dcm")
    (series,) = cases_of({path: read_header(path)}).series
    assert sorted(read_series(series).slices) == list(range(pydicom.dcmread(path).NumberOfFrames))
