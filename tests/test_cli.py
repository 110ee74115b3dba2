import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from samples import table

from likecase.methods import PRESETS


def test_index_search_label_remove_and_info_follow_the_contract(cli, manifest, images, tmp_path):
    at = ("-c", tmp_path / "archive")
    indexed = cli(
        "index", manifest, "--method", "pd-lst", "--method", "bovw", "--set", "words=80", *at
    )
    assert (indexed.status, indexed.out) == (0, "")

    answer = cli("search", images / "rows0.png", "-k", "2", "--json", *at).json
    assert answer["query"] == str(images / "rows0.png")
    assert [hit["rank"] for hit in answer["hits"]] == [1, 2]
    assert set(answer["hits"][0]) >= {"rank", "id", "path", "label", "patient", "score"}

    assert cli("label", "cyst", answer["hits"][0]["id"], images / "blot0.png", *at).status == 0
    assert cli("remove", images / "blot1.png", "--patient", "columns-0", *at).status == 0
    assert cli("refit", "--method", "bovw", *at).status == 0
    info = cli("info", "--json", *at).json
    assert (info["cases"], info["patients"], info["methods"]) == (21, 11, ["pd-lst", "bovw"])
    assert info["labels"] == {"rows": 7, "blot": 6, "columns": 6, "cyst": 2}
    assert info["fitted_on"] == {"pd-lst": 21, "bovw": 21}

    figures = cli("evaluate", "--json", *at).json
    assert list(figures) == ["pd-lst", "bovw"]
    assert f"{figures['bovw']['p@10']:.3f}" in cli("evaluate", *at).out


def test_batch_prints_a_line_a_query_and_exits_3_if_one_is_unreadable(
    cli, collection, images, tmp_path
):
    paths = [images / "rows0.png", tmp_path / "gone.png", images / "blot0.png"]
    queries = table(tmp_path / "q.csv", [["path"], *([path] for path in paths)])
    run = cli(
        "search", queries, "-c", collection.folder, "--json", "--sheet", tmp_path / "hits.png"
    )
    lines = [json.loads(line) for line in run.out.splitlines()]
    assert [(line["query"], len(line["hits"])) for line in lines] == list(
        zip(map(str, paths), (10, 0, 10), strict=True)
    )
    assert (run.status, "gone.png" in run.err) == (3, True)
    assert Image.open(tmp_path / "hits.png").height > 1000


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("search QUERY -k 0", 2, "at least 1"),
        ("search QUERY --box 1,2,3", 2, "is not 4 numbers"),
        ("search QUERY --box 70,2,30,30", 2, "reaches outside"),
        ("search QUERY --mask-value 2", 2, "goes with --mask"),
        ("search QUERY --where site", 2, "COLUMN=VALUE"),
        ("search QUERY --method nope", 2, "no method 'nope'"),
        ("search QUERY --sheet QUERY", 2, "would overwrite"),
        ("search QUERY --csv missing/hits.csv", 2, "Cannot write"),
        ("search QUERY --csv collection.sqlite", 2, "overwrite a collection"),
        ("search nope", 1, "no such file"),
        ("index nope", 1, "no such file or folder"),
        ("index --set keep=3", 2, "keep"),
        ("index --labels nope.csv", 1, "nope.csv"),
        ("evaluate --label nope", 2, "no column 'nope'"),
        ("evaluate --protocol nope", 2, "leave-one-out"),
        ("label cyst nope", 1, "neither the id nor the path"),
        ("remove", 2, "Name the cases"),
        ("info -c nowhere", 1, "no collection"),
    ],
)
def test_mistake_gets_a_message_and_its_status(cli, collection, images, arguments, status, message):
    command, *rest = arguments.replace("QUERY", str(images / "rows0.png")).split()
    run = cli(command, "-c", collection.folder, *rest)
    assert (run.status, run.out) == (status, "")
    assert message in run.err


def test_labels_cannot_steer_the_terminal(cli, collection, images):
    collection.label("[red]x[/]\x1b[2J", list(collection))
    for run in (
        cli("search", images / "rows0.png", "-c", collection.folder),
        cli("info", "-c", collection.folder),
    ):
        assert "[red]x[/]" in run.out
        assert "\x1b" not in run.out


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "likecase", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "evaluate" in run.stdout
    assert "numpy" not in run.stderr


def test_demo_finds_the_other_head_ct_first(cli, tmp_path):
    run = cli("demo", "--sheet", tmp_path / "demo.png")
    assert "CT, head" in run.out.splitlines()[3]
    assert Image.open(tmp_path / "demo.png").width > 1000


@pytest.mark.parametrize(
    ("headings", "label"), [(["Diagnosis", "note"], "cyst"), (["Diagnosis", "label"], "benign")]
)
def test_diagnosis_is_the_label_in_a_table_without_one(collection, cli, tmp_path, headings, label):
    labels = table(tmp_path / "d.csv", [("patient", *headings), ("rows-0", "cyst", "benign")])
    assert cli("index", "--labels", labels, "-c", collection.folder).status == 0
    assert collection.info()["labels"][label] == 2


def test_cases_are_not_exported_under_a_workbooks_name(collection, cli, tmp_path):
    run = cli("export", "-c", collection.folder, "--cases", tmp_path / "cases.xlsx")
    assert (run.status, "End it in .csv" in run.err) == (2, True)
    assert not (tmp_path / "cases.xlsx").exists()


def test_vectors_without_their_manifest_are_told_to_name_it(collection, cli, tmp_path):
    np.save(tmp_path / "v.npy", np.eye(len(collection)))
    run = cli("index", "-c", collection.folder, "--vectors", f"own={tmp_path / 'v.npy'}")
    assert (run.status, "Name the manifest" in run.err) == (2, True)


def test_all_stands_for_every_preset_of_the_collections_kind(collection):
    chosen = collection._catalogue.chosen(["bovw", "all"])
    assert [method.name for method in chosen] == list(dict.fromkeys(["bovw", *PRESETS["picture"]]))
