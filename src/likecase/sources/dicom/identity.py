"""Who a DICOM file is of, in a form that holds no name and no date."""

import hashlib
import re
import unicodedata

from pydicom import Dataset
from pydicom.valuerep import PersonName

from likecase.sources.dicom.parsing import items_of, text_of

PLACEHOLDER_NAME = re.compile(
    r"(anon|anonym[a-z]*|deid[a-z]*|unknown|none|noname|null|na|removed|redacted|hidden|x+"
    r"|patient|patientname|subject|name|(first|last|given|family)(name)?)?\d*"
)
PLACEHOLDER_DATES = ("19000101", "19010101", "19700101")
EARLIEST_BIRTH = "1880"
SEXES = {"M": "1", "F": "2"}


def identity_tags(dataset: Dataset) -> dict[str, str]:
    """The file's `patient_id`, its `issuer`, and `person`, which tells apart people who share one.

    `person` is four fields joined by "/": birth date, sex, family name and given name. A field is
    empty if the file lacks it or holds an anonymiser's placeholder. Sex is 1 or 2, and each of the
    others is two hex digits of a hash: enough to notice a difference, too few to recover the value.
    """
    # In a header, unlike in a table, zeros are what an anonymiser leaves.
    patient_id = re.sub(r"^0+$", "", text_of(dataset, "PatientID"))
    family, given = _names(dataset, patient_id)
    person = (
        _check_digits(patient_id, _birth_date(dataset)),
        SEXES.get(text_of(dataset, "PatientSex").upper(), ""),
        _check_digits(patient_id, family),
        _check_digits(patient_id, given),
    )
    return {"patient_id": patient_id, "issuer": _issuer(dataset), "person": "/".join(person)}


def _issuer(dataset: Dataset) -> str:
    if issuer := text_of(dataset, "IssuerOfPatientID"):
        return issuer
    qualifiers = items_of(dataset, "IssuerOfPatientIDQualifiersSequence")
    return text_of(qualifiers[0], "UniversalEntityID") if qualifiers else ""


def _birth_date(dataset: Dataset) -> str:
    date = re.sub(r"\D", "", text_of(dataset, "PatientBirthDate"))
    is_real = len(date) == 8 and EARLIEST_BIRTH <= date < "2200" and date not in PLACEHOLDER_DATES
    return date if is_real else ""


def _names(dataset: Dataset, patient_id: str) -> tuple[str, str]:
    """The family name and the first given name, each normalised or empty."""
    # Of a name in several scripts, the first that is given (PS3.5 6.2.1.2).
    name = PersonName(text_of(dataset, "PatientName").lstrip("="))
    placeholders = ("", _normalised(patient_id))
    family = _normalised(name.family_name)
    if _normalised(str(name)) in placeholders or family.startswith("anonym"):
        return "", ""

    def real(part: str) -> str:
        return "" if part in placeholders or PLACEHOLDER_NAME.fullmatch(part) else part

    return real(family), real(_normalised(name.given_name.strip().partition(" ")[0]))


def _normalised(text: str) -> str:
    """Letters and digits only, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def _check_digits(patient_id: str, value: str) -> str:
    return value and hashlib.sha256(f"{patient_id}\\{value}".encode()).hexdigest()[:2]
