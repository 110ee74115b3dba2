"""Sentences, stems, negation and BM25, without a collection."""

import math
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from likecase.features.text.keywords import KeywordQuery, keywords
from likecase.features.text.negation import Polarity
from likecase.features.text.passages import passages
from likecase.features.text.terms import affirmed, sentences, stem, terms
from likecase.ranking import bm25


def denied(text):
    return " ".join(
        sentence[term.start : term.stop].lower()
        for sentence in sentences(text)
        for term in terms(sentence)
        if term.polarity is Polarity.DENIED and not term.is_stop_word
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("No effusion.", "effusion"),
        ("There is no evidence of pleural effusion", "pleural effusion"),
        ("No effusion. Large mass.", "effusion"),
        ("No effusion\nLarge mass", "effusion"),
        ("No pleural\neffusion", "pleural effusion"),
        ("No effusion but a large mass", "effusion"),
        ("No effusion; large mass", "effusion"),
        ("Large mass without effusion", "effusion"),
        (
            "No mass, fracture, oedema, abscess, hernia, ulcer or cyst",
            "mass fracture oedema abscess hernia ulcer cyst",
        ),
        ("Denies fever and presents with cough", "fever"),
        ("Negative for malignancy", "malignancy"),
        ("Large mass, pneumothorax is not seen.", "pneumothorax"),
        ("The effusion has resolved.", "effusion"),
        ("Pneumothorax was ruled out.", "pneumothorax"),
        ("Effusion: none. Mass: present.", "effusion"),
        ("Effusion: no", "effusion"),
        ("Absent blood flow", "blood flow"),
        ("No fracture to explain the swelling", "fracture"),
        ("No abnormal bright signal to suggest a tear", "abnormal bright signal suggest tear"),
        ("Complete tears are unlikely to heal", ""),
        ("No change in the effusion", ""),
        ("No significant interval increase in the nodule", ""),
        ("Pneumonia cannot be excluded", ""),
        ("Pneumonia is not excluded", ""),
        ("Abscess cannot be ruled out", ""),
        ("Pneumonia has not been ruled out", ""),
        ("Rule out appendicitis", ""),
        ("CT without contrast shows haemorrhage", ""),
        ("Partial resolution of the effusion", ""),
        ("Nodule, nodes and notochord", ""),
    ],
)
def test_a_report_denies_what_a_reader_would_say(text, words):
    assert denied(text) == words


@pytest.mark.parametrize(
    "forms",
    [
        "haemorrhage hemorrhages Haemorrhagic",
        "oedema edema",
        "tumour tumors",
        "metastasis metastases",
        "embolus emboli",
        "vertebra vertebrae",
        "diverticulum diverticula",
        "calcified calcify",
        "localised localized",
        "Sjögren sjogren Sjo\u0308gren",
        "sinus sinuses",
        "fistula fistulas fistulae",
        "diagnosis diagnoses",
    ],
)
def test_spellings_and_plurals_of_a_word_have_one_stem(forms):
    assert len(set(map(stem, forms.split()))) == 1


def test_different_findings_keep_different_stems():
    words = ["ileum", "ilium", "ileus", "pneumonia", "pneumothorax", "meningioma", "meningitis"]
    assert len(set(map(stem, words))) == len(words)


def test_sentences_do_not_end_at_decimals_or_abbreviations():
    text = "A 2.5 cm mass, e.g. lymphoma vs. sarcoma. No fluid.Clear lungs"
    assert list(sentences(text)) == [
        "A 2.5 cm mass, e.g. lymphoma vs. sarcoma.",
        "No fluid.",
        "Clear lungs",
    ]


def test_the_encoder_is_given_only_what_is_affirmed():
    assert affirmed("Large mass without effusion") == "Large mass"
    assert affirmed("There is no effusion.") == ""
    cells = {"report": "No effusion. Large mass.", "file": "scans/0193.png", "code": "MPX1012"}
    assert [(one.column, one.meaning) for one in passages(cells)] == [("report", "Large mass.")]


@given(st.text() | st.text('"“”() *-:^no OR NEAR.\n\u0301'))
def test_any_text_as_a_query_has_its_own_words(text):
    query = KeywordQuery.parse(text)
    unquoted = {
        word.key for word in keywords([text.translate(dict.fromkeys(map(ord, '"“”„'), " "))])
    }
    assert {word.key for phrase in query.phrases for word in phrase} <= set(query.keys) | unquoted
    assert bool(query.keys) == bool(unquoted)


@pytest.mark.parametrize("unit", ["no ", "a", ". ", "\n", " \n ", "no effusion, ", ".", "é\u0301"])
def test_time_is_linear_in_the_length_of_an_odd_text(unit):
    start = time.process_time()
    keywords([unit * (200_000 // len(unit)) + "x"])
    assert time.process_time() - start < 3


def postings(documents, word):
    return np.array(
        [
            (number << bm25.POSITION_BITS) + position
            for number, words in enumerate(documents)
            for position, own in enumerate(words)
            if own == word
        ],
        np.int64,
    )


DOCUMENTS = st.lists(st.text("abc", max_size=8), min_size=1, max_size=6)


@given(DOCUMENTS)
def test_bm25_follows_its_formula(documents):
    scores, filled = np.zeros(len(documents)), [one for one in documents if one]
    bm25.Bm25(np.array(list(map(len, documents)))).add(scores, postings(documents, "a"))
    having = sum("a" in one for one in documents)
    for document, score in zip(documents, scores, strict=True):
        expected = 0
        if count := document.count("a"):
            idf = math.log(1 + (len(filled) - having + 0.5) / (having + 0.5))
            relative = len(document) / np.mean(list(map(len, filled)))
            expected = idf * count / (count + 1.2 * (0.25 + 0.75 * relative))
        assert score == pytest.approx(expected)


@given(DOCUMENTS, st.text("abc", min_size=1, max_size=3))
def test_a_phrase_is_found_where_it_is_a_substring(documents, phrase):
    words = [postings(documents, word) for word in phrase]
    found = bm25.cases_of(bm25.in_sequence(words, range(len(phrase))))
    assert set(found) == {number for number, one in enumerate(documents) if phrase in one}
