"""A list of JSON objects, or a file with one on each line, as a table."""

import json
from typing import Any

from likecase.errors import LikecaseError
from likecase.progress import notify
from likecase.sources.entry import canonical
from likecase.sources.tables.columns import column_name
from likecase.sources.tables.table import Table, listed, table_of
from likecase.sources.tables.text import read_bytes

LINES_ENDINGS = (".jsonl", ".ndjson")


def json_table(path: str) -> Table | None:
    """None for a .json file that is no list."""
    data, is_lines = read_bytes(path), path.lower().endswith(LINES_ENDINGS)
    if not (is_lines or data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")):
        return None
    try:
        # Numbers stay as they are typed, so that the code 250.0 is not 250.
        texts = filter(bytes.strip, data.splitlines()) if is_lines else [data]
        values = [json.loads(text, parse_float=str) for text in texts]
    except (ValueError, RecursionError) as error:
        raise LikecaseError(f"{path} is not valid JSON: {error}.") from None
    objects = values if is_lines else values[0]
    if not (any(objects) and all(isinstance(one, dict) for one in objects)):
        raise LikecaseError(f"{path} must hold one JSON object for each row, and no other value.")
    if nested := {key for one in objects for key, value in one.items() if _is_nested(value)}:
        notify(f"{path}: left out {listed(sorted(nested))}, since a cell cannot hold an object.")
    rows = [
        {column_name(key): _cell(key, value) for key, value in one.items() if key not in nested}
        for one in objects
    ]
    if not any(rows):
        raise LikecaseError(f"{path} holds no table.")
    return table_of(path, canonical(path), rows)


def _is_nested(value: Any) -> bool:
    items = value if isinstance(value, list) else []
    return isinstance(value, dict) or any(isinstance(item, list | dict) for item in items)


def _cell(key: str, value: Any) -> Any:
    """A list is several labels, or the four numbers of a box."""
    if not isinstance(value, list):
        return value
    return ("," if "box" in key.lower() else "|").join(map(str, value))
