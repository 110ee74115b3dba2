"""The names of a mask's values, from the dataset.json of the Decathlon and of nnU-Net."""

import json
import os
from contextlib import suppress

from likecase.errors import LikecaseError
from likecase.sources.tables.text import read_bytes

FILE = "dataset.json"


def class_names(mask_folder: str) -> dict[int, str]:
    """Value → name, from the file that lies beside this folder. Empty if there is none such."""
    path = os.path.join(os.path.dirname(mask_folder), FILE)
    if not os.path.isfile(path):
        return {}
    names = {}
    with suppress(LikecaseError, OSError, ValueError, LookupError, TypeError, AttributeError):
        for key, value in json.loads(read_bytes(path))["labels"].items():
            # nnU-Net 2 has the names first, and gives a list for a region of several values.
            match value:
                case str() if key.isdecimal():
                    names[int(key)] = value
                case int(number) | [int(number)]:
                    names[number] = key
                case str() if value.isdecimal():
                    names[int(value)] = key
    return names
