"""Holds JSON to a type of an official SDK. The SDKs' own parsers let unknown fields and wrong types through."""

import collections.abc
import datetime
import enum
import functools
import types
import typing
from typing import Any

import pydantic
import typing_extensions


class Mismatch(Exception):
    def __init__(self, place: str, what: str) -> None:
        super().__init__(f"{place}: {what}")
        self.depth = place.count(".")


def check(value: Any, kind: Any, beyond: frozenset[str] = frozenset(), place: str = "body") -> None:
    """`beyond` names the fields that a server takes although its SDK does not declare them."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind in (Any, object):
        return
    if isinstance(kind, typing_extensions.TypeAliasType):
        check(value, kind.__value__, beyond, place)
    elif origin in (typing.Annotated, typing.Required, typing.NotRequired):
        check(value, arguments[0], beyond, place)
    elif origin in (typing.Union, types.UnionType):
        check_any(value, arguments, beyond, place)
    elif origin is typing.Literal:
        expect(value in arguments, place, f"{value!r} is none of {arguments}")
    elif origin in (dict, collections.abc.Mapping):
        expect(isinstance(value, dict), place, "not an object")
        for name, field in value.items():
            check(field, arguments[1], beyond, f"{place}.{name}")
    elif origin is not None:
        expect(isinstance(value, list), place, "not a list")
        for index, item in enumerate(value):
            check(item, arguments[0], beyond, f"{place}.{index}")
    elif typing_extensions.is_typeddict(kind) or issubclass(kind, pydantic.BaseModel):
        check_object(value, kind, beyond, place)
    elif issubclass(kind, enum.Enum):
        expect(value in [member.value for member in kind], place, f"{value!r} is no {kind.__name__}")
    else:
        as_json = {bytes: (str,), datetime.datetime: (str,), float: (int, float)}.get(kind, (kind,))
        expect(type(value) in as_json, place, f"not a {kind.__name__}")


def check_any(value: Any, kinds: tuple[Any, ...], beyond: frozenset[str], place: str) -> None:
    mismatches = []
    for kind in kinds:
        try:
            return check(value, kind, beyond, place)
        except Mismatch as mismatch:
            mismatches.append(mismatch)
    raise max(mismatches, key=lambda mismatch: mismatch.depth)


def check_object(value: Any, kind: Any, beyond: frozenset[str], place: str) -> None:
    expect(isinstance(value, dict), place, "not an object")
    known, required = fields(kind)
    expect(not required - value.keys(), place, f"{kind.__name__} needs {required - value.keys()}")
    unknown = value.keys() - known.keys() - beyond
    expect(not unknown, place, f"{kind.__name__} has no {unknown}")
    for name in value.keys() & known.keys():
        check(value[name], known[name], beyond, f"{place}.{name}")


@functools.cache
def fields(kind: Any) -> tuple[dict[str, Any], set[str]]:
    """The type of each field by its name on the wire, and the names of those that must be there."""
    if typing_extensions.is_typeddict(kind):
        hints = typing_extensions.get_type_hints(kind, include_extras=True)
        return hints, {name for name, hint in hints.items() if getattr(hint, "__origin__", None) is typing.Required}
    kind.model_rebuild()
    named = {field.alias or name: field for name, field in kind.model_fields.items()}
    required = {name for name, field in named.items() if field.is_required()}
    return {name: field.annotation for name, field in named.items()}, required


def expect(holds: bool, place: str, what: str) -> None:
    if not holds:
        raise Mismatch(place, what)
