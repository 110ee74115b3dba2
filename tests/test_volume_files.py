"""Volume files, against what nibabel's loader, pynrrd and SimpleITK read and write."""

import gzip
import struct
from pathlib import Path

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image
from samples import table
from scan_samples import VOXELS, anatomy, masks_in

from likecase import Annotation, Collection
from likecase.errors import UnreadableError
from likecase.sources.scans import volume_files
from likecase.sources.scans.cases import FileStack, Stack
from likecase.sources.scans.hounsfield import is_hounsfield
from likecase.sources.scans.reading import read_volume_file, values_in_mask
from likecase.sources.scans.volume_files import stored_volumes

QUICK = {"methods": ["gfm"]}
LPS = np.diag([-0.75, -0.5, 3, 1])
"""The RAS affine under which VOXELS are already as they are viewed."""
SPACE = {"space": "left-posterior-superior", "space directions": np.diag([0.75, 0.5, 3])}
TIMED = np.stack([anatomy(n) for n in range(3)])
NIBABEL_DATA = Path(nibabel.__file__).parent / "tests" / "data"


def nifti(path, voxels=VOXELS, affine=LPS, kind=nibabel.Nifti1Image):
    nibabel.save(kind(voxels.T, affine), path)
    return str(path)


def by_itk(path, voxels=VOXELS):
    sitk.WriteImage(sitk.GetImageFromArray(voxels, isVector=False), path, useCompression=True)
    return str(path)


def by_pynrrd(path, voxels=VOXELS, **fields):
    nrrd.write(str(path), voxels.T, {name.replace("_", " "): v for name, v in fields.items()})
    return str(path)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.mha", "a.mhd", "a.nhdr", "a.img.gz"])
def test_zero_filled_tail_or_flipped_bit_is_refused(tmp_path, name):
    path = by_itk(tmp_path / name, anatomy(1)).replace(".img", ".hdr")
    assert np.array_equal(stored_volumes(path)[0], [anatomy(1)])
    file = max(tmp_path.iterdir(), key=lambda one: one.stat().st_size)
    sound = file.read_bytes()
    spoilt = [sound[:-count] + bytes(count) for count in (6, 40, 4000)] + [sound[:-2]]
    for at in range(1000, len(sound), 2500):
        spoilt.append(sound[:at] + bytes([sound[at] ^ 4]) + sound[at + 1 :])
    for data in spoilt:
        file.write_bytes(data)
        for read in (read_volume_file, values_in_mask):
            with pytest.raises(UnreadableError, match="damaged"):
                read(path)


def test_several_gzip_streams_and_trailing_bytes_are_no_damage(tmp_path):
    data = Path(nifti(tmp_path / "a.nii")).read_bytes()
    (path := tmp_path / "b.nii.gz").write_bytes(
        gzip.compress(data[:999]) + gzip.compress(data[999:]) + b"\n"
    )
    assert np.array_equal(read_volume_file(str(path)).voxels, VOXELS)


@pytest.mark.parametrize("sform_code", [1, 2, 4])
def test_sform_wins_over_qform_so_a_mask_stays_on_its_side(tmp_path, sform_code):
    labels = np.zeros_like(VOXELS)
    labels[2, 3, 1] = 1
    mask = nibabel.Nifti1Image(labels.T, None)
    mirrored = LPS @ np.array([[-1, 0, 0, 15], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    mask.set_qform(mirrored, 1)
    mask.set_sform(LPS, sform_code)
    nibabel.save(mask, tmp_path / "m.nii")
    [annotation] = masks_in(str(tmp_path / "m.nii"))
    assert read_volume_file(nifti(tmp_path / "a.nii"), annotation).lesion.centre == (2, 3, 1)


def test_qform_serves_where_the_sform_is_absent_or_empty(tmp_path):
    affine = np.array([[0, 0, 2, 5], [-1, 0, 0, 6], [0, 3, 0, 7], [0, 0, 0, 1.0]])
    image = nibabel.Nifti1Image(VOXELS.T, None)
    image.set_qform(affine, 1)
    for code in (0, 2):
        image.header["sform_code"] = code
        (path := tmp_path / "a.nii").write_bytes(
            image.header.binaryblock + bytes(4) + VOXELS.tobytes()
        )
        [voxels], header = stored_volumes(str(path))
        assert np.vstack([header.steps, header.origin]) == pytest.approx(
            affine[:3].T * (-1, -1, 1), abs=1e-5
        )
        assert np.array_equal(voxels, VOXELS)


def test_slight_skew_moves_no_voxel_and_a_gantry_tilt_is_undone(tmp_path):
    long, skewed = np.tile(VOXELS, (20, 1, 1)), LPS.copy()
    skewed[1, 2] = -0.01
    assert np.array_equal(read_volume_file(nifti(tmp_path / "a.nii", long, skewed)).voxels, long)
    skewed[1, 2] = -0.5  # One row for each slice.
    point = Annotation.of(point=(3, 3, 6), millimetres=True)
    volume = read_volume_file(nifti(tmp_path / "b.nii", VOXELS, skewed), point)
    assert all(np.array_equal(volume.voxels[z, z : z + 12], VOXELS[z]) for z in range(6))
    assert (volume.spacing, volume.lesion.centre) == ((3, 0.5, 0.75), (2, 6, 4))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.nii.gz", nibabel.Nifti2Image),
        ("a.hdr", nibabel.Nifti2Pair),
        ("a.hdr", nibabel.Nifti1Pair),
    ],
)
def test_nifti_2_and_pairs_give_the_same_voxels(tmp_path, name, kind):
    assert np.array_equal(read_volume_file(nifti(tmp_path / name, kind=kind)).voxels, VOXELS)


def test_analyze_pair_is_one_case_by_either_name_and_lies_as_nibabel_says(tmp_path, empty):
    (folder := tmp_path / "scans").mkdir()
    path = nifti(folder / "a.hdr", affine=np.diag([-1, 1, 3, 1]), kind=nibabel.Spm2AnalyzeImage)
    (folder / "a.mat").unlink(missing_ok=True)
    twin = nifti(tmp_path / "twin.nii", affine=nibabel.load(path).affine)
    assert np.array_equal(read_volume_file(path).voxels, read_volume_file(twin).voxels)
    summary = empty.add(folder, **QUICK)
    assert (summary.added, summary.skipped, summary.unreadable) == (1, {}, {})
    assert empty.add(folder / "a.img").unchanged == 1
    (folder / "a.img").unlink()
    with pytest.raises(UnreadableError, match=r"a\.img, which is missing"):
        read_volume_file(path)


@pytest.mark.parametrize(
    "name",
    [
        "anatomical.nii",
        "functional.nii",
        "example4d.nii.gz",
        "example_nifti2.nii.gz",
        "reoriented_anat_moved.nii",
        "standard.nii.gz",
    ],
)
def test_real_file_has_the_values_and_affine_that_nibabel_loads(name):
    image = nibabel.load(NIBABEL_DATA / name)
    volumes, header = stored_volumes(str(NIBABEL_DATA / name))
    assert np.allclose(volumes, image.get_fdata().T.reshape(header.shape))
    assert np.allclose(np.vstack([header.steps, header.origin]), image.affine[:3].T * (-1, -1, 1))


def test_cifti_file_is_refused_as_what_it_is():
    with pytest.raises(UnreadableError, match="it is a CIFTI file"):
        read_volume_file(str(NIBABEL_DATA / "row_major.dconn.nii"))


def test_lengths_are_converted_to_millimetres(tmp_path):
    in_metres = nibabel.Nifti1Image(VOXELS.T, nibabel.affines.from_matvec(LPS[:3, :3] / 1000))
    in_metres.affine[:3, 3] = -0.01, -0.02, 0.03
    in_metres.header.set_xyzt_units("meter", "sec")
    nibabel.save(in_metres, tmp_path / "a.nii")
    in_centimetres = SPACE | {"space directions": SPACE["space directions"] / 10}
    by_pynrrd(tmp_path / "a.nrrd", **in_centimetres, space_units=["cm"] * 3, space_origin=(1, 2, 3))
    point = Annotation.of(point=(13, 21, 36), millimetres=True)
    for name in ("a.nii", "a.nrrd"):
        volume = read_volume_file(str(tmp_path / name), point)
        assert volume.spacing == pytest.approx((3, 0.5, 0.75))
        assert volume.lesion.centre == pytest.approx((2, 2, 4), abs=1e-4)


@pytest.mark.parametrize("encoding", ["raw", "gzip", "bzip2", "ascii"])
def test_nrrd_in_any_encoding_and_space_is_as_it_was_written(tmp_path, encoding):
    ras = {"space": "RAS", "space_directions": LPS[:3, :3], "encoding": encoding}
    path = by_pynrrd(tmp_path / "a.nrrd", VOXELS.astype(">i2"), **ras)
    assert np.array_equal(read_volume_file(path).voxels, VOXELS)


@pytest.mark.parametrize(
    "files", ["é%02d.raw 0 5 1", "LIST\n" + "".join(map("é0{}.raw\n".format, range(6)))]
)
def test_nrrd_may_have_a_file_for_each_slice(tmp_path, files):
    for z, plane in enumerate(VOXELS):
        (tmp_path / f"é{z:02}.raw").write_bytes(b"preamble" + plane.tobytes())
    fields = (
        "type: short\ndimension: 3\nsizes: 16 12 6\nendian: little\nencoding: raw\nbyte skip: -1"
    )
    (path := tmp_path / "a.nhdr").write_text(f"NRRD0004\n{fields}\ndata file: {files}\n", "utf-8")
    assert np.array_equal(read_volume_file(str(path)).voxels, VOXELS)
    assert len(FileStack(str(path)).files) == 7


def test_overlapping_segments_in_layers_are_each_a_lesion(tmp_path):
    layers = np.zeros((*VOXELS.shape, 2), np.uint8)
    layers[1:4, 2:5, 2:5, 0], layers[5, 9, 9, 0], layers[2:5, 3:6, 3:6, 1] = 1, 2, 1
    directions = np.vstack([[np.nan] * 3, SPACE["space directions"]])
    layered = SPACE | {"space directions": directions, "kinds": ["list", *["domain"] * 3]}
    mask, scan = by_pynrrd(tmp_path / "a.seg.nrrd", layers, **layered), nifti(tmp_path / "a.nii")
    centres = {one.mask_value: read_volume_file(scan, one).lesion.centre for one in masks_in(mask)}
    assert centres == {1: (2, 3, 3), 2: (5, 9, 9), 3: (3, 4, 4)}


def timed_nrrd(path):
    directions = np.vstack([np.eye(3), [np.nan] * 3])
    kinds = ["space", "space", "space", "time"]
    return by_pynrrd(path / "a.nrrd", TIMED, space="LPS", space_directions=directions, kinds=kinds)


def channelled_metaimage(path):
    sitk.WriteImage(sitk.GetImageFromArray(np.moveaxis(TIMED, 0, -1)), path / "a.mha")
    return path / "a.mha"


def hyperstack(path):
    tifffile.imwrite(path / "a.tif", TIMED.swapaxes(0, 1), imagej=True, metadata={"axes": "ZCYX"})
    return path / "a.tif"


@pytest.mark.parametrize(
    "write",
    [
        lambda path: nifti(path / "a.nii.gz", TIMED),
        lambda path: by_itk(path / "a.mha", TIMED),
        timed_nrrd,
        channelled_metaimage,
        hyperstack,
    ],
)
def test_each_volume_of_a_4d_file_is_read_apart(tmp_path, write):
    path = str(write(tmp_path))
    assert np.array_equal([read_volume_file(path, index=n).voxels for n in range(3)], TIMED)


def test_4d_file_is_a_case_a_volume_decoded_once_and_exported(cli, tmp_path, empty, monkeypatch):
    path, decoded = nifti(tmp_path / "a.nii.gz", TIMED), []
    monkeypatch.setattr(
        volume_files, "stored_volumes", lambda path: decoded.append(path) or stored_volumes(path)
    )
    assert (empty.add(path, **QUICK).added, empty.add(path).unchanged, len(decoded)) == (3, 3, 1)
    [hit] = empty.search(nifti(tmp_path / "second.nii", TIMED[1]), k=1)
    assert hit.columns["volume_index"] == "1"
    assert not empty.search(hit.id), "the other volumes are of the same patient"
    empty.remove(hit.id)
    cli("export", "-c", empty.folder, "--cases", tmp_path / "cases.csv")
    with Collection(tmp_path / "again") as again:
        again.add(tmp_path / "cases.csv", **QUICK)
        assert sorted(case.columns["volume_index"] for case in again) == ["0", "2"]


def test_mask_marks_every_volume_of_a_4d_file_unless_it_is_timed_too(tmp_path, empty):
    nifti(tmp_path / "a.nii", TIMED)
    nifti(tmp_path / "m.nii", np.uint8(TIMED[0] > 600))
    nifti(tmp_path / "timed.nii", np.uint8(TIMED > 600))
    rows = [("path", "mask"), ("a.nii", "m.nii"), ("a.nii", "timed.nii")]
    summary = empty.add(table(tmp_path / "t.csv", rows), **QUICK)
    assert summary.added == 3
    assert "has 3 volumes too" in "".join(summary.unreadable.values())


def test_recipe_is_the_bare_path_unless_the_file_is_4d():
    assert Stack.from_recipe('"/scans/a.nii"') == FileStack("/scans/a.nii")
    assert Stack.from_recipe(FileStack("/a.nii", 0).recipe()) == FileStack("/a.nii", 0)


def test_new_4d_file_does_not_inherit_the_labels_of_one_that_is_gone(tmp_path, empty):
    empty.add(old := nifti(tmp_path / "a.nii", TIMED), **QUICK)
    Path(old).unlink()
    assert empty.add(nifti(tmp_path / "b.nii", TIMED[:, ::-1] + 1)).added == 3


def test_tiff_stack_is_a_volume_and_a_slice_of_it_is_that_page(tmp_path, empty):
    stack = np.uint8(anatomy(1) // 10 + 100)
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for page in stack:
            file.write(page, compression="lzw")
        file.write(stack[0, ::2, ::3], subfiletype=1)
    tifffile.imwrite(tmp_path / "flat.tif", np.uint8(stack[3] > 170))
    tifffile.imwrite(tmp_path / "mask.tif", np.uint8(stack > 170))
    assert np.array_equal(read_volume_file(str(tmp_path / "a.tif")).voxels, stack)
    rows = [
        ("a.tif", "whole", "", ""),
        ("a.tif", "page", 2, ""),
        ("a.tif", "box", 3, "flat.tif"),
        ("a.tif", "lesion", "", "mask.tif"),
    ]
    empty.add(table(tmp_path / "t.csv", [("path", "label", "slice", "mask"), *rows]), **QUICK)
    found = {case.label: (case.columns.get("slices"), "size_mm" in case.columns) for case in empty}
    assert found.pop("box") == (None, False)
    assert found == {"whole": ("6", False), "page": (None, False), "lesion": (None, True)}


def test_stack_that_was_held_as_its_first_page_keeps_its_id_and_label(tmp_path, empty, monkeypatch):
    tifffile.imwrite(path := tmp_path / "a.tif", anatomy(1))
    with monkeypatch.context() as as_released:
        as_released.setattr("likecase.sources.scans.tiff.picture_pages", lambda path: [0])
        as_released.setattr("likecase.sources.cache.SourceCache.keep", lambda *_: None)
        empty.add(path, **QUICK)
    [before] = empty
    empty.label("cyst", before.id)
    assert empty.add(path).changed == 1
    assert [(c.id, c.label, c.columns["slices"]) for c in empty] == [(before.id, "cyst", "6")]
    assert empty.search(nifti(tmp_path / "b.nii", anatomy(2)))[0].id == before.id


@pytest.mark.parametrize("name", ["a.gif", "a.webp"])
def test_animation_is_a_volume_of_its_frames(tmp_path, empty, name):
    frames = np.uint8(anatomy(1) // 10 + 100)
    first, *others = map(Image.fromarray, frames)
    first.save(path := tmp_path / name, save_all=True, append_images=others, lossless=True)
    first.save(still := tmp_path / f"still-{name}")
    assert np.array_equal(read_volume_file(str(path)).voxels, frames)
    empty.add(path, still, **QUICK)
    assert {c.path: c.columns.get("slices") for c in empty} == {path: "6", still: None}


def test_tiff_pages_of_different_sizes_are_pictures_and_a_cut_stack_is_named(tmp_path, empty):
    (folder := tmp_path / "scans").mkdir()
    for name, pages in (("views.tif", (VOXELS[0], VOXELS[1, :6, :8])), ("cut.tif", VOXELS)):
        for page in pages:
            tifffile.imwrite(folder / name, page, append=True)
    data = (folder / "cut.tif").read_bytes()
    with tifffile.TiffFile(folder / "cut.tif") as file:
        fourth = file.pages[3].offset
    (folder / "cut.tif").write_bytes(data[:fourth])
    summary = empty.add(folder, **QUICK)
    assert sorted((case.path.name, case.slice) for case in empty) == [
        ("views.tif", 0),
        ("views.tif", 1),
    ]
    assert "cut short" in summary.unreadable[str(folder / "cut.tif")]


def test_ome_tiff_never_takes_pages_from_a_file_that_it_names(tmp_path):
    tifffile.imwrite(other := tmp_path / "other.tif", VOXELS + 1, compression="lzw")
    description = (
        '<?xml version="1.0"?><OME UUID="urn:uuid:1"><Image ID="Image:0"><Pixels ID="Pixels:0" '
        'DimensionOrder="XYZCT" Type="int16" SizeX="16" SizeY="12" SizeZ="6" SizeC="1" SizeT="1">'
        f'<TiffData PlaneCount="6"><UUID FileName="{other}">urn:uuid:2</UUID></TiffData>'
        "</Pixels></Image></OME>"
    )
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, VOXELS, description=description, metadata=None, compression="lzw")
    assert np.array_equal(tifffile.imread(path), VOXELS + 1)
    assert np.array_equal(read_volume_file(str(path)).voxels, VOXELS)


def test_header_that_counts_endless_volumes_is_refused_before_decoding(tmp_path):
    data = bytearray(Path(nifti(tmp_path / "a.nii")).read_bytes())
    struct.pack_into("<6h", data, 40, 5, 16, 12, 6, 30_000, 30_000)
    (tmp_path / "a.nii").write_bytes(data)
    with pytest.raises(UnreadableError, match="900,000,000 volumes"):
        read_volume_file(str(tmp_path / "a.nii"))


def tissues(*kinds):
    """Values drawn for each (mean, deviation, count)."""
    random = np.random.default_rng(0)
    return np.concatenate([random.normal(*kind) for kind in kinds]).astype(np.int16)


MR = np.abs(tissues((0, 20, 5000), (400, 150, 5000)))


@pytest.mark.parametrize(
    ("values", "is_ct"),
    [
        pytest.param(np.append(MR, [-301, -1000, -5000]), False, id="MR with stray voxels"),
        pytest.param(np.append(MR, [-1024] * 4000), False, id="MR on a negative fill"),
        pytest.param(np.append(MR, [-32768] * 4000), False, id="MR on the lowest integer"),
        pytest.param(np.append(MR, tissues((0, 250, 2000))), False, id="MR with ringing"),
        pytest.param(tissues((0, 300, 9999)), False, id="subtraction"),
        pytest.param(tissues((0, 60, 9999)), False, id="faint subtraction"),
        pytest.param(tissues((-1000, 9, 500), (40, 20, 400), (900, 300, 90)), True, id="head"),
        pytest.param(tissues((-550, 90, 900), (20, 40, 100)), True, id="ground glass"),
        pytest.param(tissues((-100, 20, 300), (50, 20, 700)), True, id="soft tissue alone"),
        pytest.param(tissues((-3024, 0, 900), (-1000, 0, 99), (40, 0, 99)), True, id="phantom"),
    ],
)
def test_ct_is_told_from_mr_by_the_spread_of_its_values(values, is_ct):
    assert is_hounsfield(values) == is_ct


def test_real_volumes_are_ct_or_not_as_their_sources_say(data):
    formats = data / "formats"
    files = [*formats.glob("*/*/*_image.nii.gz"), *formats.glob("other-volumes/*.mha")]
    files += [*formats.glob("brain-atlas/*.nii.gz"), formats / "other-volumes/breast1_image.nrrd"]
    in_hounsfield = {file.name for file in files if read_volume_file(str(file)).hounsfield}
    assert in_hounsfield == {"CT_image.nii.gz", "3DCT_lung_baseline_small.mha"}
