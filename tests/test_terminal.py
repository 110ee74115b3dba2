"""What a person reads on a terminal."""

import re
import sys

import pytest
from samples import picture, save, table

from likecase import Entry
from likecase.cli.tables import show_table

LABEL = "Pleomorphic xanthoastrocytoma with anaplastic features, number"


@pytest.fixture
def wordy(empty, tmp_path):
    deep = tmp_path.joinpath(*["a-folder-with-a-long-name"] * 4)
    rows = [("path", "label", "MRN", "modality", "body_part", "age", "x", "y", "width", "height")]
    for n in range(25):
        path = save(deep / f"{n}.png", picture("rows", n))
        rows.append((path, f"{LABEL} {n}", f"M{n}", "MR", "HEAD", 40 + n, 10, 10, 30, 30))
    empty.add(table(tmp_path / "cases.csv", rows), methods=["gfm"])
    return empty


def test_hits_fit_100_columns_and_say_what_each_is_before_its_id(wordy, cli):
    query = next(iter(wordy))
    _, headings, _, *rows = cli("search", query.id, "-c", wordy.folder).out.splitlines()
    assert max(len(line.rstrip()) for line in (headings, *rows)) <= 100
    names = [name for name in headings.split() if name in ("label", "modality", "path", "id")]
    assert names == ["label", "modality", "path", "id"]
    first = wordy.search(query)[0]
    assert all(text in rows[0] for text in (LABEL[:20], "MR", f"/{first.path.name}", first.id))


def test_chosen_columns_are_shown_in_full(wordy, cli):
    query = next(iter(wordy))
    first, search = wordy.search(query)[0], ("search", query.id, "-c", wordy.folder, "--show")
    assert cli(*search, "Age,path").out.splitlines()[3].split() == [
        first.columns["age"],
        str(first.path),
    ]
    run = cli(*search, "weight")
    assert (run.status, "age" in run.err) == (2, True)


@pytest.fixture
def terminal(capsys, monkeypatch):
    """Standard output passes for a terminal of 100 columns."""
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("TTY_COMPATIBLE", "0")  # So that rich writes no colours.
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda self: self is sys.stdout)


@pytest.mark.usefixtures("terminal")
def test_a_long_cell_is_folded_and_pushes_no_column_off_the_terminal(capsys):
    report = " ".join(f"word{n}" for n in range(60))
    show_table("", ("report", "path", "id"), [(report, "/deep" * 30 + "/a.png", "c7zapz4y2k6u")])
    out = capsys.readouterr().out
    assert max(map(len, out.splitlines())) <= 100
    assert re.findall(r"word\d+", out) == report.split()
    assert re.search(r"….*/a\.png +c7zapz4y2k6u", out)


@pytest.mark.usefixtures("terminal")
def test_a_table_of_too_many_columns_loses_none(capsys):
    show_table("", [f"method{n}" for n in range(20)], [[n / 8 for n in range(20)]])
    assert capsys.readouterr().out.split()[-20:] == [f"{n / 8:.3f}" for n in range(20)]


@pytest.mark.usefixtures("terminal")
def test_a_study_is_shown_by_its_name_with_its_report_folded(empty, cli):
    columns = {"study": "S1", "report": "The lungs are clear. " * 20}
    empty.add([Entry(picture("rows", n), columns=columns) for n in range(2)], methods=["gfm"])
    out = cli("show", "S1", "-c", empty.folder).out
    assert ("Its study has 2 cases" in out, out.count("lungs")) == (True, 20)
    assert max(map(len, out.splitlines())) <= 100
    assert "add --as-study" in cli("search", "S1", "-c", empty.folder).err


def test_suggestions_say_what_they_are_for(wordy, cli):
    assert cli("search", "--suggest", "-c", wordy.folder).out.startswith("To label next")


def test_info_begins_with_its_summary_and_cuts_the_labels_short(wordy, cli):
    lines = cli("info", "-c", wordy.folder).out.splitlines()
    assert lines[0].endswith("25 cases of 25 patients")
    assert (lines[1], lines[-1]) == ("25 labels", "And 5 more, which --json lists.")
