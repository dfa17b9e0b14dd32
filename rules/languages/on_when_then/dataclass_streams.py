"""Streams that the host program declares as dataclasses."""

import dataclasses
from datetime import date, datetime
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from keyrig.rules.errors import InputError
from keyrig.rules.languages.on_when_then.field_types import MAP
from keyrig.rules.plan.catalog import Catalog
from keyrig.rules.plan.types import BOOLEAN, DATE, FLOAT, INTEGER, STRING, EventType, Field, Type

_SCALARS: dict[Any, Type] = {
    str: STRING,
    int: INTEGER,
    float: FLOAT,
    bool: BOOLEAN,
    datetime: DATE,
    date: DATE,
}


def declare_dataclass(stream: type, catalog: Catalog) -> EventType:
    """Add a stream with the class's name and fields. A field of type `X | None` may be null."""
    if not (isinstance(stream, type) and dataclasses.is_dataclass(stream)):
        raise InputError(
            f"{stream!r} is not a dataclass", hint="Pass the class itself, marked with @dataclass."
        )
    try:
        hints = get_type_hints(stream)
    except NameError as error:
        raise InputError(
            f"a field of {stream.__name__} has a type that cannot be found: {error}",
            hint="Import that name at the top of the module that defines the class.",
        ) from None
    fields = tuple(_field(stream, each.name, hints[each.name]) for each in dataclasses.fields(stream))
    return catalog.declare(stream.__name__, fields)


def _field(stream: type, name: str, hint: Any) -> Field:
    choices = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    match [choice for choice in choices if choice is not NoneType]:
        case [only] if only in _SCALARS:
            return Field(name, _SCALARS[only], NoneType in choices)
        case [only] if (get_origin(only) or only) is dict and get_args(only) in ((), (str, str)):
            return Field(name, MAP, NoneType in choices)
    raise InputError(
        f"{stream.__name__}.{name} has the type {hint.__name__ if type(hint) is type else hint}, "
        "which a stream cannot hold",
        hint="Use str, int, float, bool, datetime, date or dict[str, str], with `| None` if it may be null.",
    )
