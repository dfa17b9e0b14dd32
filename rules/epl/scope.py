"""What the names in a rule mean, while it runs on an event of one stream."""

import ast
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from keyrig.rules.catalog import MAX_FIELDS
from keyrig.rules.epl.field_types import a_type
from keyrig.rules.epl.spelling import spell, walk
from keyrig.rules.epl.streams import Streams, position_of, suggest
from keyrig.rules.epl.syntax import Star
from keyrig.rules.epl.windows import Slot, WindowPlan, key_position
from keyrig.rules.errors import InputError, did_you_mean
from keyrig.rules.expressions import (
    SQL,
    Binary,
    Call,
    Compiler,
    Index,
    Literal,
    Member,
    Name,
    Node,
    Typed,
    Unit,
    call,
    dotted,
    item,
    load,
)
from keyrig.rules.expressions.operators import unless_null
from keyrig.rules.plan import Aggregate, Function
from keyrig.rules.pushdown import Column, Level, Reading, conjuncts
from keyrig.rules.types import BOOLEAN, FLOAT, INTEGER, DictionaryType, EventType, Type

if TYPE_CHECKING:
    from keyrig.rules.epl.running import RunningRule

# Compiled code takes the event's fields, and the functions that belong to one run.
PARAMETERS = ("row", "tools")
MakeTool = Callable[["RunningRule"], Callable[..., Any]]

_FUNCTIONS = {each.name: each for each in Function if each is not Function.DISTINCT}
_OTHER_NAMES = {"AVG": "MEAN", "AVERAGE": "MEAN", "TOTAL": "SUM", "MAXIMUM": "MAX", "MINIMUM": "MIN"}


class Read(Struct, frozen=True):
    """One value that an expression looks at."""

    node: Node
    stream: EventType
    typed: Typed
    in_core: Column | Reading | Level | None  # how the core can look at it; a Column is of the event in hand

    @property
    def field(self) -> int | None:
        return self.in_core.position if isinstance(self.in_core, Column) else None


class RuleScope:
    """With no `trigger`, the fields of every stream count as in hand: that finds out what a rule names."""

    def __init__(self, unit: Unit, streams: Streams, windows: WindowPlan, trigger: EventType | None) -> None:
        self.unit, self.streams, self.windows, self.trigger = unit, streams, windows, trigger
        self.compiler = Compiler(unit, self, SQL)
        self.reads: list[Read] = []
        self.tools: list[MakeTool] = []

    def tool(self, make: MakeTool) -> ast.expr:
        """Code for a function that `make` supplies when the rule starts."""
        self.tools.append(make)
        return item(load("tools"), len(self.tools) - 1)

    def resolve(self, node: Node, compiler: Compiler, expected: Type | None) -> Typed:
        match node:
            case Name():
                raise self._bare_name(node)
            case Member() if path := dotted(node):
                stream, words = self.streams.split(path.split("."), _start(node).place)
                if not words:
                    raise self._bare_name(Name(_start(node).place, path))
                if len(words) == 1:
                    return self._field(node, stream)
                return self._inner_field(node)
            case Member(target=Index(index=Binary(op="=" | "and"))):
                raise InputError(
                    "a key in [ ] picks many events, so it needs an aggregate after it",
                    node.place,
                    f"Write {spell(node.target)}.MEAN('{node.name}') or .LAST('{node.name}'), for example.",
                )
            case Member():
                return self._inner_field(node)
            case Index():
                return self._entry(node)
            case Call(callee=Member() as callee):
                return self._aggregate(node, callee)
            case Call(callee=Name(name=name)) if name.upper() == "HELD":
                return self._held(node)
            case Call():
                raise self._no_function(node)
        raise InputError("'*' does not stand for a value here", node.place, "It goes in Player[Team=*].")

    def _read(self, read: Read) -> Typed:
        self.reads.append(read)
        return read.typed

    # Fields

    def _field(self, node: Member, stream: EventType) -> Typed:
        if node.name.upper() in _FUNCTIONS and stream.position(node.name) is None:
            example = "" if node.name.upper() == "COUNT" else f"'{_some_number(stream)}'"
            raise InputError(
                f"{stream.name} has no field called {node.name}",
                node.place,
                f"For the aggregate, add brackets: {stream.name}.{node.name.upper()}({example}).",
            )
        position = position_of(stream, node.name, node.place)
        field = stream.fields[position]
        if self.trigger in (stream, None):
            typed = Typed(item(load("row"), position), field.type, field.nullable)
            return self._read(Read(node, stream, typed, Column(position, field.type)))
        slot = self.windows.latest(stream, position, node.place)
        typed = Typed(self._window(slot), field.type, nullable=True)
        return self._read(Read(node, stream, typed, Reading(*slot, field.type)))

    def _inner_field(self, node: Member) -> Typed:
        """A monitor's event may hold another event."""
        outer = self.compiler.check(node.target)
        if not isinstance(outer.type, EventType):
            is_map = isinstance(outer.type, DictionaryType)
            raise InputError(
                f"{spell(node.target)} is {a_type(outer.type)}, which has no fields",
                node.place,
                f"Write {spell(node.target)}['{node.name}']." if is_map else f"Remove '.{node.name}'.",
            )
        position = position_of(outer.type, node.name, node.place)
        return unless_null(self.unit, outer.type.fields[position].type, lambda x: item(x, position), outer)

    def _entry(self, node: Index) -> Typed:
        if isinstance(node.index, Binary) and node.index.op in ("=", "and"):
            raise InputError(
                "a key in [ ] needs an aggregate after it",
                node.place,
                f"Write {spell(node)}.COUNT(), for example.",
            )
        pairs = self.compiler.check(node.target)
        if not isinstance(pairs.type, DictionaryType):
            raise InputError(
                f"{spell(node.target)} is {a_type(pairs.type)}, and only a map has entries in [ ]",
                node.place,
                "Remove the part in [ ].",
            )
        key = self.compiler.expect(node.index, pairs.type.key, "a key of this map")
        found = unless_null(self.unit, pairs.type.value, partial(call, self.unit.bind(dict.get)), pairs, key)
        return Typed(found.code, found.type, nullable=True)

    def _held(self, node: Call) -> Typed:
        inputs = self.streams.catalog.setup.inputs
        match node.arguments:
            case [Name(name=name) | Literal(value=str(name))] if name in inputs:
                key = self.streams.catalog.named[name]
                level = self.tool(lambda rule: partial(rule.runtime.core.level, key.number))
                return self._read(Read(node, key, Typed(call(level), BOOLEAN, True), Level(key.number)))
        given = spell(node.arguments[0]) if node.arguments else ""
        raise InputError("HELD needs the name of one key", node.place, suggest(given, list(inputs)))

    # Aggregates

    def _aggregate(self, node: Call, callee: Member) -> Typed:
        target = callee.target.target if isinstance(callee.target, Index) else callee.target
        function = self._function(callee, target)
        stream = self.streams.require(dotted(target) or "", _start(target).place)
        field = _aggregated_field(node, stream, function)
        keys = self._keys(callee.target.index, stream) if isinstance(callee.target, Index) else {}
        group = tuple(sorted(keys))
        slot = self.windows.aggregate(stream, group, Aggregate(function, field), node.place)
        code = self._window(slot, *(self._key_value(stream, at, keys[at]) for at in group))
        if function is Function.COUNT:
            typed = Typed(code, INTEGER)
        else:
            result = FLOAT if function in (Function.MEAN, Function.STDDEV) else stream.fields[field].type
            typed = Typed(code, result, nullable=function is not Function.SUM)
        # The core's focus is on the key of the event that the window took last.
        in_focus = all(isinstance(key, Star) and stream is self.trigger for key in keys.values())
        return self._read(Read(node, stream, typed, Reading(*slot, typed.type) if in_focus else None))

    def _function(self, callee: Member, target: Node) -> Function:
        name, path = callee.name.upper(), dotted(target)
        if name == "INSERT":
            raise InputError("INSERT is an action, not a value", callee.place, "It goes after THEN.")
        if name not in _FUNCTIONS:
            hint = did_you_mean(_OTHER_NAMES.get(name, name), _FUNCTIONS)
            raise InputError(f"there is no aggregate called {callee.name}", callee.place, hint)
        if path is None or (isinstance(target, Member) and not self.streams.find(path, target.place)):
            stream, _, field = (path or "Stream.field").rpartition(".")
            raise InputError(
                f"{name} goes straight after the stream's name",
                callee.place,
                f"Write {stream}.{name}('{field}').",
            )
        return _FUNCTIONS[name]

    def _keys(self, node: Node, stream: EventType) -> dict[int, Node]:
        if sum(isinstance(part, Binary) and part.op == "and" for part in walk(node)) >= MAX_FIELDS:
            raise InputError(
                "there are more keys here than a stream has fields", node.place, "Give each once."
            )
        keys: dict[int, Node] = {}
        for part in conjuncts(node):
            if not (isinstance(part, Binary) and part.op == "=" and isinstance(part.left, Name)):
                raise InputError(
                    "[ ] after a stream picks its events by a key",
                    _start(part).place,
                    "Write [Field=*] for the key of the event in hand, or [Field='value'] for one key.",
                )
            position = key_position(stream, part.left.name, part.left.place)
            if keys.setdefault(position, part.right) is not part.right:
                raise InputError(f"{part.left.name} is given twice", part.left.place, "Remove one of them.")
        return keys

    def _key_value(self, stream: EventType, position: int, value: Node) -> ast.expr:
        field = stream.fields[position]
        if isinstance(value, Star):
            in_hand = self.trigger or stream
            if in_hand.position(field.name) is None:
                raise InputError(
                    f"'*' means the {field.name} of the event in hand, and {in_hand.name} has no such field",
                    value.place,
                    f"Say which key you mean, as in [{field.name}='value'].",
                )
            value = Member(value.place, Name(value.place, in_hand.name), field.name)
        return self.compiler.expect(value, field.type, f"the key {field.name}").code

    def _window(self, slot: Slot, *key: ast.expr) -> ast.expr:
        window, position = slot
        read = self.tool(lambda rule: rule.window(window).read)
        return item(call(read, ast.Tuple(list(key), ast.Load())) if key else call(read), position)

    # Mistakes

    def _bare_name(self, node: Name) -> InputError:
        name = node.name
        if stream := self.streams.find(name, node.place):
            if stream.is_input:
                hint = f"Write ON {name} to act on a press, or HELD({name}) to ask whether it is down."
            else:
                example = f"{name}.{stream.fields[0].name}" if stream.fields else f"{name}.COUNT()"
                hint = f"Name one of its fields, as in {example}, or write ON {name}."
            return InputError(
                f"{name} is a {'key' if stream.is_input else 'stream'}, not a value", node.place, hint
            )
        candidates = [self.trigger] if self.trigger else []
        for owner in (*candidates, *reversed(self.streams.catalog.named.values())):
            for field in owner.fields:
                if field.name.casefold() == name.casefold():
                    hint = f"Write {owner.name}.{field.name}, or '{name}' in quotes if it is text."
                    return InputError("a field needs its stream's name before it", node.place, hint)
        if name.upper() in ("NONE", "NIL"):
            return InputError(f"{name} has no meaning here", node.place, "Write NULL, or IS NULL to test.")
        hint = f"Put text in single quotes: '{name}'. A field is written Stream.field."
        return InputError(f"{name} has no meaning here", node.place, hint)

    def _no_function(self, node: Call) -> InputError:
        name = spell(node.callee)
        if (function := _OTHER_NAMES.get(name.upper(), name.upper())) in _FUNCTIONS:
            stream, _, field = ((node.arguments and dotted(node.arguments[0])) or "field").rpartition(".")
            example = "" if function == "COUNT" else f"'{field}'"
            stream = stream or (self.trigger.name if self.trigger else "Stream")
            hint = f"Write {stream}.{function}({example})."
            return InputError("an aggregate goes after its stream's name", node.place, hint)
        if name.upper() in ("PRINT", "ORDER", "LED") or name in self.streams.catalog.actions:
            return InputError(f"{name} is an action, not a value", node.place, "It goes after THEN.")
        hint = "There are the aggregates, such as Player.MEAN('Hits'), and HELD(key)."
        return InputError(f"there is no function called {name}", node.place, hint)


def _start(node: Node) -> Node:
    while isinstance(node, Member):
        node = node.target
    return node


def _some_number(stream: EventType) -> str:
    return next((field.name for field in stream.fields if field.type in (INTEGER, FLOAT)), "field")


def _aggregated_field(node: Call, stream: EventType, function: Function) -> int:
    match node.arguments:
        case [] | [Star()] if function is Function.COUNT:
            return -1
        case [Literal(value=str(name)) as argument]:
            position = position_of(stream, name, argument.place)
        case arguments:
            given = dotted(arguments[0]) if arguments else None
            raise InputError(
                f"{function.name} needs the name of one field, in single quotes",
                _start(arguments[0]).place if arguments else node.place,
                f"Write {function.name}('{given.rpartition('.')[2] if given else _some_number(stream)}').",
            )
    kind = stream.fields[position].type
    if function not in (Function.COUNT, Function.FIRST, Function.LAST) and kind not in (INTEGER, FLOAT):
        raise InputError(
            f"{function.name} works on numbers, and {stream.name}.{name} is {a_type(kind)}",
            argument.place,
            "Use an integer or double field. COUNT, FIRST and LAST work on any field.",
        )
    return position
