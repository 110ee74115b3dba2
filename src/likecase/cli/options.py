"""Options that several commands share, and their parsing."""

import os
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from likecase.errors import UsageError

if TYPE_CHECKING:
    from likecase.sources.tables.options import TableInput

Folder = Annotated[
    Path, Option("--collection", "-c", metavar="DIR", help="The collection's folder.")
]
Methods = Annotated[
    list[str] | None,
    Option("--method", metavar="NAME", help="A method, NEW_NAME=METHOD, or all. Repeatable."),
]
Sets = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A setting, such as words=500 or bovw.words=500."),
]
Learned = Annotated[bool, Option("--learned", help="Rank by what the collection's labels teach.")]
Label = Annotated[str, Option(metavar="COLUMN", help="What a hit must share with its query.")]
Protocol = Annotated[
    str, Option(metavar="NAME", help="folds, or the PD-LST paper's leave-one-out.")
]
Like = Annotated[list[str] | None, Option(metavar="CASE", help="A case of the kind wanted.")]
Unlike = Annotated[list[str] | None, Option(metavar="CASE", help="A case of another kind.")]
Box = Annotated[str | None, Option(metavar="X,Y,W,H", help="The lesion, in pixels.")]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="ROLE=HEADING",
        help="A table's column for path, label, patient, study, x and so on. "
        "For one column a finding, repeat label, or give label=FIRST..LAST. "
        "patient=path:REGEX takes it from the paths.",
    ),
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The encoding of a table's text, such as cp1251.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
SamePatient = Annotated[
    bool, Option("--include-same-patient", help="Let the query's own patient be among its hits.")
]


FAILED, WRONG_USAGE, SOME_UNREADABLE, INTERRUPTED = 1, 2, 3, 130


def exit_if(unreadable: object) -> None:
    if unreadable:
        raise Exit(SOME_UNREADABLE)


def table_input(name: str | Path, columns: list[str] | None, encoding: str | None) -> "TableInput":
    """A table of queries, with the options that say how to read it."""
    from likecase.sources.tables.options import TableInput

    return TableInput(name, pairs("--column", columns), encoding)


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


def grid(texts: list[str]) -> dict[str, list[str]]:
    def spread(text: str) -> list[str]:
        if ":" not in text:
            return [text]
        try:
            first, last, step = map(Decimal, text.split(":"))
            steps = int((last - first) / step)
        except (ValueError, ArithmeticError):
            steps = -1
        if not 0 <= steps < 10_000:
            raise UsageError(f"A range is FIRST:LAST:STEP, of at most 10,000 values, not {text!r}.")
        return [str(first + n * step) for n in range(steps + 1)]

    return {
        key.replace("-", "_"): [
            value for text in lists for part in text.split(",") for value in spread(part)
        ]
        for key, lists in pairs("--set", texts).items()
    }


def numbers(text: str | None) -> list[str] | None:
    return None if text is None else text.strip("()[] ").replace(",", " ").split()


def check_outputs(inputs: list[str | Path | None], *outputs: Path | None) -> None:
    """Refuse, before the work, an output that cannot be written or would overwrite an input."""
    from likecase.store.connections import FILE

    for output in filter(None, outputs):
        if output.name.startswith(FILE):
            raise UsageError(f"Writing {output} could overwrite a collection. Choose another name.")
        if output.is_dir() or not os.access(output.parent, os.W_OK):
            raise UsageError(
                f"Cannot write {output}: name a file in a folder that exists and is writable."
            )
        if output.exists() and any(
            os.path.exists(p) and output.samefile(p) for p in filter(None, inputs)
        ):
            raise UsageError(f"Writing {output} would overwrite the input. Choose another name.")
