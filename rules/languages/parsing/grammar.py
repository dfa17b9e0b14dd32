"""The parser set-up that monitors and ON/WHEN/THEN rules share."""

import gc
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from keyrig.rules.errors import InputError, Place, Source, did_you_mean, printable

_MOST_CHOICES = 6
_CLOSERS = (";", ")", "]", "}")
_CURLY_QUOTES = "\u2018\u2019\u201c\u201d"

Advise = Callable[[str, set[str], Place], InputError | None]


class Builder:
    """Makes a syntax tree. The method named as a grammar rule gets that rule's place, then its children."""

    def __init__(self, source: Source) -> None:
        self.source = source

    def at(self, token: Token) -> Place:
        return Place(self.source, token.line or 1, token.column or 1)

    def build(self, root: Tree[Token]) -> Any:
        """Children first, and without recursion, so that the checker can refuse deep nesting in words."""
        built: dict[int, Any] = {}
        for tree in root.iter_subtrees():
            children = [built[id(child)] if isinstance(child, Tree) else child for child in tree.children]
            place = Place(self.source, getattr(tree.meta, "line", 1), getattr(tree.meta, "column", 1))
            method = getattr(self, tree.data, None)
            built[id(tree)] = method(place, *children) if method else Tree(tree.data, children, tree.meta)
        return built[id(root)]


class Grammar:
    """`terms` gives plain words for terminals. `advise` may explain a syntax error better than we can."""

    def __init__(self, path: Path, terms: Mapping[str, str], advise: Advise | None = None) -> None:
        self._path, self._terms, self._advise = path, terms, advise

    def parse(self, source: Source, builder: Builder) -> Any:
        try:
            with _no_collection():
                tree = self._parser.parse(source.text)
        except UnexpectedToken as error:
            raise self._unexpected(source, error) from None
        except UnexpectedCharacters as error:
            place = Place(source, error.line, error.column)
            advice = self._advise and self._advise(error.char, set(error.allowed or ()), place)
            raise advice or _stray(error.char, place) from None
        return builder.build(tree)

    @cached_property
    def _parser(self) -> Lark:
        return Lark(
            self._path.read_text(encoding="utf-8"),
            parser="lalr",
            propagate_positions=True,
            maybe_placeholders=True,
            cache=_cache_file(self._path.stem),
        )

    def _unexpected(self, source: Source, error: UnexpectedToken) -> InputError:
        token, expected = error.token, set(error.accepts or error.expected)
        ended = token.type == "$END"
        before = source.text[: None if ended else token.start_pos].rstrip()
        after_previous = Place(source, before.count("\n") + 1, len(before) - before.rfind("\n"))
        place = after_previous if ended else Place(source, token.line, token.column)
        if advice := self._advise and self._advise(str(token), expected, place):
            return advice
        choices = sorted({self._describe(name) for name in expected})
        found = "the end of the file" if ended else f"'{printable(token[:40])}'"
        keywords = [choice[1:-1] for choice in choices if choice[0] == "'" and choice[1:-1].isalpha()]
        hint = did_you_mean(token, keywords) if token.isalpha() else ""
        if not hint.startswith("Did"):
            closer = next((closer for closer in _CLOSERS if f"'{closer}'" in choices), None)
            if closer and (ended or len(choices) > _MOST_CHOICES or place.line > after_previous.line):
                return InputError(
                    f"did not expect {found} here", place, f"Is a '{closer}' missing before it?"
                )
            hint = f"Expected {_one_of(choices)}."
        return InputError(f"did not expect {found} here", place, hint)

    def _describe(self, terminal: str) -> str:
        if terminal == "$END":
            return "the end of the file"
        if terminal in self._terms:
            return self._terms[terminal]
        pattern = self._parser.get_terminal(terminal).pattern
        return f"'{pattern.value}'" if pattern.type == "str" else terminal.strip("_").lower()


@contextmanager
def _no_collection() -> Iterator[None]:
    """Tables and trees are many objects and no garbage, and searching them for some slows the start."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _one_of(choices: list[str]) -> str:
    if len(choices) > _MOST_CHOICES:
        # Descriptions such as "a name" say more than single signs do.
        choices = [*sorted(choices, key=lambda choice: choice[0] == "'")[:_MOST_CHOICES], "the like"]
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))


def _stray(character: str, place: Place) -> InputError:
    if character in _CURLY_QUOTES:
        return InputError("this is a curly quote", place, "Type a straight one: word processors curl them.")
    if character in "\"'":
        return InputError("this string is never closed", place, f"End it with {character} on the same line.")
    return InputError(f"did not expect {character!r} here", place, "Remove it, or put it in a string.")


def _cache_file(name: str) -> str | bool:
    """Where to keep the parser's tables, or False. They are pickled, so only the user may write there."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "keyrig")
    if not folder.is_absolute() or not str(folder).isprintable():  # Lark needs the name to be UTF-8
        return False
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except OSError:
        return False
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        return False
    return str(folder / f"{name}.{sys.implementation.cache_tag}.tables")
