"""What the names in a rule mean, while it runs on an event of one stream."""

from keyrig.rules.errors import InputError, did_you_mean
from keyrig.rules.languages.expressions.checker import Checker, aggregate, apply
from keyrig.rules.languages.expressions.tree import (
    Binary,
    Call,
    Index,
    Literal,
    Member,
    Name,
    Node,
    conjuncts,
    dotted,
)
from keyrig.rules.languages.on_when_then.field_types import a_type
from keyrig.rules.languages.on_when_then.spelling import spell, walk
from keyrig.rules.languages.on_when_then.streams import Streams, position_of, suggest
from keyrig.rules.languages.on_when_then.syntax import Star
from keyrig.rules.languages.on_when_then.windows import WindowList, key_position
from keyrig.rules.plan.aggregates import AGGREGATES
from keyrig.rules.plan.catalog import MAX_FIELDS
from keyrig.rules.plan.expressions import Apply, Constant, Expression, Level, field_of
from keyrig.rules.plan.functions import CALLABLE
from keyrig.rules.plan.types import BOOLEAN, FLOAT, INTEGER, DictionaryType, EventType

_OTHER_NAMES = {"AVERAGE": "MEAN", "TOTAL": "SUM", "MAXIMUM": "MAX", "MINIMUM": "MIN"}


class RuleScope:
    """With no `trigger`, the fields of every stream count as in hand: that finds out what a rule names."""

    def __init__(
        self, streams: Streams, windows: WindowList, trigger: EventType | None, is_timer: bool
    ) -> None:
        self.streams, self.windows, self.trigger, self.is_timer = streams, windows, trigger, is_timer
        self.checker = Checker(self, streams.catalog, spell)
        self.named: list[EventType] = []  # the streams that have been read in any way
        self.in_hand: list[EventType] = []  # and those whose event in hand has been

    def resolve(self, node: Node) -> Expression:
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

    # Fields

    def _field(self, node: Member, stream: EventType) -> Expression:
        if node.name.lower() in AGGREGATES and stream.position(node.name) is None:
            example = "" if node.name.upper() == "COUNT" else f"'{_some_number(stream)}'"
            raise InputError(
                f"{stream.name} has no field called {node.name}",
                node.place,
                f"For the aggregate, add brackets: {stream.name}.{node.name.upper()}({example}).",
            )
        position = position_of(stream, node.name, node.place)
        self.named.append(stream)
        if self.trigger in (stream, None):
            self.in_hand.append(stream)
            return field_of(stream, position)
        window = self.windows.latest(stream, node.place)
        return aggregate("last", window, position, stream.fields[position], node.place)

    def _inner_field(self, node: Member) -> Expression:
        """A monitor's event may hold another event."""
        outer = self.checker.check(node.target)
        if not isinstance(outer.type, EventType):
            is_map = isinstance(outer.type, DictionaryType)
            raise InputError(
                f"{spell(node.target)} is {a_type(outer.type)}, which has no fields",
                node.place,
                f"Write {spell(node.target)}['{node.name}']." if is_map else f"Remove '.{node.name}'.",
            )
        position = position_of(outer.type, node.name, node.place)
        return apply(
            "item", outer.type.fields[position].type, node.place, outer, Constant(position, type=INTEGER)
        )

    def _entry(self, node: Index) -> Expression:
        if isinstance(node.index, Binary) and node.index.op in ("=", "and"):
            raise InputError(
                "a key in [ ] needs an aggregate after it",
                node.place,
                f"Write {spell(node)}.COUNT(), for example.",
            )
        pairs = self.checker.check(node.target)
        if not isinstance(pairs.type, DictionaryType):
            raise InputError(
                f"{spell(node.target)} is {a_type(pairs.type)}, and only a map has entries in [ ]",
                node.place,
                "Remove the part in [ ].",
            )
        key = self.checker.expect(node.index, pairs.type.key, "a key of this map")
        return Apply("entry", (pairs, key), type=pairs.type.value, nullable=True)

    def _held(self, node: Call) -> Expression:
        inputs = self.streams.catalog.setup.inputs
        match node.arguments:
            case [Name(name=name) | Literal(value=str(name))] if name in inputs:
                return Level(self.streams.catalog.named[name].number, type=BOOLEAN, nullable=True)
        given = spell(node.arguments[0]) if node.arguments else ""
        raise InputError("HELD needs the name of one key", node.place, suggest(given, list(inputs)))

    # Aggregates

    def _aggregate(self, node: Call, callee: Member) -> Expression:
        target = callee.target.target if isinstance(callee.target, Index) else callee.target
        function = self._function(callee, target)
        stream = self.streams.require(dotted(target) or "", _start(target).place)
        field = _aggregated_field(node, stream, function)
        keys = self._keys(callee.target.index, stream) if isinstance(callee.target, Index) else {}
        group = tuple(sorted(keys))
        window = self.windows.by_key(stream, group, node.place)
        key = tuple(self._key_value(stream, at, keys[at]) for at in group)
        # The core's focus is on the key of the event that the window took last.
        is_own_key = stream is self.trigger and all(isinstance(each, Star) for each in keys.values())
        key = () if is_own_key and not self.is_timer else key
        self.named.append(stream)
        place = node.arguments[0].place if node.arguments else node.place
        return aggregate(
            function.lower(), window, field, stream.fields[field] if field >= 0 else None, place, key
        )

    def _function(self, callee: Member, target: Node) -> str:
        name, path = callee.name.upper(), dotted(target)
        if name == "INSERT":
            raise InputError("INSERT is an action, not a value", callee.place, "It goes after THEN.")
        if name.lower() not in AGGREGATES:
            hint = did_you_mean(_OTHER_NAMES.get(name, name), map(str.upper, AGGREGATES))
            raise InputError(f"there is no aggregate called {callee.name}", callee.place, hint)
        if path is None or (isinstance(target, Member) and not self.streams.find(path, target.place)):
            stream, _, field = (path or "Stream.field").rpartition(".")
            raise InputError(
                f"{name} goes straight after the stream's name",
                callee.place,
                f"Write {stream}.{name}('{field}').",
            )
        return name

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

    def _key_value(self, stream: EventType, position: int, value: Node) -> Expression:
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
        key = self.checker.expect(value, field.type, f"the key {field.name}")
        if field.names_input and isinstance(key, Constant):
            self.streams.catalog.check_input_name(key.value, value.place)
        return key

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
        if (function := _OTHER_NAMES.get(name.upper(), name.upper())).lower() in AGGREGATES:
            stream, _, field = ((node.arguments and dotted(node.arguments[0])) or "field").rpartition(".")
            example = "" if function == "COUNT" else f"'{field}'"
            stream = stream or (self.trigger.name if self.trigger else "Stream")
            hint = f"Write {stream}.{function}({example})."
            return InputError("an aggregate goes after its stream's name", node.place, hint)
        if name.upper() in ("PRINT", "ORDER", "LED") or name in self.streams.catalog.actions:
            return InputError(f"{name} is an action, not a value", node.place, "It goes after THEN.")
        functions = ", ".join(CALLABLE).upper()
        hint = f"There are the aggregates, such as Player.MEAN('Hits'), HELD(key), and {functions}."
        return InputError(f"there is no function called {name}", node.place, hint)


def _start(node: Node) -> Node:
    while isinstance(node, Member):
        node = node.target
    return node


def _some_number(stream: EventType) -> str:
    return next((field.name for field in stream.fields if field.type in (INTEGER, FLOAT)), "field")


def _aggregated_field(node: Call, stream: EventType, function: str) -> int:
    match node.arguments:
        case [] | [Star()] if AGGREGATES[function.lower()].of_rows:
            return -1
        case [Literal(value=str(name)) as argument]:
            return position_of(stream, name, argument.place)
        case arguments:
            given = dotted(arguments[0]) if arguments else None
            raise InputError(
                f"{function} needs the name of one field, in single quotes",
                _start(arguments[0]).place if arguments else node.place,
                f"Write {function}('{given.rpartition('.')[2] if given else _some_number(stream)}').",
            )
