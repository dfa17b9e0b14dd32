"""The methods of string."""

import re

from keyrig.rules._core import RuleError
from keyrig.rules.languages.monitors.library.containers import made
from keyrig.rules.languages.monitors.library.method import Method
from keyrig.rules.languages.monitors.running.instances import Instance
from keyrig.rules.plan.printing import check_length
from keyrig.rules.plan.types import BOOLEAN, FLOAT, INTEGER, MAX_INTEGER, MIN_INTEGER, STRING, SequenceType

FLOAT_TEXT = r"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|Infinity|NaN)"
_STRINGS = SequenceType(STRING)


def _substring(text: str, start: int, end: int) -> str:
    """A negative position counts from the end."""
    if not (-len(text) <= start <= len(text) and -len(text) <= end <= len(text)):
        raise RuleError(f"substring({start}, {end}) is outside a string of {len(text)} characters")
    return text[start:end]


def _find_from(text: str, part: str, start: int) -> int:
    return text.find(part, min(max(start, 0), len(text) + 1))


def _replace_all(text: str, old: str, new: str) -> str:
    if not old:
        return text
    check_length(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def _split(instance: Instance, separator: str, text: str) -> list[str]:
    if not text:
        return []
    return made(instance, text.split(separator) if separator else list(text))


def _tokenize(instance: Instance, separators: str, text: str) -> list[str]:
    instance.spend(len(separators))
    first = separators[:1]
    parts = text.translate(dict.fromkeys(map(ord, separators), first)).split(first) if first else [text]
    return [part for part in made(instance, parts) if part]


def _join(instance: Instance, separator: str, parts: list[str]) -> str:
    instance.spend(len(parts))
    check_length(sum(map(len, parts)) + len(separator) * (len(parts) - 1))
    return separator.join(map(str, parts))


def _to_integer(text: str) -> int:
    """Of the digits that the text starts with, or 0."""
    number = re.match(r"\s*([-+]?)0*([0-9]{1,20})", text)
    return min(max(int(number[1] + number[2]), MIN_INTEGER), MAX_INTEGER) if number else 0


def _to_float(text: str) -> float:
    number = re.match(FLOAT_TEXT, text.lstrip())
    return float(number[0]) if number else 0.0


METHODS = {
    "contains": Method(str.__contains__, (STRING,), BOOLEAN),
    "endsWith": Method(str.endswith, (STRING,), BOOLEAN),
    "find": Method(str.find, (STRING,), INTEGER),
    "findFrom": Method(_find_from, (STRING, INTEGER), INTEGER, steps=4),
    "intern": Method(str, (), STRING),
    "join": Method(_join, (_STRINGS,), STRING, metered=True, steps=10),
    "length": Method(len, (), INTEGER),
    "ltrim": Method(str.lstrip, (), STRING),
    "replaceAll": Method(_replace_all, (STRING, STRING), STRING, steps=4),
    "rfind": Method(str.rfind, (STRING,), INTEGER),
    "rtrim": Method(str.rstrip, (), STRING),
    "split": Method(_split, (STRING,), _STRINGS, metered=True, steps=6),
    "startsWith": Method(str.startswith, (STRING,), BOOLEAN),
    "substring": Method(_substring, (INTEGER, INTEGER), STRING, steps=2),
    "toBoolean": Method(lambda text: text == "true", (), BOOLEAN),
    "toFloat": Method(_to_float, (), FLOAT, steps=12),
    "toInteger": Method(_to_integer, (), INTEGER, steps=14),
    "toLower": Method(str.lower, (), STRING),
    "toUpper": Method(str.upper, (), STRING),
    "tokenize": Method(_tokenize, (STRING,), _STRINGS, metered=True, steps=20),
    "trim": Method(str.strip, (), STRING),
}
