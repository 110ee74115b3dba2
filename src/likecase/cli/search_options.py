"""The options of a search as flags, made from their one declaration."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar, cast

import typer

from likecase.searching.options import OPTIONS, Option, SearchOptions, flag

Command = TypeVar("Command", bound=Callable[..., None])


def with_search_options(command: Command) -> Command:
    """Give a command that ends in `**options` a flag for each option, after its positional ones."""
    own = inspect.signature(command).parameters.values()
    parameters = [
        *(one for one in own if one.kind is one.POSITIONAL_OR_KEYWORD),
        *(_parameter(name, option) for name, option in OPTIONS.items()),
        *(one for one in own if one.kind is one.KEYWORD_ONLY),
    ]
    # Typer reads both of these.
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {one.name: one.annotation for one in parameters}
    return command


def typed_options(options: Mapping[str, Any]) -> SearchOptions:
    """Only the options that the user typed."""
    return cast("SearchOptions", {name: one for name, one in options.items() if one is not None})


def _parameter(name: str, option: Option) -> inspect.Parameter:
    kinds: dict[type, Any] = {bool: bool, int: int, tuple: list[str], type(None): str}
    kind = kinds[type(option.default)]
    help = f"{option.help}  [default: {option.default}]" if kind is int else option.help
    offered = typer.Option(flag(name), metavar=option.metavar, help=help)
    annotation = cast("Any", Annotated)[kind | None, offered]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
