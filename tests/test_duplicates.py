import io

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from samples import photograph, picture, save, save_dicom, table
from scipy import ndimage

from likecase import Entry, Method
from likecase.audit import pairs

CORNER = Method("corner", lambda seen: np.asarray(seen.image.convert("L"))[:2, :3])


def found(groups):
    return {(group.kind, *sorted(case.path.name for case in group.cases)) for group in groups}


@pytest.fixture
def split(tmp_path):
    save(tmp_path / "a.png", picture("rows"))
    save(tmp_path / "a.bmp", picture("rows"))
    save(tmp_path / "b.png", picture("blot"))
    save(tmp_path / "b.jpg", picture("blot"), quality=90)
    for n, name in enumerate("cdef", 1):
        save(tmp_path / f"{name}.png", picture("blot", n))
    text = "a.png,p1,train a.bmp,p2,Train b.png,p3,train b.jpg,p4,test c.png,p5,train "
    text += "d.png,p5,test e.png,p6,test f.png,p6,"
    return table(tmp_path / "m.csv", [r.split(",") for r in f"path,patient,split {text}".split()])


def test_exact_and_near_copies_are_told_from_look_alikes(empty, split):
    empty.add(split, methods=[CORNER])
    duplicates = empty.duplicates()
    assert found(duplicates.groups) == {("exact", "a.bmp", "a.png"), ("near", "b.jpg", "b.png")}
    assert duplicates.leaks is None


def test_enlarged_and_dimmed_copies_join_one_group(empty, tmp_path):
    pixels = picture(shape=(128, 160))
    larger = np.asarray(Image.fromarray(pixels).resize((320, 256)))
    copies = [save(tmp_path / f"{n}.png", p) for n, p in enumerate([pixels, larger, pixels // 2])]
    empty.add(copies, picture(seed=1), methods=[CORNER])
    assert found(empty.duplicates().groups) == {("near", "0.png", "1.png", "2.png")}


def test_more_near_copies_than_candidates_are_still_one_group(empty):
    empty.add([picture() // 2 + n for n in range(12)], methods=[CORNER])
    assert [len(group.cases) for group in empty.duplicates().groups] == [12]


def test_faint_pictures_in_one_bright_frame_are_no_copies(empty):
    y, x = np.mgrid[-64:64, -64:64]
    frame = np.hypot(x, y) < 56
    faint = (200 + picture(kind, shape=(128, 128)) // 6 for kind in ("rows", "columns"))
    empty.add([frame * pixels for pixels in faint], methods=[CORNER])
    assert (len(empty), empty.duplicates().groups) == (2, [])


def test_two_lesions_of_one_file_are_no_copies(empty, tmp_path):
    path = save(tmp_path / "a.png", picture())
    empty.add(Entry(path, box=(0, 0, 20, 20)), Entry(path, box=(40, 30, 20, 20)), methods=[CORNER])
    assert (len(empty), empty.duplicates().groups) == (2, [])


def test_a_split_leaks_only_what_is_on_both_sides(empty, split):
    empty.add(split, methods=[CORNER])
    leaks = empty.duplicates("split").leaks
    assert found(leaks) == {("patient", "c.png", "d.png"), ("near", "b.jpg", "b.png")}


def test_command_prints_json_and_draws_the_copies(cli, empty, split, tmp_path):
    empty.add(split, methods=[CORNER])
    command = "duplicates", "-c", empty.folder, "--split"
    answer = cli(*command, "split", "--json", "--sheet", tmp_path / "sheet.png").json
    assert [group["kind"] for group in answer["groups"]] == ["exact", "near"]
    assert (answer["leaks"][0]["patient"], answer["leaks"][0]["splits"]) == (
        "p5",
        ["test", "train"],
    )
    assert Image.open(tmp_path / "sheet.png").height > 200
    assert cli(*command, "fold").status == 2


def test_copies_show_as_their_sheet_in_a_notebook(empty, split, tmp_path):
    empty.add(tmp_path / "a.png", methods=[CORNER])
    assert empty.duplicates()._repr_png_() is None
    empty.add(split)
    (duplicates := empty.duplicates()).sheet(tmp_path / "sheet.png")
    shown = Image.open(io.BytesIO(duplicates._repr_png_()))
    assert shown.tobytes() == Image.open(tmp_path / "sheet.png").tobytes()


def test_cropped_and_mirrored_copies_are_found_with_the_sources_gone(empty, tmp_path):
    paths = [save(tmp_path / f"{n}.png", photograph(n)) for n in range(6)]
    paths.append(save(tmp_path / "cropped.jpg", photograph(0)[14:, 25:]))
    paths.append(save(tmp_path / "mirrored.jpg", photograph(1)[:, ::-1]))
    empty.add(paths, methods=[CORNER])
    for path in paths:
        path.unlink()
    expected = {("near", "0.png", "cropped.jpg"), ("near", "1.png", "mirrored.jpg")}
    assert found(empty.duplicates().groups) == expected


def test_copies_without_thumbnails_are_found_by_their_fingerprints(empty, tmp_path):
    copies = {"a": photograph(), "b": photograph()[6:, 4:], "c": photograph(1)}
    for name, pixels in copies.items():
        save_dicom(tmp_path / "in" / f"{name}.dcm", pixels, BurnedInAnnotation="YES", Modality="US")
    empty.add(tmp_path / "in", methods=[CORNER])
    assert found(empty.duplicates().groups) == {("near", "a.dcm", "b.dcm")}


def test_a_saved_slice_and_a_resampled_scan_are_copies_of_their_series(empty, tmp_path):
    def scan(name, voxels, spacing):
        image = sitk.GetImageFromArray(voxels)
        image.SetSpacing(spacing)
        sitk.WriteImage(image, tmp_path / name)

    voxels, others = (np.array([photograph(n + m, (96, 96)) for n in range(4)]) for m in (0, 9))
    scan("scan.nii", voxels, (1, 1, 4))
    scan("coarser.nii", ndimage.zoom(voxels.astype("f"), (1, 0.75, 0.75)), (4 / 3, 4 / 3, 4))
    scan("other.nii", others, (1, 1, 4))
    save(tmp_path / "slice.jpg", (voxels[2].clip(40, 200) - 40) // 2 * 3)
    empty.add(list(tmp_path.glob("*.*")), methods=[CORNER])
    duplicates = empty.duplicates()
    assert found(duplicates.groups) == {("near", "coarser.nii", "scan.nii", "slice.jpg")}
    assert [case.path.name for case in duplicates.spare] == ["slice.jpg"]


def test_removing_the_spare_copies_settles_no_conflict_and_loses_no_label(empty, tmp_path):
    rows = [("path", "label", "patient")]
    labels = [("benign", "malignant"), ("", "benign"), ("benign", "benign"), ("benign", "benign")]
    for n, (first, second) in enumerate(labels):
        rows.append((save(tmp_path / f"{n}.png", photograph(n)), first, f"p{n}"))
        rows.append((save(tmp_path / f"{n}.jpg", photograph(n)[8:]), second, f"p{n + n // 3}"))
    empty.add(table(tmp_path / "m.csv", rows), methods=[CORNER])
    empty.remove(empty.duplicates().spare)
    assert {case.path.name for case in empty} == {
        "0.png",
        "0.jpg",
        "1.jpg",
        "2.png",
        "3.png",
        "3.jpg",
    }
    assert sorted(group.conflicts for group in empty.duplicates().groups) == [
        ["label"],
        ["patient"],
    ]


def test_a_study_without_a_patient_leaks(empty, tmp_path):
    cells = [("s1", "train"), ("s1", "test"), ("s2", "test"), ("s2", "test")]
    rows = [(save(tmp_path / f"{n}.png", photograph(n)), *own) for n, own in enumerate(cells)]
    empty.add(table(tmp_path / "m.csv", [("path", "study", "split"), *rows]), methods=[CORNER])
    assert found(empty.duplicates("split").leaks) == {("study", "0.png", "1.png")}


def test_a_visits_name_is_no_study(empty, tmp_path):
    rows = [(save(tmp_path / f"{n}.png", picture(seed=n)), "baseline", n + 1) for n in range(4)]
    empty.add(table(tmp_path / "m.csv", [("path", "study", "patient"), *rows]), methods=[CORNER])
    assert [len(ids) for ids in empty.split(folds=2).parts.values()] == [2, 2]


def test_pictures_are_compared_once_until_the_cases_change(empty, tmp_path, monkeypatch):
    empty.add([save(tmp_path / f"{n}.png", photograph()[n:]) for n in (0, 5)], methods=[CORNER])
    before = found(empty.duplicates().groups)
    with monkeypatch.context() as patch:
        patch.delattr(pairs, "compared")
        empty.label("new", tmp_path / "0.png")
        assert found(empty.duplicates().groups) == before == {("near", "0.png", "5.png")}
    empty.add(save(tmp_path / "5.png", photograph(1)), methods=[CORNER])
    assert empty.duplicates().groups == []
