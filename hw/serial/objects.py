"""The values in a JSON object or a Python dict.

Sketches build JSON by hand, with nan in it, and MicroPython prints single quotes. A JSON library would
refuse both, and could not say where in the line a value stands.
"""

import json
import re

from keyrig.hw.serial.shape import MAX_VALUES, NUMBER, Kind, Shape, Unreadable, Value

MAX_DEPTH = 8
_BROKEN = "not a whole JSON object, or too large or deep a one"
_TOKEN = re.compile(r"""\s*+("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[^,:{}\[\]()"']++|.|$)""")
_CLOSERS = {"{": "}", "[": "]", "(": ")"}
_UNKNOWN = re.compile(r"[-+]?(?:nan|inf|infinity|ovf)|null|none|", re.IGNORECASE)
_AS_JSON = {"\\'": "'", "\\x": "\\u00", '"': '\\"'}


def object_values(shape: Shape, text: str, start: int) -> list[Value]:
    """What is nested is labelled `outer.inner`, or `list.1` onwards."""
    parser = _Parser(shape, text, start)
    parser.value("", 0)
    if parser.token or len(parser.values) > MAX_VALUES:
        raise Unreadable(_BROKEN)
    return parser.values


def unescape(text: str) -> str:
    as_json = re.sub(r'\\.|"', lambda found: _AS_JSON.get(found[0], found[0]), text)
    try:
        plain: str = json.loads(f'"{as_json}"', strict=False)
        plain.encode()
    except ValueError:
        raise Unreadable(_BROKEN) from None
    return plain


class _Parser:
    def __init__(self, shape: Shape, text: str, start: int) -> None:
        self.values: list[Value] = []
        self._shape, self._tokens = shape, _TOKEN.finditer(text, start)
        self._advance()

    def _advance(self) -> None:
        found = next(self._tokens)
        self.token, self._start = found[1].rstrip(), found.start(1)

    def _take(self, token: str) -> bool:
        if found := self.token == token:
            self._advance()
        return found

    def value(self, label: str, depth: int) -> None:
        if closer := _CLOSERS.get(self.token):
            if depth == MAX_DEPTH:
                raise Unreadable(_BROKEN)
            self._advance()
            self._members(f"{label}." if label else "", closer, depth + 1)
        else:
            self.values.append(self._scalar(label))

    def _members(self, outer: str, closer: str, depth: int) -> None:
        position = 0
        while not self._take(closer):
            position += 1
            self.value(outer + (self._key() if closer == "}" else str(position)), depth)
            if not self._take(",") and self.token != closer:
                raise Unreadable(_BROKEN)

    def _key(self) -> str:
        key = self._scalar("")
        if not self._take(":"):
            raise Unreadable(_BROKEN)
        text = self._shape.text[key.start : key.end]
        return unescape(self._shape.unmask(text)) if key.has_escapes else text

    def _scalar(self, label: str) -> Value:
        text, start = self.token, self._start
        if not text or text in "\"'":
            raise Unreadable(_BROKEN)
        if text in ",:{}[]()":
            return Value(Kind.UNKNOWN, start, start, start, label=label)
        self._advance()
        if is_quoted := text[0] in "\"'":
            text, start = text[1:-1], start + 1
        kind = Kind.NUMBER if re.fullmatch(NUMBER, text) else Kind.TEXT
        if not is_quoted and _UNKNOWN.fullmatch(text):
            kind, text = Kind.UNKNOWN, ""
        end = start + len(text)
        has_escapes = is_quoted and "\\" in text
        return Value(kind, start, end, end, label=label, is_quoted=is_quoted, has_escapes=has_escapes)
