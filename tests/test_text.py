"""Searching a collection by words."""

import csv
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from crowds import PIXELS, crowd
from reports import REPORTS, reported
from samples import names, picture, save, save_dicom, stored_bytes, table
from test_api import serving

from likecase import Collection, LikecaseError, UsageError
from likecase.features.text import sentence_encoder
from likecase.features.text.keywords import keywords
from likecase.features.text.sentence_encoder import DEFAULT, VARIABLE, SentenceEncoder
from likecase.pipeline import keyword_index


@pytest.fixture
def archive(empty, tmp_path):
    empty.add(reported(tmp_path / "in"), methods=["gfm"])
    return empty


@pytest.fixture
def encoded(monkeypatch):
    """Turns the real sentence encoder on, and lists the texts that it is given."""
    monkeypatch.setenv(VARIABLE, DEFAULT)
    if not sentence_encoder.sentence_encoder():
        pytest.skip("the sentence encoder cannot be downloaded")
    texts, encode = [], SentenceEncoder.__call__
    monkeypatch.setattr(
        SentenceEncoder, "__call__", lambda self, text: texts.append(text) or encode(self, text)
    )
    return texts


def test_a_denied_finding_is_no_match(archive):
    assert set(names(archive.search(text="effusions"))) == {"effusion", "joint"}
    assert names(archive.search(text="no effusion")) == ["clear"]
    assert not archive.search(text="pneumothorax")


def test_a_quoted_phrase_must_be_there(archive):
    assert names(archive.search(text="pleural effusion")) == ["effusion", "joint"]
    assert names(archive.search(text='"pleural effusion"')) == ["effusion"]
    assert names(archive.search(text="“fracture of the distal radius” knee")) == ["fracture"]
    assert not archive.search(text='"old a joint"')
    assert not archive.search(text='"effusion pleural"')


def test_a_hit_shows_the_sentence_that_matched(archive, cli):
    [hit] = cli("search", "--text", "knees joint", "-c", archive.folder, "--json").json["hits"]
    sentence = "A joint effusion fills the knee."
    assert hit["matched"] == "words"
    assert hit["passage"] == {"column": "report", "text": sentence, "marks": [[2, 7], [27, 31]]}
    assert "A *joint* effusion" in cli("search", "--text", "joint", "-c", archive.folder).out


@pytest.mark.parametrize(
    "text", ['ureter"', "ureter*", "-ureter", "report:ureter", "(ureter OR", "'; DROP ureter--"]
)
def test_what_is_typed_is_never_syntax(archive, text):
    assert names(archive.search(text=text)) == ["stone"]


@pytest.mark.parametrize("text", ["", " ", '""', "*", "word " * 5000])
def test_text_without_a_word_or_too_long_is_refused(archive, text):
    with pytest.raises(UsageError, match="--text"):
        archive.search(text=text)


def test_a_word_in_place_of_a_file_points_to_the_flag(archive, cli):
    run = cli("search", "meningioma", "-c", archive.folder)
    assert (run.status, "--text meningioma" in run.err) == (1, True)


def test_labels_are_searched_as_they_now_are(archive, tmp_path):
    assert not archive.search(text="meningioma")
    archive.label("Meningiomas|Cyst", tmp_path / "in/stone.png")
    [hit] = archive.search(text="meningioma")
    assert (hit.path.stem, hit.passage.column, hit.passage.text) == (
        "stone",
        "label",
        "Meningiomas",
    )
    archive.undo()
    assert not archive.search(text="meningioma")


def test_a_headers_modality_and_body_part_are_searched(empty, tmp_path):
    for n, part in enumerate(("CHEST", "HEAD")):
        save_dicom(tmp_path / f"in/{part}.dcm", picture(seed=n), BodyPartExamined=part)
    empty.add(tmp_path / "in", methods=["gfm"])
    assert names(empty.search(text="head")) == ["HEAD"]


def test_conditions_and_the_limit_for_a_patient_apply(collection):
    assert len(hits := collection.search(text="rows")) == hits.hidden.per_patient == 4
    assert len(collection.search(text="rows", per_patient=0, where="site=B")) == 4


def test_ties_do_not_go_by_the_order_of_indexing(manifest, tmp_path):
    heading, *rows = csv.reader(manifest.read_text().splitlines())
    found = []
    for n, own in enumerate((rows, rows[::-1])):
        made = Collection(tmp_path / str(n))
        made.add(table(manifest, [heading, *own]), methods=["gfm"])
        found.append([names(made.search(text="blot", k=k, per_patient=0)) for k in (1, 8)])
    assert found[0] == found[1]


def test_an_image_and_words_both_count(empty, tmp_path):
    reports = {f"c{n}": f"There is {'no ' * (n >= 6)}bleeding here" for n in range(9)}
    empty.add(reported(tmp_path / "in", reports | {"c9": "A simple cyst is seen"}), methods=["gfm"])
    query = save(tmp_path / "query.png", picture("rows", 50))
    hits = empty.search(query, text="bleeding")
    plain = [name for name in names(empty.search(query)) if name < "c6"]
    assert names(hits) == [*plain, "c9"]
    assert [hit.matched for hit in hits] == ["both"] * 6 + ["pixels"]


def test_without_text_or_an_image_text_network_the_error_says_so(empty, images):
    empty.add(images, methods=["gfm"])
    with pytest.raises(LikecaseError, match=r"No case has a label or any text.*--method"):
        empty.search(text="rows")


def test_a_sheet_does_not_depend_on_the_words_or_the_report(archive, tmp_path):
    hits = archive.search(text="subdural")
    assert not any("subdural" in f"{tile.title} {tile.label}" for tile in hits.tiles())
    hits.to_csv(exported := tmp_path / "hits.csv")
    again = Collection(tmp_path / "again")
    again.add(exported, methods=["gfm"])
    assert [dict(case.columns) for case in again] == [{"report": REPORTS["bleed"]}]


def test_words_over_http(archive):
    with serving(archive) as client:
        found = client.post("/api/search", json={"text": "ureter " * 200}).json()
        assert found == archive.search(text="ureter " * 200).to_json()
        assert client.post("/api/search", json={"text": "?"}).status_code in (400, 422)


def test_synonyms_are_found_and_denials_still_are_not(encoded, archive):
    [first, *_] = archive.search(text="kidney stone")
    assert (first.path.stem, first.passage.text) == ("stone", REPORTS["stone"])
    assert names(archive.search(text="broken wrist"))[0] == "fracture"
    assert names(archive.search(text="brain bleed"))[0] == "bleed"
    assert "clear" not in names(archive.search(text="pleural effusion"))
    assert not archive.search(text="mortgage rates")


def test_the_encoder_agrees_with_transformers(encoded):
    transformers = pytest.importorskip("transformers")
    tokens = transformers.AutoTokenizer.from_pretrained(DEFAULT)(
        REPORTS["stone"], return_tensors="pt"
    )
    mean = transformers.AutoModel.from_pretrained(DEFAULT)(**tokens)[0][0].mean(0).detach().numpy()
    ours = sentence_encoder.sentence_encoder()(REPORTS["stone"])
    assert ours @ mean / np.linalg.norm(mean) > 0.98


def test_only_new_text_is_encoded(encoded, archive, tmp_path):
    assert len(encoded) == len(REPORTS)
    encoded.clear()
    archive.add(reported(tmp_path / "in", REPORTS | {"joint": "The knee is swollen and warm."}))
    assert encoded == ["The knee is swollen and warm."]
    assert names(archive.search(text='"knee is swollen"')) == ["joint"]
    assert not archive.search(text='"joint effusion"')


def test_labels_alone_are_indexed_without_the_encoder(empty, manifest, monkeypatch):
    monkeypatch.setattr(sentence_encoder, "_loaded", lambda _: pytest.fail("it was loaded"))
    empty.add(manifest, methods=["gfm"])


def test_without_the_encoder_keywords_still_work(empty, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    empty.add(reported(tmp_path / "in"), methods=["gfm"])
    assert names(empty.search(text="hemorrhage")) == ["bleed"]
    assert caplog.text.count("keywords alone") == 1


def test_text_that_was_indexed_without_the_encoder_is_encoded_by_a_search(archive, encoded):
    assert names(archive.search(text="kidney stone"))[0] == "stone"
    encoded.clear()
    assert names(Collection(archive.folder).search(text="kidney stone"))[0] == "stone"
    assert set(encoded) == {"kidney stone"}


def test_a_collection_that_cannot_be_written_is_still_searched(archive, encoded, tmp_path):
    archive.label("Meningioma", tmp_path / "in/stone.png")
    with closing(sqlite3.connect(archive.folder / "collection.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert names(archive.search(text="meningioma"))[0] == "stone"
        assert archive.search(text="broken wrist")[0].passage.text == REPORTS["fracture"]


def test_a_damaged_text_index_is_derived_again(archive):
    with closing(sqlite3.connect(archive.folder / "collection.sqlite")) as other, other:
        other.execute("UPDATE parts SET checksum = 0 WHERE name = 'words' AND field != ''")
    assert names(Collection(archive.folder).search(text="radius")) == ["fracture"]


def test_an_index_from_another_stemmer_is_derived_again(archive, monkeypatch):
    monkeypatch.setattr(keyword_index, "VERSION", "another")
    derived, derive = [], keyword_index._derived
    monkeypatch.setattr(keyword_index, "_derived", lambda texts: derived.append(1) or derive(texts))
    for _ in range(2):
        assert names(Collection(archive.folder).search(text="radius")) == ["fracture"]
    assert len(derived) == 1


def traces(word):
    """The forms in which a word could be on disk: as it is, as its stem, and as its hash."""
    [keyword] = keywords([word])
    short = keyword.key % 2**31
    return [word.encode(), word.lower().encode()[:12], short.to_bytes(4, "little")]


def test_removal_leaves_no_trace_of_a_cases_words_or_their_vectors(encoded, archive, tmp_path):
    number = archive._store.cases.with_id(archive[tmp_path / "in/fracture.png"].id).number
    vector = archive._store.text.passages([number])[number][8:40]
    word, _, hashed = traces("Zygomaticoquux")
    assert all(trace in stored_bytes(archive) for trace in (word, hashed, vector))
    archive.label("x", tmp_path / "in/stone.png")  # The block is written a second time.
    archive.search(text="zygomaticoquux")
    archive.remove(tmp_path / "in/fracture.png")
    assert not any(trace in stored_bytes(archive) for trace in (*traces("Zygomaticoquux"), vector))
    assert "fracture" not in names(archive.search(text="zygomaticoquux"))
    assert archive.check() == []


def test_many_blocks_are_searched_changed_and_erased_one_at_a_time(tmp_path, monkeypatch):
    heading, *rows = csv.reader(crowd(tmp_path / "in", 1100).read_text().splitlines())
    random = np.random.default_rng(0)
    notes = [" ".join(f"word{n}" for n in random.integers(0, 400, 12)) for _ in rows]
    notes[500] += " Zygomaticoquux"
    noted = [(*row, note) for row, note in zip(rows, notes, strict=True)]
    made = Collection(tmp_path / "archive", methods=[PIXELS])
    made.add(table(tmp_path / "in/notes.csv", [(*heading, "note"), *noted]), methods=[PIXELS])
    hits = made.search(text="word7", k=999, per_patient=0)
    assert {hit.path.name for hit in hits} == {
        row[0] for row in noted if "word7" in row[-1].split()
    }

    derived, derive = [], keyword_index._derived
    monkeypatch.setattr(keyword_index, "_derived", lambda texts: derived.append(1) or derive(texts))
    made.remove(made.search(text="zygomaticoquux")[0])
    assert not made.search(text="zygomaticoquux")
    assert len(derived) == 1
    assert not any(trace in stored_bytes(made) for trace in traces("Zygomaticoquux"))
