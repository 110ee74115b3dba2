"""What a header says of who the patient is, and what of that is kept."""

import hashlib

import pytest
from pydicom import Dataset

from likecase.sources.dicom.identity import identity_tags


def tags(**values):
    dataset = Dataset()
    dataset.update({"PatientID": "K-204", **values})
    return identity_tags(dataset)


def test_a_person_is_check_digits_salted_with_the_id():
    date, family, given = (
        hashlib.sha256(f"K-204\\{value}".encode()).hexdigest()[:2]
        for value in ("19570312", "oneill", "zoe")
    )
    found = tags(PatientName="O'Neill^Zoë Ann^M", PatientBirthDate="19570312", PatientSex="F")
    assert found == {"patient_id": "K-204", "issuer": "", "person": f"{date}/2/{family}/{given}"}
    assert tags(PatientName="ONEILL^ZOE")["person"] == f"//{family}/{given}"


@pytest.mark.parametrize("name", ["", "ANONYMOUS", "Anonymized^Case", "K^204", "Last^First", "XXX"])
@pytest.mark.parametrize("date", ["", "19000101", "00010101"])
def test_an_anonymisers_placeholders_say_nothing(name, date):
    assert tags(PatientName=name, PatientBirthDate=date, PatientSex="O")["person"] == "///"


def test_the_issuer_is_its_name_or_else_its_universal_id():
    qualifiers = Dataset()
    qualifiers.UniversalEntityID = "1.2.3"
    stated = {"IssuerOfPatientIDQualifiersSequence": [qualifiers]}
    assert tags(**stated)["issuer"] == "1.2.3"
    assert tags(**stated, IssuerOfPatientID="NORTH")["issuer"] == "NORTH"
