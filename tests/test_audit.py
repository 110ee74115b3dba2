"""`audit` and `split`, on one collection with a planted fault of each kind."""

import html
import re

import numpy as np
import pandas
import pytest
from PIL import Image, ImageFilter
from samples import photograph, save, save_dicom, table
from test_api import serving

from likecase import Collection, UsageError, evaluate
from likecase.audit import relations

PLAIN = 40
HOSTILE = "=<b>odd</b>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Cases 0 to 39 have a patient each. Even ones are `a` at site A, and odd ones `b` at B."""
    root, random = tmp_path_factory.mktemp("audit"), np.random.default_rng(0)
    rows, vectors = [("path", "label", "patient", "site", "split", "report")], []

    def add(name, pixels, kind, label=None, patient=None, split="train", **tags):
        path = (save_dicom if tags else save)(root / name, pixels, **tags)
        label, report = label or "abc"[kind], f"secret words {kind}"
        rows.append((path, label, patient or f"person-{name}", "ABC"[kind], split, report))
        vectors.append(np.roll([8] + [0] * 31, kind) + random.normal(0, 0.5, 32))

    def shot(seed):
        return photograph(seed, (96, 96))

    for n in range(PLAIN):
        add(f"{n}.png", shot(n), n % 2, split="test" if n < 8 else "train")
    add("leaked.jpg", shot(0)[9:, 5:], 0, patient="person-0.png")
    add("conflict.jpg", shot(10)[:, ::-1], 0, "b", "person-10.png")
    add("refiled.png", shot(11), 1)
    add("wrong.png", shot(50), 1, "a")
    add("stray.png", shot(51), 2, HOSTILE)
    add("blank.png", np.full((96, 96), 128, np.uint8), 0)
    add("dark.png", shot(52) // 8, 1)
    add("blurred.png", np.asarray(Image.fromarray(shot(53)).filter(ImageFilter.BoxBlur(5))), 0)
    add("strip.png", photograph(54, (40, 160)), 1)
    add("reshot.png", (0.75 * shot(12) + 0.25 * shot(55)).astype(np.uint8)[4:], 0)
    add("hidden.dcm", shot(56), 0, "b", BurnedInAnnotation="YES", Modality="US")
    with Collection(root / "archive") as made:
        made.add(table(root / "cases.csv", rows), vectors={"own": np.array(vectors, "f")})
    for path, *_ in rows[1:]:
        path.unlink()
    return made.folder


@pytest.fixture(scope="module")
def audit(folder):
    with Collection(folder) as collection:
        yield collection.audit("split", same_subject=0.93)


def named(frame):
    return frame.set_index(frame.path.str.rpartition("/")[2])


def test_each_planted_fault_is_an_issue_of_its_case_and_of_no_other(audit):
    issues = named(audit.to_frame()).issues.dropna().to_dict()
    assert issues == {
        "0.png": "leak|copy",
        "leaked.jpg": "leak|copy",
        "10.png": "label_conflict|copy",
        "conflict.jpg": "label_conflict|copy|wrong_label",
        "11.png": "two_patients|copy",
        "refiled.png": "two_patients|copy",
        "12.png": "same_subject",
        "reshot.png": "same_subject",
        "wrong.png": "wrong_label",
        "hidden.dcm": "wrong_label",
        "stray.png": "outlier",
        "blank.png": "blank",
        "dark.png": "dark",
        "blurred.png": "blurred",
        "strip.png": "odd_size",
    }


def test_conflicting_copies_come_first_and_neighbours_speak_for_the_suggestion(audit):
    doubts = {doubt.case.path.name: doubt for doubt in audit.wrong_labels}
    assert list(doubts)[:2] == ["conflict.jpg", "10.png"]
    assert doubts["wrong.png"].suggested_label == "b"
    assert [case.label for case in doubts["wrong.png"].neighbours] == ["b"] * 3
    assert "person-10.png" not in {case.patient for case in doubts["conflict.jpg"].neighbours}


def test_a_site_is_a_shortcut_and_the_split_is_none(audit):
    found = {shortcut.column: shortcut for shortcut in audit.shortcuts}
    assert set(found) == {"site", "report"}
    assert (found["site"].label, found["site"].value) in {("a", "A"), ("b", "B")}


def test_the_threshold_of_one_subject_can_be_moved(folder, audit):
    assert len(audit.same_subject) == 1
    assert Collection(folder).audit(same_subject=1).same_subject == []
    assert len(Collection(folder).audit(same_subject=0.01).same_subject) > 1
    with pytest.raises(UsageError, match=r"from 0\.01 to 1"):
        Collection(folder).audit(same_subject=70)


def test_by_default_it_takes_more_to_pair_cases_whose_patient_ids_differ(folder, monkeypatch):
    collection = Collection(folder)
    pairs = collection.audit(same_subject=0.01).same_subject
    best, second, *_ = sorted(pairs, key=lambda pair: -pair.chance)
    monkeypatch.setattr(relations, "THRESHOLD", 0.01)
    monkeypatch.setattr(relations, "AGAINST_IDS", (best.chance + second.chance) / 2)
    assert [pair for pair in collection.audit().same_subject if not pair.same_patient] == [best]


def test_without_patient_ids_a_split_keeps_shots_of_one_subject_together(empty):
    shots = [photograph(n, (96, 96)) for n in range(PLAIN)]
    shots.append((0.75 * shots[0] + 0.25 * photograph(55, (96, 96))).astype(np.uint8)[4:])
    vectors = np.random.default_rng(0).normal(size=(len(shots), 32))
    vectors[-1] = vectors[0] + 0.3 * vectors[-1]
    empty.add(shots, vectors={"own": vectors})
    assert not empty.duplicates().groups
    for seed in range(4):
        folds = empty.split(folds=5, seed=seed).to_frame().split
        assert folds.iloc[0] == folds.iloc[-1]


def test_findings_show_in_a_notebook_without_paths_or_markup_from_labels(folder, audit):
    page = html.unescape(
        re.fullmatch('<iframe .* srcdoc="([^"]*)"></iframe>', audit._repr_html_())[1]
    )
    assert page.count("<img") > 20
    split = Collection(folder).split({"train": 3, "test": 1})
    assert split.counts().loc["(all cases)"].sum() == PLAIN + 11
    hits = Collection(folder).search(audit.wrong_labels[0].case, k=3)
    assert [hit.id in repr(hits) for hit in hits] == [True] * 3
    shown = [page, split._repr_html_(), repr(audit.duplicates), repr(hits)]
    assert not re.search(r"secret words|\.png", "".join(shown))
    assert "<b>odd" not in "".join(shown[:2])


def test_copies_as_a_frame_have_the_numbers_of_the_audits_groups(audit):
    copies, cases = (found.to_frame().set_index("id") for found in (audit.duplicates, audit))
    assert copies.copy_group.to_dict() == cases.copy_group.dropna().to_dict()
    assert named(copies).spare.to_dict().items() >= {"leaked.jpg": True, "10.png": False}.items()


def test_leaks_fail_the_command_after_it_has_written_everything(cli, folder, tmp_path):
    words = "-c", folder, "--split", "split", "--json"
    run = cli("audit", *words, "--csv", tmp_path / "a.csv")
    assert (run.status, run.json["summary"]["leaks"]) == (1, 2)
    assert run.json["groups"] == cli("duplicates", *words).json["groups"]
    rows = named(pandas.read_csv(tmp_path / "a.csv"))
    assert len(rows) == run.json["cases"] == PLAIN + 11
    assert rows.copy_group.value_counts().tolist() == [2, 2, 2]
    assert (rows.outlier.idxmax(), rows.label_doubt.idxmax()) == ("stray.png", "conflict.jpg")
    assert rows.label["stray.png"] == f"'{HOSTILE}"
    plain = cli("audit", "-c", folder)
    assert (plain.status, "The split has 2 leaks" in plain.err) == (0, True)
    assert cli("audit", "-c", folder, "--split", "fold").status == 2


def test_the_report_has_pictures_but_no_withheld_image_patient_path_or_text(audit, tmp_path):
    audit.report(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    [hidden] = [one.case.id for one in audit.wrong_labels if one.case.path.suffix == ".dcm"]
    figures = re.findall(r"<figure.*?</figure>", page, re.DOTALL)
    assert len(figures) > 20
    assert all(("<img" in figure) == (hidden not in figure) for figure in figures)
    assert hidden in page
    assert not re.search(r"person-|secret words|\.png|<b>odd", page)


def test_the_server_gives_the_same_json(folder, audit):
    with serving(Collection(folder)) as client:
        answer = client.get("/api/audit?split=split&same_subject=0.93").json()
        assert (answer["summary"], answer["leaks"]) == (audit.summary, audit.to_json()["leaks"])
        assert client.get("/api/audit?split=fold").is_client_error


def test_a_bare_collection_says_what_could_not_be_checked(empty):
    empty.add([photograph(n, (40, 40)) for n in range(3)], methods=["gfm"])
    found = empty.audit()
    assert set(found.unchecked) == {"patients", "leaks", "labels", "outliers"}
    assert not any(found.summary.values())
    assert len(found.to_frame()) == 3


def test_a_split_keeps_patients_and_copies_together_and_has_no_leak(cli, folder, tmp_path):
    parts = "--part", "train=70%", "--part", "test=0.3"
    assert cli("split", "-c", folder, *parts, "--csv", tmp_path / "s.csv").status == 0
    rows = named(pandas.read_csv(tmp_path / "s.csv"))
    assert rows.groupby("patient").split.nunique().max() == 1
    assert rows.split["11.png"] == rows.split["refiled.png"]
    shares = pandas.crosstab(rows.label, rows.split, normalize="index").test
    assert shares[["a", "b"]].tolist() == pytest.approx([0.3, 0.3], abs=0.05)


def test_folds_follow_the_seed_and_can_keep_one_subject_together(folder):
    collection = Collection(folder)
    first, again, other = (collection.split(folds=5, seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first.parts != other.parts
    assert list(first.parts) == list("12345")
    for seed in range(4):
        folds = named(collection.split(folds=5, seed=seed, same_subject=0.7).to_frame()).split
        assert folds["12.png"] == folds["reshot.png"]
        assert folds["11.png"] == folds["refiled.png"]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("", 2, "either the parts"),
        ("--part a=1 --part b=1 --folds 2", 2, "either the parts"),
        ("--part a=1", 2, "2 to 100"),
        ("--part a=0.7 --part b=0.2", 2, "sum to 0.9"),
        ("--part a=1 --part a=2", 2, "twice"),
        ("--part a=1 --part b=nan", 2, "above 0"),
        ("--part a --part b=1", 2, "NAME=SHARE"),
        ("--folds 2 --seed -1", 2, "seed"),
        ("--folds 90", 1, "too few for 90 parts"),
    ],
)
def test_an_impossible_split_is_refused(cli, folder, words, status, cause):
    run = cli("split", "-c", folder, *words.split())
    assert (run.status, cause in run.err) == (status, True), run.err


def test_evaluation_gets_no_credit_for_a_cropped_copy(empty):
    """A label is shared only with the copy, so any relevant hit is a leak between folds."""
    originals = [photograph(n, (96, 96)) for n in range(12)]
    labels = [f"only {n}" for n in range(10)] + ["shared"] * 2
    vectors = np.eye(12, dtype="f") + 0.1
    copies = [pixels[7:, 4:] for pixels in originals]
    empty.add(originals + copies, labels=labels * 2, vectors={"own": np.vstack([vectors] * 2)})
    assert evaluate(empty).to_json()["own"]["p@1"] <= 4 / 24
