"""Options that several commands share, and their parsing."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from likecase.errors import UsageError

Folder = Annotated[
    Path, Option("--collection", "-c", metavar="DIR", help="The collection's folder.")
]
Methods = Annotated[
    list[str] | None, Option("--method", metavar="NAME", help="A method. Repeat for several.")
]
Sets = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A method's setting, such as words=500."),
]
Learned = Annotated[bool, Option("--learned", help="Rank by what the collection's labels teach.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
SamePatient = Annotated[
    bool, Option("--include-same-patient", help="Let the query's own patient be among its hits.")
]


def pairs(option: str, texts: list[str] | None) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not equals or not key.strip():
            raise UsageError(f"{option} takes NAME=VALUE, not {text!r}.")
        found.setdefault(key.strip().lower(), []).append(value)
    return found


def settings(texts: list[str] | None) -> dict[str, str]:
    return {key.replace("-", "_"): values[-1] for key, values in pairs("--set", texts).items()}


def numbers(text: str | None) -> list[str] | None:
    return None if text is None else text.strip("()[] ").replace(",", " ").split()


def check_outputs(inputs: list[str | Path | None], *outputs: Path | None) -> None:
    """Refuse, before the work, an output that cannot be written or would overwrite an input."""
    for output in filter(None, outputs):
        if output.is_dir() or not os.access(output.parent, os.W_OK):
            raise UsageError(
                f"Cannot write {output}: name a file in a folder that exists and is writable."
            )
        if output.exists() and any(
            os.path.exists(p) and output.samefile(p) for p in filter(None, inputs)
        ):
            raise UsageError(f"Writing {output} would overwrite the input. Choose another name.")
