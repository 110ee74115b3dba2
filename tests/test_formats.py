import highdicom
import imagecodecs
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space
from samples import PYDICOM, dataset, item, names, picture, save, save_dicom
from scan_samples import zipped

from likecase import Entry, UnreadableError, limits
from likecase.sources.reading import read

GREY = picture("blot", 3)
COLOUR = np.stack([picture("blot", 3), picture("rows"), picture("columns")], -1)


def shown(source, **marks):
    item = read(Entry(source, **marks))
    return np.asarray(getattr(item, "displayed", item).image).astype(int)


def turned(path, pixels):
    exif = Image.Exif()
    exif[0x0112] = 6
    return (
        save(path, np.rot90(pixels), exif=exif, quality=95)
        if path.suffix == ".jpg"
        else save(path, np.rot90(pixels), exif=exif)
    )


def compressed(path, pixels, syntax):
    made = dataset(pixels, "RGB" if pixels.ndim == 3 else "MONOCHROME2")
    if syntax == uid.JPEGLosslessSV1:
        data = imagecodecs.jpeg8_encode(pixels, lossless=True, bitspersample=8 * pixels.itemsize)
        made.PixelData, made.file_meta.TransferSyntaxUID = encapsulate([bytes(data)]), syntax
    elif syntax.is_compressed:
        made.compress(syntax)
    else:
        made.file_meta.TransferSyntaxUID = syntax
    made.save_as(path, enforce_file_format=True)
    return path


def headerless(path, pixels):
    made = dataset(pixels)
    del made.file_meta
    made.save_as(path, implicit_vr=True)
    return path


def palette(path, pixels):
    """Indexes are shuffled, so that only the palette gives the picture back."""
    order = np.random.default_rng(0).permutation(256)
    tags = {}
    for colour in ("Red", "Green", "Blue"):
        tags[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        tags[f"{colour}PaletteColorLookupTableData"] = (order * 257).astype("<u2").tobytes()
    return save_dicom(path, np.argsort(order)[pixels].astype(np.uint8), "PALETTE COLOR", **tags)


def written(path, data):
    path.write_bytes(data)
    return path


WIDE = GREY.astype(np.uint16)
REVERSING_LUT = item(LUTDescriptor=[256, 0, 8], LUTData=np.arange(256, dtype="<u2")[::-1].tobytes())
SYNTAXES = (
    uid.ImplicitVRLittleEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
)
COPIES = {
    "rgb.png": lambda p: save(p, np.stack([GREY] * 3, -1)),
    "rgba.png": lambda p: save(p, np.stack([GREY] * 3 + [GREY * 0 + 255], -1)),
    "copy.bmp": lambda p: save(p, GREY),
    "copy.jpg": lambda p: save(p, GREY),
    "lzw.tif": lambda p: save(p, GREY, compression="tiff_lzw"),
    "16.png": lambda p: save(p, WIDE * 257),
    "12.tif": lambda p: save(p, WIDE * 16),
    "offset.png": lambda p: save(p, WIDE * 5 + 32768),
    "float.tif": lambda p: save(p, GREY.astype(np.float32) / 255),
    "double.tif": lambda p: written(p, imagecodecs.tiff_encode(GREY / 255)),
    "half.tif": lambda p: written(p, imagecodecs.tiff_encode(GREY.astype(np.float16))),
    "float-rgb.tif": lambda p: written(
        p, imagecodecs.tiff_encode(np.stack([GREY / 255] * 3, -1).astype("f4"), photometric="rgb")
    ),
    "copy.avif": lambda p: save(p, GREY, quality=100),
    "copy.jp2": lambda p: save(p, GREY),
    "12.j2k": lambda p: written(p, imagecodecs.jpeg2k_encode(WIDE * 16, codecformat="j2k")),
    "copy.pgm": lambda p: written(p, b"P5 80 64 255\n" + GREY.tobytes()),
    "12.pgm": lambda p: written(
        p, b"P5\n# 12\n80 64\n4095\n" + (WIDE * 16).astype(">u2").tobytes()
    ),
    "copy.ppm": lambda p: save(p, np.stack([GREY] * 3, -1)),
    "unnamed-avif": lambda p: save(p, GREY, format="AVIF", quality=100),
    "12rgb.png": lambda p: written(p, imagecodecs.png_encode(np.stack([WIDE * 16] * 3, -1))),
    "12rgb.tif": lambda p: written(p, imagecodecs.tiff_encode(np.stack([WIDE * 16] * 3, -1))),
    "white.tif": lambda p: written(
        p, imagecodecs.tiff_encode(~(WIDE * 257), photometric="miniswhite")
    ),
    "turned.jpg": lambda p: turned(p, GREY),
    "turned.png": lambda p: turned(p, WIDE * 257),
    "turned.tif": lambda p: turned(p, GREY),
    "turned-16.tif": lambda p: turned(p, WIDE * 257),
    "IM0001": lambda p: save_dicom(p, GREY),
    "headerless": lambda p: headerless(p, GREY),
    "inverse.dcm": lambda p: save_dicom(p, 4095 - WIDE * 16, "MONOCHROME1"),
    "inverse-twice.dcm": lambda p: save_dicom(
        p, ~GREY, "MONOCHROME1", PresentationLUTShape="INVERSE"
    ),
    "windowed.dcm": lambda p: save_dicom(
        p,
        GREY.astype(np.int16) * 2 - 300,
        RescaleSlope=2,
        RescaleIntercept=-400,
        WindowCenter=[-490, 40],
        WindowWidth=[1020, 400],
    ),
    "voi.dcm": lambda p: save_dicom(p, ~GREY, VOILUTSequence=[REVERSING_LUT]),
    "modality.dcm": lambda p: save_dicom(p, ~GREY, ModalityLUTSequence=[REVERSING_LUT]),
    "palette.dcm": lambda p: palette(p, GREY),
    "ybr.dcm": lambda p: save_dicom(
        p, np.stack([GREY, GREY * 0 + 128, GREY * 0 + 128], -1), "YBR_FULL"
    ),
    **{
        f"{syntax.keyword}.dcm": lambda p, s=syntax: compressed(p, WIDE * 16, s)
        for syntax in SYNTAXES
    },
}


@pytest.mark.parametrize("name", COPIES)
def test_copy_in_another_format_shows_the_same_picture(tmp_path, name):
    error = np.abs(shown(COPIES[name](tmp_path / name)) - GREY)
    assert error.mean() < 3 if name.endswith("jpg") else error.max() <= 1


def test_copy_in_any_format_finds_its_original_first(collection, tmp_path):
    firsts = {
        name: names(collection.search(make(tmp_path / name)))[0] for name, make in COPIES.items()
    }
    assert firsts == dict.fromkeys(COPIES, "blot3")


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_colour_survives_each_transfer_syntax(tmp_path, syntax):
    assert np.array_equal(shown(compressed(tmp_path / "a.dcm", COLOUR, syntax)), COLOUR)


def test_ybr_is_shown_as_rgb():
    ybr = dataset(convert_color_space(COLOUR, "RGB", "YBR_FULL"), "YBR_FULL")
    assert np.abs(shown(ybr) - COLOUR).max() <= 2


@pytest.mark.parametrize("function", ["LINEAR", "LINEAR_EXACT", "SIGMOID"])
def test_windows_agree_with_highdicom(tmp_path, function):
    made = pydicom.dcmread(PYDICOM / "CT_small.dcm")
    made.WindowCenter, made.WindowWidth, made.VOILUTFunction = 40, 30, function
    made.save_as(path := tmp_path / "a.dcm")
    expected = 255 * highdicom.imread(path).get_frame(1, apply_voi_transform=True)
    assert np.abs(shown(path) - expected).max() <= 0.51


@pytest.mark.parametrize(
    "name", ["RG1_J2KI", "RG3_J2KI", "vlut_04", "eCT_Supplemental", "MR2_J2KI"]
)
def test_real_files_agree_with_highdicom(data, name):
    path = data / "formats" / "dicom" / f"{name}.dcm"
    image = highdicom.imread(path)
    frame = image.get_frame(1, apply_voi_transform=True, apply_real_world_transform=False)
    assert np.abs(shown(path, slice=0) - 255 * frame).max() <= 1


@pytest.mark.parametrize(
    "name", ["RLE", "bigendian", "implicit", "jp2klossless", "jpeg_ls_lossless"]
)
def test_scanner_file_shows_the_same_in_each_syntax(name):
    assert np.array_equal(shown(PYDICOM / f"MR_small_{name}.dcm"), shown(PYDICOM / "MR_small.dcm"))


def test_twelve_bit_jpeg_shows_the_same_scan_as_its_jpeg_2000_twin():
    one, other = (shown(PYDICOM / name).ravel() for name in ("JPGExtended.dcm", "JPEG2000.dcm"))
    assert np.corrcoef(one, other)[0, 1] > 0.95


def test_filler_outside_the_scan_does_not_flatten_it():
    padded = GREY.astype(np.int16) * 3 - 700
    padded[:2] = -3024
    assert np.abs(shown(dataset(padded, PixelPaddingValue=-3024)) - GREY)[2:].max() <= 8


def test_slice_picks_the_frame_and_the_middle_one_is_the_default():
    frames = np.stack([picture(seed=n) for n in range(3)])
    assert np.array_equal(shown(dataset(frames)), frames[1])
    assert np.array_equal(shown(dataset(frames), slice=2), frames[2])
    with pytest.raises(UnreadableError, match="slices are 0 to 2"):
        shown(dataset(frames), slice=3)


@pytest.mark.parametrize(
    "image", [COLOUR, np.moveaxis(COLOUR, -1, 0), COLOUR / 255, Image.fromarray(COLOUR)]
)
def test_arrays_and_pillow_images_are_read(image):
    assert np.array_equal(shown(image), COLOUR)


@pytest.mark.parametrize(
    "array", [np.zeros(9), np.zeros((9, 9, 9)), np.zeros((0, 4)), np.full((4, 4), np.nan)]
)
def test_array_that_is_no_picture_is_refused(array):
    with pytest.raises(UnreadableError):
        shown(array)


@pytest.mark.parametrize("name", [name for name in COPIES if "." in name and "tif" not in name])
def test_file_cut_short_is_unreadable(tmp_path, name):
    data = COPIES[name](tmp_path / name).read_bytes()
    for length in (0, 20, 140, len(data) // 2):
        with pytest.raises(UnreadableError) as caught:
            shown(written(tmp_path / name, data[:length]))
        assert type(caught.value) is UnreadableError


def test_picture_past_the_pixel_limit_is_refused_from_its_header(tmp_path, monkeypatch):
    with pytest.raises(UnreadableError, match="65535×65535"):
        shown(dataset(GREY, Rows=65535, Columns=65535))
    monkeypatch.setattr(limits, "PIXELS", 1000)
    with pytest.raises(UnreadableError, match="80×64"):
        shown(save(tmp_path / "a.png", GREY))


def test_whole_slide_is_refused_by_name(tmp_path):
    with pytest.raises(UnreadableError, match="whole-slide"):
        shown(save(tmp_path / "a.svs", GREY, format="TIFF"))


def test_image_that_is_not_read_is_named_and_never_counted_as_a_non_image(empty, tmp_path):
    causes = {
        "renamed.jpg": (b"\0\0\0\x18ftypheic" + bytes(200), "HEIF"),
        "a.jxl": (imagecodecs.jpegxl_encode(GREY), "JPEG XL"),
        "12.jpg": (imagecodecs.jpeg8_encode(WIDE * 16, bitspersample=12), "12-bit JPEG"),
        "brain.mgz": (bytes(200), "volume in the format .mgz"),
        "a.mnc.gz": (bytes(200), "volume in the format .mnc.gz"),
        "JPCLN001.IMG": (bytes(200), "raw voxels"),
        "echo.avi": (bytes(200), "video"),
    }
    (folder := tmp_path / "set").mkdir()
    for name, (data, _) in causes.items():
        written(folder / name, data)
    (
        save(folder / "a.png", GREY),
        written(folder / "LICENSE", b"P1 of 2"),
        written(folder / "a.mat", b""),
    )
    summary = empty.add(folder, methods=["gfm"])
    assert summary.skipped == {"non-image file": 1, "NumPy, MATLAB or HDF5 file": 1}
    for name, (_, cause) in causes.items():
        assert cause in summary.unreadable[str(folder / name)]
        assert "damaged" not in summary.unreadable[str(folder / name)]


def test_zip_of_pictures_is_read_and_a_volume_in_it_is_named(empty, tmp_path):
    (folder := tmp_path / "set").mkdir()
    for name in ("16.png", "float.tif", "IM0001"):
        COPIES[name](folder / name)
    (
        save(folder / "other.jp2", COLOUR),
        written(folder / "a.nii", b""),
        written(folder / "a.txt", b""),
    )
    summary = empty.add(archive := zipped(folder), methods=["gfm"])
    assert (summary.added, summary.skipped) == (4, {"non-image file": 1})
    assert "unzip it" in summary.unreadable[f"{archive}/a.nii"]
    assert empty.search(save(tmp_path / "query.png", COLOUR[1:]))[0].path == archive / "other.jp2"
    assert empty.add(archive).unchanged == 4


@pytest.mark.parametrize("name", ["turned.jpg", "turned.tif", "turned.png", "turned-16.tif"])
def test_box_is_measured_on_the_upright_picture(empty, tmp_path, name):
    entry = Entry(COPIES[name](tmp_path / name), box=(66, 0, 14, 20))
    assert empty.add(entry, methods=["bovw"]).added == 1
