"""Finds where each key of a TOML file is written, which tomllib does not say."""

import re
import tomllib
from bisect import bisect_right
from itertools import accumulate

from keyrig.rules.errors import Place, Source

Key = str | int  # of a table, or a position in a list

_TOKEN = re.compile(
    r'''#.*|"""(?:\\[\s\S]|[^\\])*?"{3,5}|'{3}[\s\S]*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|[\w+:-]+|\S|\n'''
)


class KeyPlaces:
    """Only for text that tomllib has accepted."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._line_starts = [0, *accumulate(len(line) + 1 for line in source.text.split("\n"))]
        self._offsets: dict[tuple[Key, ...], tuple[int, int]] = {(): (0, 0)}  # of the key and the value
        self._lengths: dict[tuple[Key, ...], int] = {}  # of each [[list]] so far
        self._tokens = (match for match in _TOKEN.finditer(source.text) if match[0][0] != "#")
        self._token, self._offset = "", 0
        self._next()
        table: tuple[Key, ...] = ()
        while self._token:
            if self._token == "[":
                table = self._header()
            elif self._token == "\n":
                self._next()
            else:
                self._pair(table)

    def find(self, path: tuple[Key, ...], value: bool) -> Place:
        while path not in self._offsets:
            path = path[:-1]
        offset = self._offsets[path][value]
        line = bisect_right(self._line_starts, offset)
        return Place(self._source, line, offset - self._line_starts[line - 1] + 1)

    def rest_of_line(self, place: Place) -> str:
        start, end = self._line_starts[place.line - 1 : place.line + 1]
        return self._source.text[start + place.column - 1 : end - 1]

    def _next(self) -> None:
        match = next(self._tokens, None)
        self._token, self._offset = (match[0], match.start()) if match else ("", 0)

    def _header(self) -> tuple[Key, ...]:
        start = self._offset
        self._next()
        if is_list := self._token == "[":
            self._next()
        path = self._key(())
        if is_list:
            self._lengths[path] = self._lengths.get(path, 0) + 1
            path = (*path, self._lengths[path] - 1)
            self._offsets[path] = (start, start)
        while self._token == "]":
            self._next()
        return path

    def _key(self, path: tuple[Key, ...]) -> tuple[Key, ...]:
        while True:
            name = tomllib.loads(f"name = {self._token}")["name"] if self._token[0] in "\"'" else self._token
            path = (*path, name)
            self._offsets.setdefault(path, (self._offset, self._offset))
            self._next()
            if self._token != ".":
                return path
            self._next()
            if path in self._lengths:
                path = (*path, self._lengths[path] - 1)

    def _pair(self, table: tuple[Key, ...]) -> None:
        start = self._offset
        path = self._key(table)
        self._next()
        self._value(path, start)

    def _value(self, path: tuple[Key, ...], key_offset: int) -> None:
        self._offsets[path] = (key_offset, self._offset)
        closing = {"[": "]", "{": "}"}.get(self._token)
        if closing is None:
            while self._token not in ("", "\n", ",", "]", "}"):  # a float or a date is several tokens
                self._next()
            return
        self._next()
        position = 0
        while self._token != closing:
            if self._token in (",", "\n"):
                self._next()
            elif closing == "}":
                self._pair(path)
            else:
                self._value((*path, position), self._offset)
                position += 1
        self._next()
