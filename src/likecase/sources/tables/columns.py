"""What a table's column names mean, and which columns must never be kept."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

from likecase.errors import UsageError

LESION = ("x", "y", "width", "height")
VOXEL, MILLIMETRES = ("x", "y", "z"), ("x_mm", "y_mm", "z_mm")

ALIASES = {
    "path": "filepath imagepath",
    "label": "labels",
    "patient": "",
    "patient_id": "mrn medicalrecordnumber patientnumber patientno patid",
    "accession": "accessionnumber accessionno accessionnum accessionid accno",
    "study_uid": "studyinstanceuid",
    "series_uid": "seriesinstanceuid",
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
MISSING = frozenset({"na", "n/a", "#n/a", "nan", "null", "\\n", "-"})
SHORTENED = re.compile(r"\d([.,]\d+)?[eE]\+\d\d")


@lru_cache(4096)
def column_name(heading: str) -> str:
    """One spelling for all that people type: `Patient ID` and `PatientID` are `patient_id`."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", heading).casefold())
    return MEANINGS.get("".join(words), "_".join(words))


@lru_cache(4096)
def is_identifying(column: str) -> bool:
    return bool(IDENTIFYING.search(column.replace("_", "")))


def kept(columns: Mapping[str, object]) -> dict[str, str]:
    """The cells that may be stored, as text under their usual names. `accession` is yet to hash."""
    cells = {}
    for heading, given in columns.items():
        name, cell = column_name(str(heading)), "" if given is None else str(given).strip()
        if not cell or cell.casefold() in MISSING:
            continue
        if name in ("label", "patient", "patient_id", "accession"):
            cells[name] = identifier(cell)
        elif not is_identifying(name):
            cells[name] = cell
    return cells


def identifier(cell: str) -> str:
    if SHORTENED.fullmatch(cell):
        raise UsageError("a spreadsheet has cut an id to the form 1.2E+11. Save the ids as text.")
    # One empty cell makes pandas write a whole column of integers this way.
    return cell[:-2] if cell.endswith((".0", ",0")) and cell[:-2].isdecimal() else cell


def comparable(value: str) -> str:
    """One spelling for values that differ in letter case, spacing or trailing zeros."""
    text = " ".join(unicodedata.normalize("NFKC", value).casefold().split())
    return text.rstrip("0").rstrip(".") if re.fullmatch(r"-?\d+\.\d+", text) else text
