"""Reads TOML strictly, for config and flows alike. Every error has a place and a remedy."""

import re
import tomllib
from functools import cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec

from keyrig.rules.errors import InputError, Place, Source, did_you_mean, printable
from keyrig.rules.languages.parsing.toml_places import Key, KeyPlaces
from keyrig.rules.plan.durations import parse_duration

MAX_KEY_PARTS = 64  # in a.b.c, which costs tomllib the square of their number

Shape = TypeVar("Shape")

_LONG_KEY = rf"""(?:\.[ \t]*(?:[\w-]+|"(?:\\.|[^"\\\n])*"|'[^'\n]*')[ \t]*){{{MAX_KEY_PARTS}}}"""
_WANTED = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    list: "a list in [brackets]",
    dict: "a table",
}
_SYNTAX_HINTS = {
    "Invalid value": 'Put text in straight quotes, as in "1s", and write true and false in lower case.',
    "Expected newline": 'Write one `key = value` a line, with text and durations in quotes, as in "1s".',
    "Cannot overwrite": "This key is set twice. Remove one of the two.",
    "Cannot declare": "This name is used twice. Rename or remove one of the two.",
    "Unclosed array": "Put a comma between the items, and end the list with ].",
    "Illegal character": "End the text with a quote on the same line.",
    "Unterminated string": "End the text with a quote.",
    "Unescaped": "Put text that has a backslash in 'single quotes'.",
    "Invalid hex": "Put text that has a backslash in 'single quotes'.",
    "Expected ']'": "Write a name as [my_name], with no spaces in it.",
}


class Table(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The base of everything that is read from TOML."""


class Duration(int):
    """Nanoseconds, written as "500ms"."""


class TomlFile:
    def __init__(self, source: Source) -> None:
        self.source = source
        if source.text.count(".") >= MAX_KEY_PARTS and (long := re.search(_LONG_KEY, source.text)):
            place = Place(source, source.text.count("\n", 0, long.start()) + 1)
            raise InputError(f"a key may have at most {MAX_KEY_PARTS} parts", place, "Shorten it.")
        try:
            self.data = tomllib.loads(source.text)
        except tomllib.TOMLDecodeError as error:
            raise self._syntax_error(str(error)) from None
        except (RecursionError, ValueError):
            raise InputError(
                f"{source.name}: a value is nested too deeply or has too many digits", hint="Simplify it."
            ) from None

    def convert(self, shape: type[Shape], *path: Key) -> Shape:
        """The value at `path`, or the whole file, checked against a type."""
        value: Any = self.data
        for key in path:
            value = value[key]
        try:
            return msgspec.convert(value, shape, dec_hook=_decode)
        except msgspec.ValidationError as error:
            raise self._blame(value, shape, path, error) from None

    def place(self, *path: Key, value: bool = False) -> Place:
        """Where a key or its value is written. For a key that is absent, where its table is."""
        return self._places.find(path, value)

    def error(self, message: str, *path: Key, hint: str = "") -> InputError:
        return InputError(printable(message), self.place(*path, value=True), hint)

    @cached_property
    def _places(self) -> KeyPlaces:
        return KeyPlaces(self.source)

    def _syntax_error(self, text: str) -> InputError:
        cause, _, where = text.rpartition(" (at ")
        numbers = [int(number) for number in re.findall(r"\d+", where)]
        lines = self.source.text.rstrip("\n").split("\n")
        place = Place(self.source, *(numbers or (len(lines), len(lines[-1]) + 1)))
        found = self.source.text.split("\n")[place.line - 1][place.column - 1 : place.column]
        if not found.isprintable() and found != "\t":
            from unicodedata import name

            what = f"{name(found, 'control character').lower()}, U+{ord(found):04X}"
            hint = "Type an ordinary space in its place." if found.isspace() else "Delete it."
            return InputError(f"there is an invisible character here ({what})", place, hint)
        hints = (hint for start, hint in _SYNTAX_HINTS.items() if cause.startswith(start))
        return InputError(
            f"this is not valid TOML: {cause[:1].lower()}{cause[1:]}",
            place,
            next(hints, "Each line is a [name], a `key = value` or a # comment."),
        )

    def _blame(self, value: Any, shape: Any, path: tuple[Key, ...], error: Exception) -> InputError:
        """Go down to the innermost value that is wrong. msgspec's own paths leave out the keys of tables."""
        choices = _choices(shape)
        fitting = next((choice for choice in choices if _written_as(choice) is type(value)), None)
        parts: list[tuple[Key, Any]] = []
        if isinstance(fitting, type) and issubclass(fitting, msgspec.Struct):
            fields = {field.encode_name: field for field in msgspec.structs.fields(fitting)}
            for key in value:
                if key not in fields:
                    message = f"unknown key '{printable(key)}'"
                    return InputError(message, self.place(*path, key), did_you_mean(key, fields))
            for key, field in fields.items():
                if field.required and key not in value:
                    return self.error(f"'{key}' is missing", *path, hint=f"Add a line `{key} = ...` here.")
            parts = [(key, fields[key].type) for key in value]
        elif isinstance(value, dict) and get_args(fitting):
            parts = [(key, get_args(fitting)[1]) for key in value]
        elif isinstance(value, list) and get_args(fitting):
            parts = [(position, get_args(fitting)[0]) for position in range(len(value))]
        for part, part_shape in parts:
            try:
                msgspec.convert(value[part], part_shape, dec_hook=_decode)
            except msgspec.ValidationError as inner:
                return self._blame(value[part], part_shape, (*path, part), inner)
        return self._wrong_value(value, choices, fitting, path, str(error))

    def _wrong_value(
        self, value: Any, choices: list[Any], fitting: Any, path: tuple[Key, ...], cause: str
    ) -> InputError:
        name = next((key for key in reversed(path) if isinstance(key, str)), "the file")
        if words := [str(word) for c in choices if get_origin(c) is Literal for word in get_args(c)]:
            return self.error(f"'{name}' cannot be {value!r}", *path, hint=did_you_mean(str(value), words))
        if fitting is None and Duration not in choices:
            wanted = " or ".join(dict.fromkeys(_WANTED[_written_as(choice)] for choice in choices))
            found = _WANTED.get(type(value), "a date or time")
            return self.error(f"'{name}' needs {wanted}, but this is {found}", *path, hint=f"Write {wanted}.")
        cause = re.sub(r"^Expected `\w+`", "must be", cause)
        return self.error(f"'{name}'{'' if cause.startswith('must be') else ':'} {cause}", *path)


def _decode(shape: type, value: Any) -> Any:
    if shape is Duration:
        return Duration(parse_duration(str(value)))
    raise NotImplementedError(shape)


def _choices(shape: Any) -> list[Any]:
    if get_origin(shape) is Annotated:
        return _choices(get_args(shape)[0])
    if get_origin(shape) in (Union, UnionType):
        return [choice for part in get_args(shape) for choice in _choices(part)]
    return [] if shape in (NoneType, msgspec.UnsetType) else [shape]


def _written_as(shape: Any) -> type:
    """The type that tomllib gives for a value of this shape."""
    base = get_origin(shape) or shape
    if base is Literal:
        return type(get_args(shape)[0])
    if base in (tuple, set, frozenset):
        return list
    if isinstance(base, type) and issubclass(base, msgspec.Struct):
        return dict
    return base if base in _WANTED else str
