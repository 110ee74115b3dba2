"""A case is its content: labels, topics and removals follow it through any handling of files."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from pydicom import dcmread, uid
from samples import KINDS, picture, save, save_dicom, stored_bytes, table
from scan_samples import anatomy, export, itk_file, patient, written, zipped

from likecase import Collection, Entry, LikecaseError, Method
from likecase.store import records

ROWS = Method("rows", lambda seen: np.asarray(seen.lesion().convert("L").resize((4, 4)), float))
BOXES = ("path", "x", "y", "width", "height")


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Collection("archive", methods=[ROWS]) as made:
        yield made


def index(archive, *sources, **options):
    return archive.add(*sources, methods=[ROWS], **options)


def image(n):
    return picture(KINDS[n % 3], n)


def folder(name, numbers):
    return [save(Path(name, f"{n}.png"), image(n)) for n in numbers]


def labels(archive):
    found = [(str(case.path.relative_to(Path.cwd())), case.label) for case in archive]
    assert len(found) == len(dict(found)), "two cases claim one path"
    return dict(found)


def swap(one, other):
    Path(one).rename("aside")
    Path(other).rename(one)
    Path("aside").rename(other)


def manifest(*rows, name="cases.csv"):
    return table(Path(name), rows)


def test_ids_labels_table_facts_and_topics_follow_swapped_files(archive):
    a, b, c = folder("images", range(3))
    index(archive, "images", labels=manifest(("path", "label", "site"), (b, "cyst", "north")))
    archive.label("mass", a)
    archive.topics.train("masses", [a], [c])
    before = archive[a], archive[b]
    swap(a, b)
    summary = index(archive, "images")
    assert (summary.added, summary.changed, summary.unchanged) == (0, 2, 1)
    assert (archive[b].id, archive[a].id) == (before[0].id, before[1].id)
    assert (archive[b].label, archive[a].label) == ("mass", "cyst")
    assert archive[a].columns == {"site": "north"}
    assert archive.search(topic="masses")[0].path.name == b.name


def test_labels_follow_files_that_are_renamed_and_saved_in_another_format(archive):
    a, b = folder("images", range(2))
    index(archive, "images")
    archive.label("mass", a)
    Image.open(a).save("images/z.bmp")
    b.replace(a)
    index(archive, "images")
    assert labels(archive) == {"images/z.bmp": "mass", "images/0.png": None}


def test_a_path_names_the_image_that_is_there_now_even_before_a_rerun(archive):
    a, b, c = folder("images", range(3))
    index(archive, "images")
    first = archive[a]
    swap(a, b)
    assert archive[b].id == first.id
    save(c, image(9))
    with pytest.raises(LikecaseError, match="has changed since it was indexed"):
        archive.label("mass", c)
    assert archive.search(c).case is None


def test_an_edited_picture_keeps_its_label_and_another_one_does_not_inherit_it(archive):
    a, b, _ = folder("images", range(3))
    index(archive, "images")
    archive.label("mass", a, b)
    archive.topics.train("masses", [a, b])
    retouched = image(0)
    retouched[:3, :10] = 0
    save(a, retouched)
    save(b, image(11))
    assert index(archive, "images").set_aside == 1
    assert (archive[a].label, archive[b].label, archive.topics["masses"].like) == ("mass", None, 1)

    save(Path("images/back.png"), image(1))
    index(archive, "images")
    assert (archive["images/back.png"].label, archive.topics["masses"].like) == ("mass", 2)


def test_files_swapped_between_two_sources_keep_their_labels_over_two_runs(archive):
    (a, _), (b, _) = folder("north", (0, 1)), folder("south", (2, 3))
    index(archive, "north", "south", labels=manifest(("path", "label"), (a, "mass"), (b, "cyst")))
    swap(a, b)
    index(archive, "north")
    index(archive, "south")
    assert (archive[a].label, archive[b].label, len(archive)) == ("cyst", "mass", 4)


@pytest.mark.parametrize("name", ["0.png", "renamed.png"])
def test_nudged_boxes_keep_their_labels_whatever_the_order_of_their_rows(archive, name):
    save(Path("0.png"), image(0))
    index(archive, manifest(BOXES, ("0.png", 2, 2, 20, 20), ("0.png", 40, 30, 20, 20)))
    for case, label in zip(archive, ("left", "right"), strict=True):
        archive.label(label, case)
    Path("0.png").rename(name)
    rows = [(name, 41, 30, 21, 20), (name, 50, 2, 9, 9), (name, 3, 3, 20, 19)]
    index(archive, manifest(BOXES, *rows))
    assert {case.region.x: case.label for case in archive} == {3: "left", 41: "right", 50: None}


def test_a_box_that_moves_to_another_lesion_leaves_its_hand_label_behind(archive):
    save(Path("0.png"), image(0))
    index(archive, manifest(BOXES, ("0.png", 2, 2, 20, 20)))
    archive.label("mass", "0.png")
    index(archive, manifest(BOXES, ("0.png", 40, 30, 20, 20)))
    assert labels(archive) == {"0.png": None}


def lesions(first, second):
    mask = np.zeros((6, 40, 48), np.uint8)
    mask[1:3, 2:10, 2:10], mask[3:5, 28:38, 36:46] = first, second
    itk_file("scan.nii", sitk.GetImageFromArray(anatomy(0)))
    itk_file("mask.nii", sitk.GetImageFromArray(mask))
    return manifest(("path", "mask"), ("scan.nii", "mask.nii"))


def test_labels_follow_the_lesions_of_a_mask_whose_values_are_swapped(archive):
    index(archive, lesions(1, 2))
    archive.label("small", [case for case in archive if case.columns["size_mm"] == "8.0"])
    index(archive, lesions(2, 1))
    sizes = [(case.columns["size_mm"], case.label) for case in archive]
    assert sizes == [("8.0", "small"), ("10.0", None)]


def test_a_removed_lesion_stays_out_under_another_value_of_its_mask(archive):
    index(archive, lesions(1, 2))
    archive.remove(case for case in archive if case.columns["size_mm"] == "8.0")
    index(archive, lesions(2, 7))
    assert [case.columns["size_mm"] for case in archive] == ["10.0"]


@pytest.mark.parametrize("together", [False, True])
def test_an_export_as_a_folder_and_as_a_zip_is_held_once(archive, together):
    save_dicom(Path("export/film.dcm"), image(0), Modality="DX", SOPInstanceUID="1.5")
    sources = [export(Path("export"), 2), zipped(Path("export"))]
    for run in [sources] if together else [sources[:1], sources[1:]]:
        index(archive, *run)
    assert len(archive) == 3
    assert index(archive, sources[1]).unchanged == 3
    shutil.rmtree("export")
    assert index(archive, prune=True).pruned == 0
    index(archive, sources[1])
    assert all("export.zip" in str(case.path) for case in archive)


def test_copies_of_which_two_tables_say_different_things_stay_two_cases(archive):
    save_dicom(Path("a.dcm"), image(0), Modality="DX", SOPInstanceUID="1.5")
    shutil.copy("a.dcm", "b.dcm")
    for name, side in (("a", "train"), ("b", "test")):
        index(archive, manifest(("path", "split"), (f"{name}.dcm", side), name=f"{side}.csv"))
    assert len(archive.duplicates("split").leaks) > 0


def test_a_removed_picture_stays_out_however_it_comes_back(archive):
    _, gone, _ = folder("images", range(3))
    index(archive, "images")
    archive.remove(gone)
    gone.replace("images/0.png")
    Image.fromarray(image(1)).save("images/again.bmp")
    Image.fromarray(image(1)).save("images/again.jpg", quality=92)
    save(gone, image(10))
    summary = index(archive, "images")
    assert summary.skipped == {"removed case": 3}
    assert labels(archive).keys() == {"images/1.png", "images/2.png"}
    assert index(archive, "images/again.bmp", restore=True).added == 1


def test_a_removed_lesion_stays_out_when_its_box_changes_and_bars_no_other(archive):
    save(Path("0.png"), image(0))
    kept = ("0.png", 10, 10, 20, 20)
    index(archive, manifest(BOXES, ("0.png", 2, 2, 20, 20), kept))
    archive.remove(next(iter(archive)))
    rows = [("0.png", 2, 2, 21, 20), ("0.png", 10, 11, 20, 20), ("0.png", 50, 30, 20, 20)]
    index(archive, manifest(BOXES, *rows))
    assert [case.region.numbers for case in archive] == [row[1:] for row in rows[1:]]


def test_a_removed_series_stays_out_with_a_slice_less_or_with_new_uids(archive):
    index(archive, export(Path("export"), 2))
    archive.remove("export/p1")
    Path("export/p1/0.dcm").unlink()
    written(Path("export/again"), patient(1, SeriesInstanceUID="1.99", PatientID="other"))
    assert index(archive, "export").skipped == {"removed case": 2}
    assert len(archive) == 1


def test_a_removed_patient_stays_out_with_new_images_until_restored(archive):
    index(archive, export(Path("export"), 2))
    archive.remove(patient="P1")
    written(Path("export/later"), patient(7, PatientID="P1"))
    assert (index(archive, "export").added, index(archive, "export", restore=True).added) == (0, 2)


def test_a_film_that_is_exported_again_elsewhere_keeps_its_label(archive):
    film = save_dicom(Path("a/1.dcm"), image(0), Modality="DX", SOPInstanceUID=uid.generate_uid())
    index(archive, "a")
    archive.label("mass", film)
    again = dcmread(film)
    again.WindowCenter, again.WindowWidth = 120, 300
    Path("b").mkdir()
    again.save_as("b/other.dcm")
    film.unlink()
    index(archive, "b")
    assert labels(archive) == {"b/other.dcm": "mass"}


def test_pruning_takes_only_what_no_source_lists_and_keeps_its_hand_labels(archive):
    paths = folder("images", range(4))
    rows = [("path",), *((path,) for path in paths)]
    index(archive, manifest(*rows), manifest(*rows[:3], name="course.csv"))
    archive.label("mass", paths[0])
    assert index(archive, manifest(rows[0], rows[2], name="course.csv"), prune=True).pruned == 0
    assert index(archive, manifest(rows[0], *rows[2:]), prune=True).pruned == 1
    index(archive, manifest(*rows))
    assert archive[paths[0]].label == "mass"


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_pruning_keeps_listed_cases_whose_drive_is_away(archive, mount_point_stays):
    here, away = folder("here", range(2)), folder("drive", range(2, 4))
    index(archive, cases := manifest(("path",), *((path,) for path in here + away)))
    Path("drive").rename("unplugged")
    if mount_point_stays:
        Path("drive").mkdir()
    here[0].unlink()
    assert index(archive, cases, prune=True).pruned == 1
    assert index(archive, prune=True).pruned == 0
    assert labels(archive).keys() == {"here/1.png", "drive/2.png", "drive/3.png"}


def test_what_is_set_aside_goes_with_its_patient(archive):
    rows = [("path", "patient"), *zip(folder("images", range(3)), "AAB", strict=True)]
    index(archive, manifest(*rows))
    archive.label("a rare disease", "images/0.png")
    index(archive, manifest(rows[0], *rows[2:]), prune=True)
    assert b"a rare disease" in stored_bytes(archive)
    archive.remove(patient="A")
    assert b"a rare disease" not in stored_bytes(archive)


def test_a_byte_copy_is_the_indexed_case_as_a_query(archive):
    paths = folder("images", range(6))
    index(archive, manifest(("path", "patient"), *zip(paths, "AABBCC", strict=True)))
    hits = archive.search(shutil.copy(paths[0], "copy.png"), per_patient=0)
    assert list(hits) == list(archive.search(paths[0], per_patient=0))
    assert hits.case == archive[paths[0]]
    # In another format it finds its original first, but not the rest of that patient.
    Image.open(paths[0]).save("copy.bmp")
    found = [hit.path.name for hit in archive.search("copy.bmp", per_patient=0)]
    assert (found[0], "1.png" in found) == ("0.png", False)


def test_a_users_columns_never_collide_with_a_headers_or_our_own(archive):
    save_dicom(Path("0.dcm"), image(0), Modality="DX", BurnedInAnnotation="YES", PatientID="A")
    columns = {"id": "17", "burned_in": "no", "slice": "axial"}
    folder("images", [1])
    index(archive, "images", Entry("0.dcm", columns=columns))
    [hit] = archive.search(image(2), where={"id": "17"})
    assert {name: hit.columns[name] for name in columns} == columns | {"burned_in": "YES"}
    assert (hit.slice, archive._store.thumbnail(hit.id)) == (None, None)


def test_a_rerun_of_one_pictures_boxes_loads_no_record_twice(archive, monkeypatch):
    save(Path("0.png"), picture("blot", 0, (200, 200)))
    rows = [("0.png", 10 * (n % 18), 10 * (n // 18), 9, 9) for n in range(200)]
    index(archive, cases := manifest(BOXES, *rows))
    loaded, unpack = [], records.unpack
    monkeypatch.setattr(records, "unpack", lambda *given: loaded.append(1) or unpack(*given))
    assert index(archive, cases).unchanged == 200
    assert len(loaded) <= 200
