"""A patient is an id from an issuer, and an id that fits several is refused."""

import re
from pathlib import Path

import pytest
from samples import picture, save_dicom, stored_bytes, table
from stand_ins import deep as deep
from test_identity import archive as archive
from test_identity import folder, image, index

from likecase import UsageError
from likecase.cases.patient_ids import is_placeholder

ADA = {"PatientName": "Byron^Ada", "PatientBirthDate": "19551210", "PatientSex": "F"}


def films(*headers, first=0):
    return [
        save_dicom(Path(f"export/{n}.dcm"), image(n), Modality="DX", **{"PatientID": "4100"} | tags)
        for n, tags in enumerate(headers, first)
    ]


def issued_by(*issuers):
    return films(*({"IssuerOfPatientID": issuer} for issuer in issuers))


def test_one_id_from_two_issuers_is_two_patients_for_each_rule(archive):
    north, south, _ = issued_by("NORTH", "SOUTH", "north")
    index(archive, "export")
    assert archive.info()["patients"] == 2
    keys = [case.patient for case in archive]
    archive.label("mass", archive)
    assert [case.patient for case in archive] == keys
    assert [hit.path.name for hit in archive.search(north)] == [south.name]
    with pytest.raises(UsageError, match=r"(?s)fits 2 patients.*NORTH.*SOUTH") as refusal:
        archive.remove(patient="4100")
    assert len(archive) == 3
    assert archive.remove(patient=re.findall(r"p-\w{16}", str(refusal.value))[0]) == 2
    assert index(archive, "export").skipped == {"removed case": 2}


def test_removing_one_issuers_patient_does_not_bar_the_others(archive):
    index(archive, *issued_by("NORTH"), *folder("images", [5]))
    archive.remove(patient="4100", issuer="north")
    later = films({"IssuerOfPatientID": "SOUTH"}, {"IssuerOfPatientID": "NORTH"}, first=1)
    index(archive, *later)
    assert [case.columns.get("issuer") for case in archive] == [None, "SOUTH"]


@pytest.mark.parametrize(
    ("other", "patients"),
    [
        (ADA | {"PatientBirthDate": "19620314"}, 2),
        (ADA | {"PatientSex": "M"}, 2),
        ({"PatientName": "Hopper^Grace"}, 2),
        (ADA | {"PatientName": "Lovelace^Ada"}, 1),
        ({"PatientName": "ada^BYRON"}, 1),
        ({"PatientName": "ANONYMOUS", "IssuerOfPatientID": "NORTH"}, 1),
        ({}, 1),
    ],
)
def test_headers_that_plainly_disagree_are_two_people(archive, caplog, other, patients):
    index(archive, *films(ADA, other))
    assert archive.info()["patients"] == patients
    assert ("kept apart" in caplog.text) == (patients == 2)
    assert not re.search(rb"(?i)byron|1955", stored_bytes(archive).replace(b"\0", b""))


def test_an_id_that_all_headers_share_never_removes_everyone(archive):
    paths = films(*[{"PatientID": "1"}] * 4)
    index(
        archive, table(Path("cases.csv"), [("path", "patient"), *zip(paths, "1234", strict=True)])
    )
    with pytest.raises(UsageError, match="fits 4 patients") as refusal:
        archive.remove(patient="1")
    assert archive.remove(patient="2") == 1
    assert archive.remove(patient=re.search(r"(p-\w+) +1\b", str(refusal.value))[1]) == 1
    assert [case.patient for case in archive] == ["3", "4"]
    assert index(archive, *films({"PatientID": "9"}, first=7)).added == 1


@pytest.mark.parametrize("id", ["0", "000", "-1", "-999", "Not recorded", "not_known", "N/A", "?"])
def test_placeholders_name_no_one(id):
    assert is_placeholder(id)


@pytest.mark.parametrize("id", ["1", "01", "10", "-12", "P0", "anon1", "nora"])
def test_short_ids_name_patients(id):
    assert not is_placeholder(id)


def test_cases_without_ids_are_not_called_patients(archive, cli):
    rows = zip(folder("images", range(3)), ["0", "0", "not recorded"], strict=True)
    index(archive, table(Path("cases.csv"), [("path", "patient"), *rows]))
    assert [case.patient for case in archive] == [None] * 3
    assert "3 cases, with no patient ids" in cli("info", "-c", "archive").out


@pytest.mark.parametrize("judgement", ["like", "unlike"])
def test_a_judged_patient_does_not_return_through_another_case(deep, images, judgement):
    def patients(**options):
        hits = deep.search(
            picture("rows", 30), k=50, **{judgement: [images / "rows0.png"]}, **options
        )
        return {hit.patient for hit in hits}

    everyone = {case.patient for case in deep}
    assert patients() == everyone - {"rows-0"}
    assert patients(include_same_patient=True) == patients(per_patient=0) == everyone


def test_likes_alone_leave_out_the_examples_patients(deep, images):
    hits = deep.search(like=[images / "rows0.png"], k=50, per_patient=0)
    assert {hit.patient for hit in hits} == {case.patient for case in deep} - {"rows-0"}
    assert hits.hidden.own_patient == 1
