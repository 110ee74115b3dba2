"""Where a table without a column of patients seems to name them all the same."""

import re

from likecase.sources.path_roles import PREFIX
from likecase.sources.tables.roles import Roles, flag

IN_PATHS = (r"patient[_-]?\d+", r"subject[_-]?\d+", r"sub-[A-Za-z0-9]+", r"person\d+")
STAND_IN = re.compile(r"(lesion|case|slide|animal)_?id")
"""Columns that may group one person's images. They may also count the lesions in each image."""


def patient_hint(roles: Roles) -> str | None:
    """The flag that would give the rows patients, without which a split can leak."""
    table = roles.table
    if "patient" in roles.given or roles.candidates("patient") or roles.candidates("patient_id"):
        return None
    for column in filter(STAND_IN.fullmatch, table.columns):
        cells = table.sample(column)
        if len(cells) > len(set(cells)) > len(cells) / 20:
            option = flag("patient", table.heading(column))
            return f"no patients ({option} keeps the images of each together)"
    paths = [cell for column in roles.candidates("path") for cell in table.sample(column)[:20]]
    for pattern in IN_PATHS if paths else ():
        if all(re.search(pattern, path) for path in paths):
            return f"no patients ({flag('patient', PREFIX + pattern)} takes them from the paths)"
    return None
