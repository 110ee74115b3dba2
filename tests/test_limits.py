"""Input past each limit, given to `likecase index` under a cap on its memory and time."""

import gzip
import io
import os
import re
import shutil
import struct
import subprocess
import sys
import zipfile
import zlib
from functools import cache
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import SimpleITK as sitk
from pacs_samples import mock_pacs
from PIL import Image
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate
from samples import dataset, item, table
from scan_samples import VOXELS, itk_file, masks_in, segmentation, slices, structure_set, written

from likecase import UnreadableError, limits
from likecase.sources import archives
from likecase.sources.dicom.reading import read_header, read_series
from likecase.sources.dicom.stacking import cases_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

SMALL = np.zeros((64, 64), np.uint8)
CAPPED = """import resource
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from likecase.cli.commands import main
main()"""


def index(source, folder):
    command = [sys.executable, "-c", CAPPED, "index", source, "-c", folder, "--method", "bovw"]
    quiet = os.environ | {"OPENBLAS_NUM_THREADS": "1", "COLUMNS": "1000"}
    run = subprocess.run(command, capture_output=True, text=True, timeout=120, env=quiet)
    assert run.returncode in (1, 3)
    assert not re.search("Traceback|MemoryError|Warning", run.stderr)
    return run.stderr


@cache
def deflated_zeros(mebibytes):
    """Without its last block. A flushed block stands alone, so it can be repeated."""
    stream = zlib.compressobj(9, wbits=-15)
    return (stream.compress(bytes(2**20)) + stream.flush(zlib.Z_FULL_FLUSH)) * mebibytes


def patched(data, mark, offset, layout, *values):
    struct.pack_into(layout, data := bytearray(data), data.index(mark) + offset, *values)
    return bytes(data)


def encoded(kind):
    Image.fromarray(SMALL).save(file := io.BytesIO(), kind)
    return file.getvalue()


def png():
    data = patched(encoded("PNG"), b"IHDR", 4, ">2I", 10_001, 10_000)
    return patched(data, b"IHDR", 17, ">I", zlib.crc32(data[12:29]))


def dicom(syntax=uid.ExplicitVRLittleEndian, frame=None, **tags):
    made = dataset(SMALL, **tags)
    made.file_meta.TransferSyntaxUID = syntax
    if frame:
        made.PixelData = encapsulate([frame])
    made.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def meta(syntax):
    data = dicom(syntax)
    return data[: 144 + int.from_bytes(data[140:144], "little")]


def nifti(*size, code=4, bits=16, step=1):
    header = bytearray(352)
    struct.pack_into(
        "<i36x8h14x2h2x9f", header, 0, 348, 3, *size, *[1] * 4, code, bits, *[step] * 8, 352
    )
    header[344:348] = b"n+1\0"
    return bytes(header)


def nrrd(size, encoding="raw"):
    fields = f"type: short\ndimension: 3\nsizes: {size}\nendian: little\nencoding: {encoding}"
    return f"NRRD0004\n{fields}\n\n".encode()


def mha(size):
    return (
        f"NDims = 3\nDimSize = {size}\nElementType = MET_SHORT\nElementDataFile = LOCAL\n".encode()
    )


def archive(name, data, claimed=None, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as zipped:
        zipped.writestr(name, data)
    return patched(file.getvalue(), b"PK\1\2", 24, "<I", claimed or len(data))


def huge_jpeg(data, marker):
    return patched(data, marker, 5, ">2H", 60_000, 60_000)


ZERO_GZIP = gzip.compress(bytes(2**20))
UNENDING = b"\x08\0\x40\x11SQ\0\0\xff\xff\xff\xff"
PAST = {
    "wide.png": (png, "10001×10000 pixels"),
    "wide.jpg": (lambda: huge_jpeg(encoded("JPEG"), b"\xff\xc0"), "100,000,000"),
    "wide.tif": (lambda: patched(encoded("TIFF"), b"\0\1\4\0", 8, "<I", 2**30), "100,000,000"),
    "rows.dcm": (lambda: dicom(Rows=65535, Columns=65535), "65535×65535 pixels"),
    "lying-rows.dcm": (lambda: dicom(Rows=9000, Columns=9000), "header is wrong"),
    "frames.dcm": (lambda: dicom(NumberOfFrames=200_000), "no side may be longer than 100,000"),
    "lying-frames.dcm": (lambda: dicom(NumberOfFrames=90_000), "header is wrong"),
    "voxels.dcm": (lambda: dicom(Rows=1000, Columns=1000, NumberOfFrames=1001), "1,000,000,000"),
    "deflate.dcm": (
        lambda: meta(uid.DeflatedExplicitVRLittleEndian) + deflated_zeros(5000),
        "expands to more than 1 GiB",
    ),
    "zeros.dcm": (lambda: meta(uid.ExplicitVRLittleEndian) + UNENDING + bytes(2**25), "damaged"),
    "rle.dcm": (
        lambda: dicom(uid.RLELossless, struct.pack("<2I56x", 1, 64) + b"\x81\0" * 2**24),
        "another size",
    ),
    "jpeg.dcm": (
        lambda: dicom(uid.JPEGExtended12Bit, huge_jpeg(encoded("JPEG"), b"\xff\xc0")),
        "another size",
    ),
    "jpeg-ls.dcm": (
        lambda: dicom(uid.JPEGLSLossless, huge_jpeg(imagecodecs.jpegls_encode(SMALL), b"\xff\xf7")),
        "another size",
    ),
    "jpeg-2000.dcm": (
        lambda: dicom(
            uid.JPEG2000,
            patched(encoded("JPEG2000"), b"\xff\x4f\xff\x51", 8, ">2I", 50_000, 50_000),
        ),
        "another size",
    ),
    "huge.nii": (lambda: nifti(2000, 2000, 2000), "1,000,000,000"),
    "lying.nii": (lambda: nifti(1000, 1000, 999), "cut short"),
    "huge.nii.gz": (
        lambda: gzip.compress(nifti(2000, 2000, 500)) + ZERO_GZIP * 4000,
        "1,000,000,000",
    ),
    "doubles.nii.gz": (
        lambda: gzip.compress(nifti(1000, 1000, 999, code=64, bits=64)) + ZERO_GZIP * 8000,
        "more than 4 GiB",
    ),
    "specks.nii": (lambda: nifti(2, 2, 2, step=1e-38) + bytes(16), "absurd"),
    "huge.nrrd": (lambda: nrrd("9000 9000 9000", "gzip") + ZERO_GZIP, "1,000,000,000"),
    "needle.nrrd": (lambda: nrrd("2 2 40000000"), "no side may be longer"),
    "lying.nrrd": (lambda: nrrd("500 500 500"), "cut short"),
    "huge.mha": (lambda: mha("9000 9000 9000"), "1,000,000,000"),
    "lying.mha": (lambda: mha("500 500 500"), "cut short"),
    "expanding.zip": (lambda: archive("a.dcm", bytes(999), 2**31), "more than 100 times"),
    "understated.zip": (lambda: archive("a.dcm", bytes(2**25), 999), "damaged"),
    "bzip2.zip": (lambda: archive("a.dcm", dicom(), method=zipfile.ZIP_BZIP2), "unsupported"),
    "nested.zip": (lambda: archive("a.zip", archive("a.dcm", dicom())), "zip file in a zip file"),
    "long.dcm": (dicom, "4 GiB"),
}


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    """One run takes them all, so that its caps bound the sum of their costs."""
    folder = tmp_path_factory.mktemp("past")
    for name, (make, _) in PAST.items():
        (folder / name).write_bytes(make())
    os.truncate(folder / "long.dcm", limits.FILE_BYTES + 1)
    yield index(folder, folder / "collection")
    for name in PAST:
        (folder / name).unlink()


@pytest.mark.parametrize("name", PAST)
def test_file_past_a_limit_is_named_with_its_cause(messages, name):
    assert re.search(f"/{re.escape(name)}.*{PAST[name][1]}", messages)


def test_masks_past_a_limit_are_named_with_their_causes(tmp_path):
    written(tmp_path / "scan", made := slices(PatientID="1"))
    structure_set(tmp_path / "many.dcm", [("a", "GTV", [])] * (limits.LESIONS + 1))
    long = dcmread(structure_set(tmp_path / "long.dcm", [("a", "GTV", [(2, 3, 4, 5)])]))
    long.ROIContourSequence[0].ContourSequence[0].ContourData = [1] * 300_003
    long.save_as(tmp_path / "long.dcm")
    seg = dcmread(segmentation(tmp_path / "seg.dcm", made, (VOXELS > 900).astype(np.uint8)))
    seg.update(item(NumberOfFrames=99_999, Rows=999, Columns=999))
    seg.save_as(tmp_path / "seg.dcm")
    itk_file(tmp_path / "m.nii", sitk.GetImageFromArray(np.arange(1152).reshape(VOXELS.shape)))
    causes = {
        "many.dcm": "1,000 structures",
        "long.dcm": "100,000 points",
        "seg.dcm": "header is wrong",
        "m.nii": "up to 1,000",
    }
    rows = [("path", "mask")]
    rows += [(shutil.copytree(tmp_path / "scan", tmp_path / name[:-4]), name) for name in causes]
    said = index(table(tmp_path / "m.csv", rows), tmp_path / "c")
    assert [name for name, cause in causes.items() if not re.search(f"{name}.*{cause}", said)] == []


def test_series_of_too_many_slices_is_refused_before_any_is_decoded(tmp_path):
    made = slices(np.zeros((63, 2, 2), np.int16))
    for each in made:
        each.compress(uid.RLELossless)
        each.Rows = each.Columns = 4000
    written(tmp_path / "scan", made)
    assert "4000×4000×63 voxels" in index(tmp_path / "scan", tmp_path / "c")


def test_table_past_the_limit_is_refused(tmp_path):
    os.truncate(path := table(tmp_path / "m.csv", [("path",)]), limits.TABLE_BYTES + 1)
    assert "256 MiB" in index(path, tmp_path / "c")


def test_pacs_reply_that_expands_past_the_limit_is_refused(tmp_path):
    body = gzip.compress(b"")[:10] + deflated_zeros(5000)
    with mock_pacs((200, body, ("Content-Encoding", "gzip"))) as (url, _):
        assert "limit of 64 MiB" in index(url, tmp_path / "c")


def test_zip_of_too_many_members_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ZIP_MEMBERS", 0)
    (tmp_path / "a.zip").write_bytes(archive("a.dcm", dicom()))
    with pytest.raises(UnreadableError, match="more than 0 files"):
        archives.members(str(tmp_path / "a.zip"))


def test_seg_may_have_more_voxels_than_a_scan(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "VOXELS", VOXELS.size)
    paths = written(tmp_path, made := slices(PatientID="1"))
    seg = segmentation(tmp_path / "seg", made, (VOXELS % 3).astype(np.uint8))
    (series,) = cases_of({str(path): read_header(str(path)) for path in paths}).series
    assert read_series(series, masks_in(str(seg))[1]).lesion.mask.any()


def test_manual_names_every_limit():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text("utf-8")
    assert [name for name in vars(limits) if name.isupper() and f"`{name}`" not in page] == []
