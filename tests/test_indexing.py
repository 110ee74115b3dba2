import os
import shutil
import sqlite3

import numpy as np
import pytest
from samples import dataset, names, picture, save, save_dicom, study, table

from likecase import Collection, Entry, LikecaseError, Method, UsageError
from likecase.indexing import reading


@pytest.fixture
def reads(monkeypatch):
    """The names of the images that indexing decodes."""
    seen, read = [], reading.read

    def spy(entry, **options):
        seen.append(os.path.basename(entry.name))
        return read(entry, **options)

    monkeypatch.setattr(reading, "read", spy)
    return seen


def words(collection):
    return collection._store.methods.model("pd-lst")["words"]


def rewrite(manifest, old, new):
    manifest.write_text(manifest.read_text().replace(old, new))


def test_rerun_decodes_nothing_even_if_files_were_touched(collection, manifest, images, reads):
    (images / "rows0.png").touch()
    summary = collection.add(manifest)
    assert (summary.added, summary.changed, summary.unchanged, summary.fitted) == (0, 0, 24, [])
    assert reads == []


def test_changed_file_keeps_its_id_and_gets_new_neighbours(collection, manifest, images, reads):
    id = collection[images / "rows0.png"].id
    save(images / "rows0.png", picture("columns", 50))
    assert collection.add(manifest).changed == 1
    assert reads == ["rows0.png"]
    assert collection.search(id)[0].label == "columns"


def test_changed_manifest_row_is_applied_without_decoding(collection, manifest, images, reads):
    rewrite(manifest, "rows0.png,rows,rows-0,A", "rows0.png,bands,rows-0,")
    assert collection.add(manifest).changed == 1
    case = collection[images / "rows0.png"]
    assert (case.label, case.columns, reads) == ("bands", {}, [])


def test_corrected_box_replaces_the_old_one(empty, images, tmp_path):
    rows = [
        ("path", "x", "y", "width", "height"),
        *((images / "blot0.png", x, 0, 40, 40) for x in (1, 20)),
    ]
    manifest = table(tmp_path / "boxes.csv", rows)
    empty.add(manifest, methods=["bovw"])
    ids = [case.id for case in empty]
    rewrite(manifest, ",20,", ",30,")
    empty.add(manifest)
    assert [(case.id, case.region.x) for case in empty] == list(zip(ids, (1, 30), strict=True))


def test_moved_sources_stay_the_same_cases(collection, manifest, tmp_path, reads):
    collection.label("edited", manifest.parent / "images" / "rows0.png")
    before = {case.id: case.label for case in collection}
    moved = manifest.parent.rename(tmp_path / "moved")
    collection.add(moved / "labels.csv")
    assert {case.id: case.label for case in collection} == before
    assert all(case.path.exists() for case in collection)
    assert reads == []


def test_rerun_keeps_edited_labels_and_leaves_removed_cases_out(collection, manifest, images):
    collection.label("edited", images / "rows0.png")
    collection.label(None, images / "rows1.png")
    collection.remove(images / "rows2.png")
    rewrite(manifest, "rows0.png,rows", "rows0.png,other")
    assert collection.add(manifest, images).skipped == {"removed case": 1}
    assert [collection[images / f"rows{n}.png"].label for n in (0, 1, 3)] == [
        "edited",
        None,
        "rows",
    ]
    assert collection.add(manifest, restore=True).added == 1
    assert len(collection) == 24


def test_removed_picture_stays_out_under_another_name(collection, images):
    collection.remove(images / "rows2.png")
    (images / "rows2.png").rename(images / "renamed.png")
    assert collection.add(images).added == 0


def test_only_prune_drops_vanished_files_and_rows(collection, manifest, images):
    (images / "rows0.png").unlink()
    rewrite(manifest, "images/rows1.png,rows,rows-0,A\n", "")
    collection.add(manifest)
    assert len(collection) == 24
    assert collection.add(manifest, prune=True).pruned == 2
    assert len(collection) == 22


def test_prune_leaves_other_sources_and_unmounted_ones_alone(
    collection, manifest, images, tmp_path
):
    extra = save(tmp_path / "extra" / "a.png", picture(seed=70)).parent
    collection.add(extra)
    (images / "rows0.png").unlink()
    assert collection.add(extra, prune=True).pruned == 0
    shutil.rmtree(images)
    assert collection.add(manifest, prune=True).pruned == 0
    assert len(collection) == 25


def test_later_cases_use_the_stored_dictionary_until_it_is_outgrown(collection, tmp_path):
    before = words(collection)
    assert collection.add(picture("rows", 99)).fitted == []
    assert np.array_equal(words(collection), before)
    assert collection.add([picture("rows", n) for n in range(100, 150)]).fitted
    assert set(collection.info()["fitted_on"].values()) == {75}


def test_refit_needs_no_source_and_remembers_its_settings(collection, images):
    shutil.rmtree(images)
    assert collection.refit(["pd-lst"], {"words": "40", "keep": "25%"}).fitted == ["pd-lst"]
    assert len(words(collection)) == 10
    assert Collection(collection.folder).refit().fitted == collection.info()["methods"]
    assert len(words(collection)) == 10


def test_methods_share_descriptors(empty, manifest, reads):
    empty.add(manifest, methods=["bovw"])
    empty.add(methods=["pd-lst"])
    assert empty.info()["methods"] == ["bovw", "pd-lst"]
    assert len(reads) == 24


@pytest.mark.parametrize("method", ["deep", "pd-lst"])
def test_names_and_order_of_files_do_not_change_the_ranking(collection, images, tmp_path, method):
    files = sorted(images.iterdir())
    copies = [
        save(
            tmp_path / "other" / f"{99 - n}.bmp", np.asarray(picture(f.stem[:-1], int(f.stem[-1])))
        )
        for n, f in enumerate(files)
    ]
    other = Collection(tmp_path / "second")
    other.add(copies[::-1], methods=[method], settings=collection.info()["settings"][method])
    query = picture("rows", 77)
    scores = [
        [hit.score for hit in c.search(query, method=method, k=24, per_patient=0)]
        for c in (collection, other)
    ]
    assert scores[0] == pytest.approx(scores[1], abs=2e-6)  # BLAS rounds by a row's place.


@pytest.mark.parametrize(
    "settings", [{"wrds": 5}, {"words": 1}, {"words": 9.5}, {"keep": 20}, {"links": "x"}]
)
def test_wrong_setting_is_refused_before_any_work(empty, manifest, settings):
    with pytest.raises(UsageError, match=next(iter(settings))):
        empty.add(manifest, methods=["pd-lst"], settings=settings)
    assert not empty.folder.exists()


def test_damaged_file_is_named_and_the_rest_is_indexed(empty, images):
    (images / "cut.png").write_bytes((images / "rows0.png").read_bytes()[:300])
    (images / "notes.md").write_text("no image")
    (images / "._rows0.png").write_text("what macOS leaves")
    os.mkfifo(images / "pipe")
    (images / "loop").symlink_to(images)
    summary = empty.add(images, methods=["bovw"])
    assert (summary.added, summary.skipped) == (24, {"non-image file": 1})
    assert sorted(map(os.path.basename, summary.unreadable)) == ["cut.png", "pipe"]
    assert "truncated" in summary.unreadable[str(images / "cut.png")]


def test_file_that_becomes_damaged_keeps_its_case(collection, manifest, images):
    (images / "rows0.png").write_bytes(b"")
    assert list(collection.add(manifest).unreadable.values()) == ["it is empty"]
    assert len(collection) == 24


def test_interrupted_run_is_finished_without_redoing_what_it_committed(
    empty, manifest, monkeypatch, reads
):
    read = reading.read

    def interrupted(entry, **options):
        if entry.name.endswith("blot0.png"):
            raise KeyboardInterrupt
        return read(entry, **options)

    with monkeypatch.context() as patch:
        patch.setattr(reading, "read", interrupted)
        with pytest.raises(KeyboardInterrupt):
            empty.add(manifest, methods=["bovw"])
    reads.clear()
    empty.add(manifest)
    assert sorted(reads) == [f"blot{n}.png" for n in range(8)]
    assert len(empty.search(picture(seed=99), k=99, per_patient=0)) == 24


def test_folder_labels_are_the_first_folder_under_the_source(empty, tmp_path):
    save(tmp_path / "set" / "cyst" / "visit" / "a.png", picture(seed=1))
    save(tmp_path / "mass" / "b.png", picture(seed=2))
    empty.add(tmp_path / "set", tmp_path / "mass", methods=["bovw"])
    assert empty.info()["labels"] == {}
    empty.add(tmp_path / "set", tmp_path / "mass", folder_labels=True)
    assert empty.info()["labels"] == {"cyst": 1, "mass": 1}


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("path", "scans/a.dcm"),
        ("Path", "A.DCM"),
        ("patient", "007"),
        ("PatientID", "007"),
        ("study_uid", "1.2.1"),
        ("SeriesInstanceUID", "1.3.1"),
        ("Accession Number", "acc1"),
    ],
)
def test_labels_join_on_any_key_and_unmatched_rows_are_reported(
    empty, tmp_path, caplog, column, value
):
    for n, (name, patient) in enumerate((("a", "007"), ("b", "7")), 1):
        uids = {"StudyInstanceUID": f"1.2.{n}", "SeriesInstanceUID": f"1.3.{n}"}
        save_dicom(
            tmp_path / "scans" / f"{name}.dcm",
            picture(seed=n),
            PatientID=patient,
            AccessionNumber=f"ACC{n}",
            **uids,
        )
    labels = table(
        tmp_path / "t.csv", [(column, "label", "grade"), (value, "cyst", 2), ("9.9", "mass", 3)]
    )
    empty.add(tmp_path / "scans", labels=labels, methods=["bovw"])
    empty.add(tmp_path / "scans")
    assert [(case.label, case.columns.get("grade")) for case in empty] == [
        ("cyst", "2"),
        (None, None),
    ]
    assert "1 row unmatched" in caplog.text
    assert "row 3" in caplog.text


def test_label_table_outlasts_a_rerun_of_the_manifest(collection, manifest, tmp_path):
    collection.add(labels=table(tmp_path / "t.csv", [("patient", "label"), ("rows-0", "bands")]))
    collection.add(manifest)
    assert collection.info()["labels"]["bands"] == 2


def test_conflicting_label_rows_are_refused_and_change_nothing(collection, tmp_path):
    rows = [("path", "label"), ("blot0.png", "a"), ("rows0.png", "a"), ("images/rows0.png", "b")]
    with pytest.raises(LikecaseError, match="row 4: it conflicts with row 3"):
        collection.add(labels=table(tmp_path / "t.csv", rows))
    assert "a" not in collection.info()["labels"]


def test_rows_that_conflict_are_refused_though_the_first_for_their_case_is_silent(
    collection, images, tmp_path
):
    rows = [(images / "rows0.png", ""), ("rows0.png", "a"), ("images/rows0.png", "b")]
    with pytest.raises(LikecaseError, match="row 4: it conflicts with row 3"):
        collection.add(labels=table(tmp_path / "t.csv", [("path", "label"), *rows]))


def test_arrays_and_datasets_are_cases(empty):
    given = [picture("rows"), dataset(picture("blot"))]
    empty.add(given, labels=["rows", "blot"], methods=["bovw"])
    empty.add(Entry(picture("columns"), label="columns", patient="7", box=(0, 0, 50, 50)))
    assert empty.add(given).unchanged == 2
    [hit] = empty.search(picture("blot"), k=1)
    assert (hit.label, hit.path) == ("blot", None)


def test_own_features_rank_and_are_needed_again_on_opening(empty, manifest, images):
    bright = Method("bright", lambda seen: np.array([np.mean(seen.image)]))
    empty.add(manifest, methods=[bright])
    means = {
        case.path.stem: picture(case.path.stem[:-1], int(case.path.stem[-1])).mean()
        for case in empty
    }
    hits = Collection(empty.folder, methods=[bright]).search(np.zeros((9, 9)), k=5, per_patient=0)
    assert names(hits) == sorted(means, key=means.get)[:5]
    with pytest.raises(UsageError, match="pass it to Collection"):
        Collection(empty.folder).search(images / "rows0.png")


def test_file_name_that_is_not_text_is_kept(empty, tmp_path):
    path = save(tmp_path / "scans" / os.fsdecode(b"caf\xe9.png"), picture())
    empty.add(path.parent, methods=["bovw"])
    assert empty[path].path == path


def test_folder_without_images_leaves_no_collection(empty, tmp_path):
    (tmp_path / "nothing").mkdir()
    with pytest.raises(LikecaseError, match="no image"):
        empty.add(tmp_path / "nothing", methods=["bovw"])
    assert not empty.folder.exists()


def test_folder_of_other_files_is_not_taken_over(tmp_path):
    manifest = study(tmp_path, each=1)
    with pytest.raises(LikecaseError, match="holds other files"):
        Collection(tmp_path).add(manifest, methods=["bovw"])


def test_newer_format_is_refused_by_name(collection):
    collection.close()
    connection = sqlite3.connect(collection.folder / "collection.sqlite")
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    with pytest.raises(LikecaseError, match="format 99"):
        collection.info()
