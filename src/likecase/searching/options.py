"""The options of a search. Python, the command line and the HTTP API all take them from here.

To add one, add it to SearchOptions, and read it where it has its effect. This module is imported
for `--help`, so it imports nothing heavy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypedDict, cast

from likecase import limits
from likecase.errors import UsageError
from likecase.searching.conditions import Where, one_or_many, parse_where

if TYPE_CHECKING:
    from likecase.cases.case import Case
    from likecase.sources.gathering import Input

AUTO = "auto"
"""In place of a topic's name: route the query to one."""


@dataclass(frozen=True)
class Option:
    """How an option is offered.

    Its default tells its kind: False is a flag, a number a number, None a text, and () a list.
    """

    default: bool | int | tuple[()] | None
    help: str
    metavar: str | None = None
    """What stands for its value in `--help`. Over HTTP, a CASE can only be an id or an upload."""
    least: int = 0
    most_over_http: int = 10**9
    """The greatest number, or the longest list or WORDS, that a server accepts."""


class SearchOptions(TypedDict, total=False):
    """The keywords of `Collection.search`."""

    k: Annotated[int, Option(10, "How many hits.", "N", least=1, most_over_http=1000)]
    method: Annotated[str | None, Option(None, "By default the first one held.", "NAME")]
    text: Annotated[
        str | None,
        Option(
            None,
            'Words to find in reports and labels, or in pictures that have none. "A phrase" in '
            "double quotes must be there.",
            "WORDS",
            most_over_http=limits.QUERY_CHARACTERS,
        ),
    ]
    as_study: Annotated[
        bool, Option(False, "Take all the queries as one study, and give studies as hits.")
    ]
    learned: Annotated[
        bool, Option(False, "Rank by what the collection's labels teach, and give a differential.")
    ]
    topic: Annotated[
        str | None, Option(None, "A trained topic, or auto to route the query to one.", "NAME")
    ]
    route: Annotated[
        Sequence[str],
        Option((), "A level for the topic auto, the broadest first.", "COLUMN", most_over_http=5),
    ]
    like: Annotated[
        Sequence["Input | Case"],
        Option((), "A case or a file of the kind wanted.", "CASE", most_over_http=2000),
    ]
    unlike: Annotated[
        Sequence["Input | Case"],
        Option((), "A case or a file of another kind.", "CASE", most_over_http=2000),
    ]
    suggest: Annotated[bool, Option(False, "Give the cases whose judgement would teach the most.")]
    where: Annotated[
        Where | None,
        Option(
            (),
            "Search only the cases that meet it: COLUMN=VALUE, or with != < <= > >=, or ~ for "
            "'contains'. With no query, list them.",
            "CONDITION",
            most_over_http=200,
        ),
    ]
    per_patient: Annotated[int, Option(1, "The most hits from one patient; 0 for any.", "N")]
    include_same_patient: Annotated[
        bool, Option(False, "Let the query's own patient, and judged ones, be among its hits.")
    ]


OPTIONS: dict[str, Option] = {
    name: hint.__metadata__[0] for name, hint in SearchOptions.__annotations__.items()
}


def flag(name: str) -> str:
    """An option as the command line spells it."""
    return f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"


def with_defaults(given: SearchOptions) -> SearchOptions:
    """Every option, with its default where it is not given. Wrong ones are refused."""
    if unknown := sorted(given.keys() - OPTIONS.keys()):
        raise UsageError(f"A search has no option {unknown[0]!r}, only {', '.join(OPTIONS)}.")
    values = {name: _checked(name, option, given.get(name)) for name, option in OPTIONS.items()}
    options = cast("SearchOptions", values)
    if options["learned"] and options["topic"]:
        raise UsageError("Rank by --learned or by --topic, not both.")
    if options["route"] and options["topic"] != AUTO:
        raise UsageError(f"--route goes with --topic {AUTO}.")
    if options["as_study"] and (options["topic"] or options["suggest"]):
        raise UsageError("--topic and --suggest rank single cases, so they go without --as-study.")
    return options


def trained_topic(options: SearchOptions) -> str | None:
    """The name of the saved topic to rank by, if there is one."""
    return None if options["topic"] == AUTO else options["topic"]


def _checked(name: str, option: Option, value: Any) -> object:
    if value is None:
        return option.default
    if option.metavar == "CONDITION":
        return parse_where(value)
    if option.metavar == "WORDS":
        return checked_words(value)
    if option.default == ():
        return one_or_many(value)
    if type(option.default) is int and value < option.least:
        raise UsageError(f"{flag(name)} is at least {option.least}, not {value}.")
    return value


def checked_words(text: object) -> str:
    """The words of a query, which must have one and not be too long."""
    if not isinstance(text, str) or not any(map(str.isalnum, text)):
        raise UsageError("--text needs at least one word.")
    if len(text) > limits.QUERY_CHARACTERS:
        raise UsageError(
            f"--text has {len(text):,} characters, and takes at most {limits.QUERY_CHARACTERS:,}."
        )
    return text.encode(errors="replace").decode()  # A command line may hold stray bytes.
