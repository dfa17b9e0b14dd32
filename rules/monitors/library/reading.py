"""`parse` and `canParse`: a value of a known type, from the text that it prints as."""

import re
from typing import Any

from keyrig.rules.expressions import MAX_INTEGER, MIN_INTEGER, RuleError
from keyrig.rules.monitors.instance import Instance
from keyrig.rules.monitors.library.strings import FLOAT_TEXT
from keyrig.rules.monitors.values import frozen
from keyrig.rules.types import BOOLEAN, FLOAT, INTEGER, STRING, DictionaryType, EventType, SequenceType, Type

ESCAPES = {"n": "\n", "t": "\t", "r": "\r", '"': '"', "\\": "\\"}
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[^\s"()\[\]{},:]+|\S')


def parse(type: Type, instance: Instance, text: str) -> Any:
    tokens = _TOKEN.findall(text)[::-1]
    instance.spend(len(tokens))
    try:
        value = _value(type, tokens)
        if not tokens:
            return value
    except (ValueError, LookupError):
        pass
    raise RuleError(f"cannot parse {text[:80]!r} as {type}")


def can_parse(type: Type, instance: Instance, text: str) -> bool:
    try:
        parse(type, instance, text)
    except RuleError:
        return False
    return True


def _value(type: Type, tokens: list[str]) -> Any:
    """Takes its tokens from the end of the list."""
    if isinstance(type, EventType):
        _take(tokens, type.name, "(")
        fields: list[Any] = []
        for field in type.fields:
            _take(tokens, *[","] * bool(fields))
            fields.append(_value(field.type, tokens))
        _take(tokens, ")")
        return fields
    if isinstance(type, SequenceType | DictionaryType):
        return _container(type, tokens)
    token = tokens.pop()
    if type == BOOLEAN:
        return {"true": True, "false": False}[token]
    if type == INTEGER and re.fullmatch(r"[-+]?[0-9]+", token) and MIN_INTEGER <= int(token) <= MAX_INTEGER:
        return int(token)
    if type == FLOAT and re.fullmatch(FLOAT_TEXT, token):
        return float(token)
    if type == STRING and len(token) > 1 and token[0] == '"':
        return re.sub(r"\\(.)", lambda escape: ESCAPES[escape[1]], token[1:-1])
    raise ValueError(token)


def _container(type: SequenceType | DictionaryType, tokens: list[str]) -> Any:
    opening, closing = ("[", "]") if isinstance(type, SequenceType) else ("{", "}")
    _take(tokens, opening)
    items: list[Any] = []
    while tokens[-1] != closing:
        _take(tokens, *[","] * bool(items))
        if isinstance(type, SequenceType):
            items.append(_value(type.item, tokens))
        else:
            key = frozen(_value(type.key, tokens))
            _take(tokens, ":")
            items.append((key, _value(type.value, tokens)))
    tokens.pop()
    return items if isinstance(type, SequenceType) else dict(items)


def _take(tokens: list[str], *expected: str) -> None:
    for token in expected:
        if tokens.pop() != token:
            raise ValueError(token)
