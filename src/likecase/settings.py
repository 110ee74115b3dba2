"""The values that `--set` changes: fields of the stages, each with its range."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from likecase.errors import UsageError

T = TypeVar("T")
Settings = Mapping[str, str | int | float]


def setting(
    default: T, about: str, low: float = 0, high: float = 0, *, choices: Sequence[str] = ()
) -> T:
    """Declare a field of a stage as a setting. A number must lie from `low` to `high`."""
    metadata = {"about": about, "low": low, "high": high, "choices": choices}
    return dataclasses.field(default=default, metadata=metadata)


def settings_of(stage: object) -> Settings:
    """Its own, and those of any stage that it wraps."""
    found: dict[str, str | int | float] = {}
    for field in dataclasses.fields(stage) if dataclasses.is_dataclass(stage) else ():
        value = getattr(stage, field.name)
        found |= {field.name: value} if "about" in field.metadata else settings_of(value)
    return found


def with_settings(stage: T, settings: Settings) -> T:
    """A copy of the stage with those of the settings that it has."""
    if not settings.keys() & settings_of(stage).keys():
        return stage
    copied: Any = stage
    changes = {
        field.name: _checked(field, settings[field.name])
        if "about" in field.metadata and field.name in settings
        else with_settings(getattr(stage, field.name), settings)
        for field in dataclasses.fields(copied)
    }
    changed: T = dataclasses.replace(copied, **changes)
    return changed


def _checked(field: dataclasses.Field[Any], given: object) -> object:
    kind, text = type(field.default), str(given).strip()
    if choices := field.metadata["choices"]:
        if text.lower() not in choices:
            raise UsageError(
                f"The setting {field.name} is one of {', '.join(choices)}, not {text!r}."
            )
        return text.lower()
    if kind is str:
        return text
    about, low, high = (field.metadata[name] for name in ("about", "low", "high"))
    try:
        number = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        number = float("nan")
    if low <= number <= high and (kind is float or number.is_integer()):
        return number if kind is float else int(number)
    expected = "a number" if kind is float else "a whole number"
    raise UsageError(
        f"The setting {field.name} ({about}) is {expected} from {low} to {high}, not {text!r}."
    )
