"""The one spelling of a column's name, and which cells may be stored."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

from likecase.errors import UsageError

ALIASES = {
    "path": "filepath imagepath",
    "label": "labels",
    "patient": "",
    "patient_id": "mrn medicalrecordnumber patientnumber patientno patid",
    "accession": "accessionnumber accessionno accessionnum accessionid accno",
    "study_uid": "studyinstanceuid",
    "series_uid": "seriesinstanceuid",
    "issuer": "issuerofpatientid",
    "width": "w",
    "height": "h",
}
MEANINGS = {
    alias: name
    for name, aliases in ALIASES.items()
    for alias in (name.replace("_", ""), *aliases.split())
}

PERSON = (
    "patients?|pat|pt|subject|first|last|middle|family|given|full|maiden|sur|fore|other"
    "|physicians?|doctor|radiologist|operators?|reader"
)
IDENTIFYING = re.compile(
    rf"^names?$|({PERSON})names?|^name(of|first|last)|birth(?!weight)|^born$|dob$|accession"
    r"|patientids|^ssn$|socialsecurity|nhsn|address|phone|email"
)

# What R, pandas, databases and spreadsheets write for a missing value. "None" can be a finding.
MISSING = frozenset({"na", "n/a", "#n/a", "nan", "null", "\\n"})
ID_COLUMNS = ("patient", "patient_id", "accession", "study")
SHORTENED = re.compile(r"\d([.,]\d+)?[eE]\+\d\d")


@lru_cache(4096)
def column_name(heading: str) -> str:
    """One spelling for all that people type: `Patient ID` and `PatientID` are `patient_id`."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", heading).casefold())
    return MEANINGS.get("".join(words), "_".join(words))


@lru_cache(4096)
def is_identifying(column: str) -> bool:
    """Whether the column's name suggests a person's name, birth date, address or the like."""
    return bool(IDENTIFYING.search(column.replace("_", "")))


def is_blank(cell: str) -> bool:
    """Whether the cell is empty, or is a word for a missing value such as NA."""
    return not cell or (len(cell) < 5 and cell.casefold() in MISSING)


def storable_cells(columns: Mapping[str, object]) -> dict[str, str]:
    """The cells that may be stored, as text under their usual names. Nothing is hashed yet."""
    cells = {}
    for heading, given in columns.items():
        name, cell = column_name(str(heading)), "" if given is None else str(given).strip()
        if is_blank(cell):
            continue
        if name in ID_COLUMNS:
            cells[name] = identifier(cell)
        elif not is_identifying(name):
            cells[name] = cell
    return cells


def identifier(cell: str) -> str:
    """An id without the `.0` that pandas adds. Refuses one that a spreadsheet has rounded."""
    if SHORTENED.fullmatch(cell):
        raise UsageError("a spreadsheet has cut an id to the form 1.2E+11. Save the ids as text.")
    return cell[:-2] if cell.endswith((".0", ",0")) and cell[:-2].isdecimal() else cell


def comparable(value: str) -> str:
    """One spelling for values that differ only in letter case or spacing."""
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split())
