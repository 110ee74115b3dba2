"""Corners of PS3.3, and our parser against pydicom's."""

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from samples import PYDICOM, dataset, item, picture, save_dicom
from scan_samples import (
    AXIAL,
    VOXELS,
    cases_in,
    masks_in,
    segmentation,
    slices,
    structure_set,
    volume_in,
    written,
)

from likecase import Entry
from likecase.errors import UnreadableError
from likecase.sources.dicom.codecs import stored_pixels
from likecase.sources.dicom.files import open_dicom
from likecase.sources.dicom.header import KEPT
from likecase.sources.dicom.parsing import text_of
from likecase.sources.dicom.reading import read_series
from likecase.sources.reading import read

LARGE = np.tile(VOXELS, (1, 8, 8))
DAMAGED = ("MR_truncated", "rtplan_truncated", "no_meta", "badVR")
SHIPPED = [
    path
    for folder in (PYDICOM, PYDICOM.parent / "charset_files")
    for path in sorted(folder.glob("*.dcm"))
    if path.stem not in DAMAGED
]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_files_are_parsed_as_pydicom_parses_them():
    for path in SHIPPED:
        theirs = pydicom.dcmread(path, force=True)
        if not (theirs.file_meta or "SOPClassUID" in theirs):
            continue
        ours = open_dicom(str(path))
        for tag in (*KEPT.values(), "PatientName", "Rows"):
            value = theirs.get(tag)
            parts = value if tag in theirs and theirs[tag].VM > 1 else [value]
            expected = "\\".join(str(part) for part in parts if part is not None)
            assert text_of(ours, tag).replace(" \\", "\\") == expected, (path.name, tag)
        assert ours.get("PixelData") == theirs.get("PixelData"), path.name


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_frame_that_pydicom_decodes_is_decoded_alike():
    compared = 0
    for path in SHIPPED:
        try:
            expected = pydicom.pixels.pixel_array(pydicom.dcmread(path), index=0)
        except Exception:
            continue
        found = stored_pixels(open_dicom(str(path)), 0)
        assert np.abs(found - expected.astype(float)).max() <= 3, path.name
        compared += 1
    assert compared > 50


@pytest.mark.parametrize("dtype", ["<i2", "<u2"])
@pytest.mark.parametrize("bits", [12, 16])
@pytest.mark.parametrize(("slope", "intercept"), [(1, 0), (1, -1024), (1, 32000), (0.5, 0.25)])
def test_slices_read_at_their_offsets_are_what_pydicom_gives(
    tmp_path, dtype, bits, slope, intercept
):
    tags = {"BitsStored": bits, "HighBit": bits - 1}
    made = slices((LARGE * 30).view(dtype), RescaleSlope=slope, RescaleIntercept=intercept, **tags)
    written(tmp_path, made)
    (series,) = cases_in(tmp_path).series
    assert all(frame.layout for frame in series.frames)
    expected = [pydicom.pixels.apply_rescale(each.pixel_array, each) for each in made]
    assert np.array_equal(read_series(series).voxels, expected)


def test_slice_that_was_rewritten_after_its_header_was_read_is_parsed_again(tmp_path):
    written(tmp_path, slices(LARGE))
    (series,) = cases_in(tmp_path).series
    written(tmp_path, slices(LARGE, ImageComments="moves the pixels", RescaleIntercept=7))
    assert np.array_equal(read_series(series).voxels, LARGE + 7)


@pytest.mark.parametrize("values", [LARGE, LARGE.view("<u2") % 4096])
def test_values_end_at_the_high_bit(tmp_path, values):
    written(tmp_path, slices(values << 4 | 5, BitsStored=12, HighBit=15))
    assert np.array_equal(volume_in(tmp_path).voxels, values)


def test_padding_may_be_a_range():
    grey = picture()
    padded = grey.astype(np.int16) * 3 - 700
    padded = np.vstack([padded, np.int16([[-3024, -3000] * 40])])
    made = dataset(padded, Modality="OT", PixelPaddingValue=-3024, PixelPaddingRangeLimit=-3000)
    assert np.abs(np.asarray(read(Entry(made)).image, int)[:-1] - grey).max() <= 1


@pytest.mark.parametrize(("unit", "expected"), [("HU", True), ("US", True), ("MGML", False)])
def test_iodine_map_is_not_in_hounsfield_units(tmp_path, unit, expected):
    written(tmp_path, slices(RescaleType=unit))
    assert volume_in(tmp_path).hounsfield == expected


@pytest.mark.parametrize("step", [4, -4])
def test_spect_is_placed_by_its_detector_as_in_simpleitk(tmp_path, step):
    path = save_dicom(
        tmp_path / "a.dcm",
        VOXELS,
        SOPClassUID=uid.NuclearMedicineImageStorage,
        Modality="NM",
        ImageType=["ORIGINAL", "PRIMARY", "RECON TOMO", "EMISSION"],
        PixelSpacing=[4, 4],
        SpacingBetweenSlices=step,
        DetectorInformationSequence=[
            item(ImagePositionPatient=[1, 2, 3], ImageOrientationPatient=[-1, *AXIAL[1:]])
        ],
    )
    expected = sitk.DICOMOrient(sitk.ReadImage(str(path)), "LPS")
    volume = volume_in(tmp_path)
    assert np.array_equal(volume.voxels, sitk.GetArrayFromImage(expected))
    assert volume.spacing == (4, 4, 4)


@pytest.mark.parametrize("shift", [(0, 0, 900), (900, 0, 0)])
def test_stray_position_costs_no_real_slice_and_adds_no_filler(tmp_path, shift):
    made = slices()
    made[5].ImagePositionPatient = np.add(made[5].ImagePositionPatient, shift).tolist()
    written(tmp_path, made)
    volume = volume_in(tmp_path)
    assert np.array_equal(volume.voxels, VOXELS)
    assert volume.spacing == pytest.approx((3, 0.5, 0.75))


def test_binary_seg_whose_frames_start_within_a_byte_comes_back(tmp_path):
    voxels = VOXELS[:, :5, :7].copy()
    written(tmp_path, made := slices(voxels, PatientID="1"))
    (mark,) = masks_in(str(segmentation(tmp_path / "seg", made, (voxels > 0).astype(np.uint8))))
    assert np.array_equal(volume_in(tmp_path, mark).lesion.mask, voxels > 0)


def test_contour_of_a_nearby_plane_does_not_cancel_a_slices_own(tmp_path):
    written(tmp_path, slices())
    path = structure_set(tmp_path / "rs", [("a", "GTV", [(2, 3, 4, 5), (2.2, 3, 4, 4)])])
    assert volume_in(tmp_path, *masks_in(path)).lesion.mask.sum() == 25


def test_burned_in_text_on_any_slice_marks_the_series(tmp_path):
    (made := slices(LARGE))[3].BurnedInAnnotation = "YES"
    written(tmp_path, made)
    assert volume_in(tmp_path).header["burned_in"] == "YES"


CORNERS = {"MinX0": 2, "MinY0": 3, "MaxX1": 9, "MaxY1": 10}
REGION = item(**{f"RegionLocation{name}": place for name, place in CORNERS.items()})


@pytest.mark.parametrize(
    ("tags", "is_shown"),
    [
        ({}, False),
        ({"BurnedInAnnotation": "NO"}, True),
        ({"SequenceOfUltrasoundRegions": [REGION]}, True),
    ],
)
def test_ultrasound_is_shown_only_if_its_text_is_denied_or_cropped_away(tmp_path, tags, is_shown):
    still = read(Entry(dataset(picture(), Modality="US", **tags)))
    save_dicom(tmp_path / "cine.dcm", VOXELS, Modality="US", **tags)
    assert bool(still.thumbnail()) == is_shown
    assert (volume_in(tmp_path).header["burned_in"] == "YES") != is_shown


@pytest.mark.parametrize("tag", ["SamplesPerPixel", "PlanarConfiguration", "BitsStored"])
def test_a_tag_that_the_others_imply_may_be_missing(tag):
    colours = np.dstack([picture(seed=n) for n in range(3)])
    made = dataset(colours, "RGB")
    del made[tag]
    assert np.array_equal(read(Entry(made)).image, colours)


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({"PhotometricInterpretation": "CMYK"}, "colour model is not supported"),
        ({"BitsAllocated": 12}, "12 bits are not supported"),
        ({"PixelRepresentation": None}, "has no PixelRepresentation"),
    ],
)
def test_what_is_unsupported_or_unstated_is_not_called_damage(tags, cause):
    with pytest.raises(UnreadableError, match=f"^(?!.*damaged).*{cause}"):
        read(Entry(dataset(VOXELS[0], **tags)))
