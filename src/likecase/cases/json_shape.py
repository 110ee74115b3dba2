"""The JSON of a result, declared on its own fields.

`to_json` and the HTTP API's description are both made from these marks, so they cannot differ.
"""

import inspect
import os
from collections.abc import Mapping
from enum import Enum
from functools import cache
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")


class Presence(Enum):
    ALWAYS = "always"
    IF_SET = "if set"


InJson = Annotated[T, Presence.ALWAYS]
"""Marks a field or a property as a key that is always there, even if it is null."""

InJsonIfSet = Annotated[T, Presence.IF_SET]
"""Marks one as a key that is left out if its value is None or an empty mapping."""


class JsonKey(NamedTuple):
    name: str
    type: Any
    is_required: bool


class JsonShape:
    """A dataclass whose marked fields and properties are its JSON."""

    @classmethod
    def json_keys(cls) -> tuple[JsonKey, ...]:
        """Its keys: the required ones first, and a subclass's before its base's."""
        shape: type = cls
        return _marked(shape)

    def to_json(self) -> dict[str, Any]:
        found = {}
        for key in self.json_keys():
            value = getattr(self, key.name)
            if key.is_required or not (value is None or value == {}):
                found[key.name] = _plain(value)
        return found


@cache
def _marked(shape: type) -> tuple[JsonKey, ...]:
    of_fields = get_type_hints(shape, include_extras=True)
    hints: dict[str, Any] = {}
    for owner in shape.__mro__:
        hints |= {name: of_fields[name] for name in inspect.get_annotations(owner)}
        for name, member in vars(owner).items():
            if isinstance(member, property):
                hints[name] = get_type_hints(member.fget, include_extras=True).get("return")
    keys = []
    for name, hint in hints.items():
        if get_origin(hint) is Annotated:
            of_type, presence = get_args(hint)
            keys.append(JsonKey(name, of_type, presence is Presence.ALWAYS))
    return tuple(sorted(keys, key=lambda key: not key.is_required))


def _plain(value: object) -> object:
    match value:
        case JsonShape():
            return value.to_json()
        case os.PathLike():
            return os.fspath(value)
        case Mapping():
            return dict(value)
        case list() | tuple():
            return [_plain(item) for item in value]
    return value
