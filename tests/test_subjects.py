import numpy as np
import pandas
import pytest
import SimpleITK as sitk
from samples import picture, table
from scipy.stats import zscore
from stand_ins import EVERY, REGIONS, cohort, scores, tiny
from test_brain_features import head

from likecase import Collection, LikecaseError, UsageError, evaluate

__all__ = ["tiny"]


@pytest.fixture
def regions(tmp_path):
    return cohort(tmp_path / "cohort")[0]


@pytest.fixture
def brains(empty, regions):
    empty.add(regions, labels=regions.with_name("labels.csv"))
    return empty


def test_commands_index_tables_and_search_by_name(cli, regions, tmp_path):
    folder = tmp_path / "brains"
    assert (
        cli("index", regions, "--labels", regions.with_name("labels.csv"), "-c", folder).status == 0
    )
    assert cli("info", "-c", folder, "--json").json["labels"] == {"ill": 12, "well": 12}
    hits = cli("search", "s20", "-c", folder, "-k", 3, "--json").json["hits"]
    assert (len(hits), hits[0]["label"]) == (3, "ill")
    assert "s20" not in [hit["id"] for hit in hits]


def test_default_is_not_behind_z_scores_on_a_narrow_table(brains):
    found = evaluate(brains, ["regions", "gfm"])
    assert found["regions"]["map"] > found["gfm"]["map"]


def test_gfm_is_euclidean_distance_between_z_scores(brains, regions):
    brains.add(methods=["gfm"])
    z = zscore(pandas.read_csv(regions, index_col=0))
    expected = {
        f"s{n}": 1 / (1 + np.linalg.norm(row - np.array(z)[0]))
        for n, row in enumerate(np.array(z))
        if n
    }
    assert scores(brains.search("s0", method="gfm", **EVERY)) == pytest.approx(expected, abs=1e-3)


def test_rerun_keeps_edits_and_removals_and_only_prune_drops(brains, regions):
    brains.label("unsure", "s1")
    brains.remove("s2")
    frame = pandas.read_csv(regions, index_col=0)
    frame.iloc[3, 0] += 1
    frame.drop("s4").to_csv(regions)
    summary = brains.add(regions, labels=regions.with_name("labels.csv"))
    assert (summary.added, summary.changed, len(brains)) == (0, 1, 23)
    assert (brains.add(regions, prune=True).pruned, brains["s1"].label) == (1, "unsure")
    assert set(frame.index) - set(scores(brains.search("s0", **EVERY))) == {"s0", "s2", "s4"}


def test_a_table_and_a_stats_file_find_the_subject_with_their_values(
    cli, brains, regions, tmp_path
):
    frame = pandas.read_csv(regions, index_col=0)
    frame.loc[["s5", "s17"]].rename(index="new-{}".format).to_csv(tmp_path / "new.csv")
    assert [hits[0].id for hits in brains.search_many(tmp_path / "new.csv")] == ["s5", "s17"]
    (tmp_path / "new" / "stats").mkdir(parents=True)
    for side, values in zip(("lh", "rh"), frame.loc["s17"].to_numpy().reshape(2, 10), strict=True):
        rows = "".join(f"region{n} {value}\n" for n, value in enumerate(values))
        header = f"# subjectname new\n# hemi {side}\n# ColHeaders StructName ThickAvg\n"
        (tmp_path / "new" / "stats" / f"{side}.aparc.stats").write_text(header + rows)
    for query in (tmp_path / "new", tmp_path / "new" / "stats" / "lh.aparc.stats"):
        assert cli("search", query, "-c", brains.folder, "--json").json["hits"][0]["id"] == "s17"


def test_hits_name_the_regions_that_agree_and_differ(brains, regions):
    frame = pandas.read_csv(regions, index_col=0)
    frame.loc[["s0", "s1"], "rh_region7_thickness"] = 3.5
    frame.loc["s1", "rh_region8_thickness"] = 1
    frame.to_csv(regions)
    brains.add(regions)
    brains.refit()
    found = next(hit.regions for hit in brains.search("s0", **EVERY) if hit.id == "s1")
    assert [found[way][0]["region"] for way in ("agree", "differ")] == ["rh_region7", "rh_region8"]
    assert found["differ"][0]["hit"] < -3 < found["differ"][0]["query"]


def test_export_holds_the_values_and_indexes_to_the_same_ranking(cli, brains, regions, tmp_path):
    assert cli("export", "-c", brains.folder, "--regions", tmp_path / "out.csv").status == 0
    ours, given = (pandas.read_csv(path, index_col=0) for path in (tmp_path / "out.csv", regions))
    assert ours.to_dict() == given.to_dict()
    with Collection(tmp_path / "again") as again:
        again.add(tmp_path / "out.csv")
        expected = pytest.approx(scores(brains.search("s0", **EVERY)), abs=1e-3)
        assert scores(again.search("s0", **EVERY)) == expected


def test_a_subject_from_another_atlas_is_refused(brains, tmp_path):
    rows = [("subject", *(f"other_{r}_area" for r in REGIONS)), ("new", *range(1, 21))]
    with pytest.raises(LikecaseError, match="same atlas"):
        brains.search(table(tmp_path / "other.csv", rows))


def test_scans_are_measured_once_searched_exported_and_pruned(empty, tmp_path):
    (tmp_path / "labels.csv").write_text("index,name\n10,Front\n20,Back\n30,Cerebellum\n")
    pet, mr, atlas = (head(kind, (4, 4, 4)) for kind in ("pet", "mr", "atlas"))
    scans = {"mr": mr, "atlas": atlas}
    for name, uptake in (("a", 0), ("b", 0.3), ("c", 3)):
        scans[name] = pet - uptake * sitk.Cast(atlas == 10, sitk.sitkFloat32)
    for name, image in scans.items():
        sitk.WriteImage(image, str(tmp_path / f"{name}.nii"))
    rows = [
        ("patient", "pet", "mr", "atlas"),
        *((n, f"{n}.nii", "mr.nii", "atlas.nii") for n in "abc"),
    ]
    manifest = table(tmp_path / "scans.csv", rows)
    assert (empty.add(manifest).added, empty.add(manifest).unchanged) == (3, 3)
    assert [hit.id for hit in empty.search("a")] == ["b", "c"]
    values = empty.region_table()
    assert values.shape == (3, 4 * 8)
    assert values["front_mean_index"]["c"] == pytest.approx(3 / 8, abs=0.02)
    values.to_csv(tmp_path / "out.csv")
    with Collection(tmp_path / "again") as again:
        again.add(tmp_path / "out.csv")
        pandas.testing.assert_frame_equal(again.region_table(), values, check_like=True)
    assert empty.add(table(manifest, rows[:3]), prune=True).pruned == 1
    assert [hit.id for hit in empty.search("a")] == ["b"]


def test_in_a_mixed_collection_each_query_finds_its_own_kind(brains, manifest, tiny):
    brains.add(manifest, settings=tiny)
    assert brains.info()["methods"] == ["regions", "deep"]
    for query, labels in (("s0", {"well", "ill"}), (picture(), {"rows", "columns", "blot"})):
        for learned in (False, True):
            assert {hit.label for hit in brains.search(query, learned=learned, **EVERY)} == labels
    assert evaluate(brains, ["regions"])["regions"]["queries"] == 24
    with pytest.raises(UsageError, match="cannot search"):
        brains.search("s0", method="deep")
