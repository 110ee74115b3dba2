"""A DICOM image looks as a viewer shows it, and is not shown at all if it may carry text."""

import numpy as np
import pytest
from dicom_samples import by_dcmtk, enhanced, nibabels
from pydicom import uid
from pydicom.sr.codedict import codes
from samples import dataset, item, picture, save_dicom
from scan_samples import VOXELS, slices, volume_in, written

from likecase import Entry
from likecase.cases.region import Region
from likecase.cases.scan import Scan
from likecase.cases.views import plain
from likecase.sources.dicom.header import BREAST_VIEWS
from likecase.sources.reading import read
from likecase.web.viewer import ViewerImage

CAPTURE = {"SOPClassUID": uid.SecondaryCaptureImageStorage}
RADIOGRAPH = {"SOPClassUID": uid.DigitalXRayImageStorageForPresentation, "Modality": "DX"}
SCREEN_SAVE = {"ImageType": ["DERIVED", "SECONDARY", "SCREEN SAVE"]}
DEEP = picture().astype(np.uint16) * 4
WINDOW = {"WindowCenter": 400, "WindowWidth": 500}


def pixels(source):
    return np.asarray(read(Entry(source)).key.image, int)


def table(entries, bits=16):
    made = item()
    made.add_new("LUTDescriptor", "US", [len(entries), 0, bits])
    made.add_new("LUTData", "OW", np.asarray(entries, "<u2").tobytes())
    return made


@pytest.mark.parametrize(
    ("tags", "is_shown"),
    [
        (CAPTURE, False),
        ({**CAPTURE, "BurnedInAnnotation": ""}, False),
        ({**CAPTURE, "SeriesDescription": "Dosisbericht", "ConversionType": "DI"}, False),
        ({"SOPClassUID": uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage}, False),
        ({"ImageType": ["DERIVED", "SECONDARY", "OTHER"]}, False),
        ({**RADIOGRAPH, "ConversionType": "DF"}, False),
        ({"Modality": "ES"}, False),
        ({**SCREEN_SAVE, "BurnedInAnnotation": "NO"}, False),
        ({**CAPTURE, "ConversionType": "SD", "BurnedInAnnotation": "NO"}, False),
        ({**CAPTURE, "ConversionType": "WSD", "BurnedInAnnotation": "NO"}, True),
        ({"ImageType": ["DERIVED", "SECONDARY", "MPR"], "ImagePositionPatient": [0, 0, 0]}, True),
        ({**RADIOGRAPH, "ImageType": ["DERIVED", "SECONDARY"]}, True),
        ({"SOPClassUID": uid.RTImageStorage, "Modality": "RTIMAGE", "ConversionType": "DI"}, True),
    ],
)
def test_an_image_is_shown_only_if_its_codes_rule_out_text(tags, is_shown):
    seen = read(Entry(dataset(picture(), **tags)))
    assert bool(seen.thumbnail()) == ViewerImage(seen).values(0).any() == is_shown
    assert (ViewerImage(seen).about["notice"] is None) == is_shown


@pytest.mark.parametrize("tags", [CAPTURE, SCREEN_SAVE])
def test_one_captured_slice_withholds_every_slice_of_its_series(tmp_path, tags):
    made = slices(np.tile(VOXELS, (1, 8, 8)))
    made[3].update(tags)
    written(tmp_path, made)
    scan = Scan(volume_in(tmp_path))
    assert [scan.thumbnail(), *(small for _, small in scan.slice_thumbnails())] == [None] * 7
    assert not any(ViewerImage(scan).values(place).any() for place in range(6))


@pytest.mark.parametrize(
    "sop_class",
    [
        uid.XRayAngiographicImageStorage,
        uid.XRayRadiofluoroscopicImageStorage,
        uid.ComputedRadiographyImageStorage,
    ],
)
def test_a_modality_lut_is_applied_where_dcmtk_applies_it(tmp_path, sop_class):
    tags = {"SOPClassUID": sop_class, "Modality": "XA", **WINDOW}
    tags["ModalityLUTSequence"] = [table(np.arange(1024) ** 2 // 1024)]
    path = save_dicom(tmp_path / "a.dcm", np.stack([DEEP] * 3), **tags)
    expected = by_dcmtk(path)
    assert np.abs(pixels(path) - expected).max() <= 1
    assert np.abs(plain(volume_in(tmp_path), 0).image - expected).max() <= 1


@pytest.mark.parametrize("sequence", ["VOILUTSequence", "ModalityLUTSequence"])
@pytest.mark.parametrize("present", [(), ("LUTDescriptor",), ("LUTData",)])
def test_an_empty_lookup_table_gives_way_to_the_window(tmp_path, sequence, present):
    empty = table(range(9))
    for element in empty:
        element.value = element.value if element.keyword in present else None
    expected = by_dcmtk(save_dicom(tmp_path / "a.dcm", DEEP, **RADIOGRAPH, **WINDOW))
    path = save_dicom(tmp_path / "b.dcm", DEEP, **RADIOGRAPH, **WINDOW, **{sequence: [empty]})
    assert np.abs(pixels(path) - expected).max() <= 1


@pytest.mark.parametrize(
    ("modality", "photometric", "padding"),
    [
        ("MR", "MONOCHROME2", -32768),
        ("PT", "MONOCHROME2", 32767),
        ("CT", "MONOCHROME2", 32767),
        ("MR", "MONOCHROME1", 32767),
        ("MR", "MONOCHROME1", -32768),
    ],
)
def test_padding_is_as_dark_as_the_darkest_real_voxel(tmp_path, modality, photometric, padding):
    real = np.tile(VOXELS, (1, 8, 8))
    padded, filled = real.copy(), real.copy()
    padded[:, :20] = padding
    filled[:, :20] = real.max() if photometric == "MONOCHROME1" else real.min()
    tags = {"Modality": modality, "PhotometricInterpretation": photometric, "RescaleSlope": 2}
    written(tmp_path / "a", slices(padded, PixelPaddingValue=padding, **tags))
    written(tmp_path / "b", slices(filled, **tags))
    assert np.array_equal(volume_in(tmp_path / "a").voxels, volume_in(tmp_path / "b").voxels)


@pytest.mark.parametrize(("modality", "padding"), [("CT", -2000), ("MR", -1001), ("CT", 0)])
def test_padding_that_does_no_harm_leaves_the_voxels_as_they_are(tmp_path, modality, padding):
    padded = VOXELS.copy()
    padded[:, :3] = padding
    written(tmp_path, slices(padded, Modality=modality, PixelPaddingValue=padding))
    assert np.array_equal(volume_in(tmp_path).voxels, padded)


def test_padding_above_a_pictures_values_is_black():
    padded = DEEP.copy()
    padded[:9] = 60000
    shown = pixels(dataset(padded, **RADIOGRAPH, **WINDOW, PixelPaddingValue=60000))
    assert not shown[:9].any()
    assert np.array_equal(shown[9:], pixels(dataset(DEEP, **RADIOGRAPH, **WINDOW))[9:])


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
@pytest.mark.parametrize("function", ["LINEAR", "SIGMOID"])
@pytest.mark.parametrize("orientation", [(0, -1, 0, -1, 0, 0), (0, -1, 0, 0.6, 0, -0.8)])
def test_tomosynthesis_looks_like_its_mammogram(tmp_path, photometric, function, orientation):
    window = {**WINDOW, "VOILUTFunction": function}
    made = enhanced(
        np.stack([DEEP] * 4),
        [(depth / 2, {}) for depth in range(4)],
        {"FrameVOILUT": window, "FrameAnatomy": {"FrameLaterality": "R"}},
        orientation,
        SOPClassUID=uid.BreastTomosynthesisImageStorage,
        Modality="MG",
        PhotometricInterpretation=photometric,
        ViewCodeSequence=[item(CodeValue=codes.SCT.MedioLateralObliqueProjection.value)],
    )
    written(tmp_path / "tomo", [made])
    flat = save_dicom(tmp_path / "flat.dcm", DEEP, photometric, **RADIOGRAPH, **window)
    scan = Scan(volume_in(tmp_path / "tomo"))
    assert np.abs(scan.key.image - by_dcmtk(flat)).max() <= 1
    assert (scan.header["laterality"], scan.header["view"]) == ("R", "MLO")
    assert len(scan.volume.voxels) == 4


def test_breast_views_have_the_standards_codes():
    from pydicom.sr._snomed_dict import mapping

    views = {code.value for code in codes.CID4014.concepts.values()}
    for current, retired in BREAST_VIEWS.values():
        assert current in views
        assert mapping["SRT"][retired] == current


def test_a_real_enhanced_header_gives_its_spacing_and_one_volume(tmp_path):
    written(tmp_path, [nibabels("philips_mprage")])
    volume = volume_in(tmp_path)
    assert volume.voxels.size == 176 * 256 * 256
    assert volume.header["pixel_spacing"] == "1\\1"


@pytest.mark.parametrize(
    "tag", ["PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing", "PixelAspectRatio"]
)
def test_tall_pixels_are_drawn_in_proportion_and_marked_as_stored(tmp_path, tag):
    stored = np.zeros((40, 80), np.uint8)
    stored[10:20, 30:50] = 200
    made = dataset(stored, **RADIOGRAPH, **{tag: [2, 1]})
    seen = read(Entry(made, box=(30, 10, 20, 10)))
    assert (seen.image.size, seen.region) == ((80, 80), Region(30, 20, 20, 20))
    assert seen.image.point(lambda grey: grey >= 100).getbbox() == seen.region.bounds

    viewer = ViewerImage(seen)
    assert [viewer.about[key] for key in ("height", "aspect", "box")] == [40, 2, [30, 10, 20, 10]]
    assert viewer.marked(Region(30, 10, 20, 10), None).region == seen.region

    save_dicom(tmp_path / "cine.dcm", np.stack([stored] * 2), **RADIOGRAPH, **{tag: [2, 1]})
    assert Scan(volume_in(tmp_path)).key.image.size == (80, 80)
