"""What a person reads on a terminal."""

import pytest
from samples import picture, save, table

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


def test_info_begins_with_its_summary_and_cuts_the_labels_short(wordy, cli):
    lines = cli("info", "-c", wordy.folder).out.splitlines()
    assert lines[0].endswith("25 cases of 25 patients")
    assert (lines[1], lines[-1]) == ("25 labels", "And 5 more, which --json lists.")
