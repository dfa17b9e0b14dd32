"""Compiles the lines of `then` and `ended` into one function."""

import ast
import re
from collections.abc import Callable
from typing import Any

from keyrig.rules.errors import InputError, Place, did_you_mean, printable
from keyrig.rules.expressions import Binary, Call, Node, RuleError, call, constant, formatter, item, load
from keyrig.rules.expressions.unit import define, located
from keyrig.rules.flows.scope import FlowScope, attribute
from keyrig.rules.flows.steps import Outputs, Store
from keyrig.rules.flows.syntax import leaves, moved, parse, show
from keyrig.rules.flows.tables import as_list
from keyrig.rules.records import LED_STATES, Led, Log, Order, Print, Record
from keyrig.rules.runtime import Runtime
from keyrig.rules.types import EventType

MAX_OUTPUT = 2000  # characters in one line of `then`

_LEVELS = {"log": "INFO", "warn": "WARN"}
_VERBS = ("order", "led", "print", *_LEVELS, "emit", "send")


def split_verb(line: str) -> tuple[str, str]:
    verb, rest = [*line.split(None, 1), "", ""][:2]
    return verb.lower(), rest


class OutputWriter:
    """`expand` fills in named values. `focused` are the windows whose key is known here."""

    def __init__(
        self, scope: FlowScope, expand: Callable[[Node], Node], focused: list[Store], default_text: str
    ) -> None:
        self._scope, self._expand, self._focused, self._default_text = scope, expand, focused, default_text
        self._bind = scope.unit.bind
        self._statements: list[ast.stmt] = []
        self._records: list[type[Record]] = []
        self._only_records = True

    def add(self, line: str, place: Place) -> None:
        if len(line) > MAX_OUTPUT:
            raise InputError(f"an output may have at most {MAX_OUTPUT} characters", place, "Make two of it.")
        verb, rest = split_verb(line)
        rest_place = moved(place, line[: len(line) - len(rest)])
        if verb == "order" and not rest:
            event = self._scope.event
            named = [item(load("row"), 0)] if event and event.name == "keyrig.Press" else []
            code = self._record(Order, load("rule"), call(load("presses"), *named))
        elif verb == "order":
            raise InputError("'order' takes nothing after it", rest_place, 'Write ["order", "led"] for two.')
        elif verb == "led":
            code = self._record(Led, *map(constant, self._led(rest.split(), rest_place)))
        elif verb == "print":
            code = self._record(Print, self._text(rest, rest_place))
        elif verb in _LEVELS:
            code = self._record(Log, self._text(rest, rest_place), constant(_LEVELS[verb]))
        elif verb == "emit":
            code = self._route(*self._event(rest, rest_place))
        elif verb == "send":
            code = self._send(rest, rest_place)
        elif verb.partition(",")[0] in _VERBS:
            raise InputError("this is more than one output", place, as_list(line))
        else:
            raise InputError(f"unknown output '{printable(verb)}'", place, did_you_mean(verb, _VERBS))
        self._statements.append(located(ast.Expr(code), place))

    def announce(self, event: EventType, values: list[Node], place: Place) -> None:
        """Tell the steps that have this one in their `from`."""
        codes = [self._scope.compiler.check(value).code for value in values]
        self._statements.append(located(ast.Expr(self._route(event, ast.List(codes, ast.Load()))), place))

    def finish(self, place: Place) -> Outputs | None:
        if not self._statements:
            return None
        body = [
            define("act", ["row"] if self._scope.event else [], self._statements),
            ast.Return(load("act")),
        ]
        make = self._scope.unit.function(
            ["windows", "runtime", "emit", "core", "rule", "presses"], body, place
        )
        return Outputs(make, tuple(self._records) if self._only_records else None)

    def _record(self, kind: type[Record], *values: ast.expr) -> ast.expr:
        self._records.append(kind)
        return call(load("emit"), call(self._bind(kind), attribute(load("core"), "now_ns"), *values))

    def _led(self, words: list[str], place: Place) -> tuple[str, str]:
        leds = self._scope.catalog.setup.leds
        if not leds:
            raise InputError("this rig has no LED", place, "Add one to the config.")
        state = words.pop().lower() if words and words[-1].lower() in LED_STATES else "pulse"
        name = " ".join(words) or leds[0]
        if name not in leds:
            hint = did_you_mean(name, [*leds, *LED_STATES])
            raise InputError(f"there is no LED named '{printable(name)}'", place, hint)
        return name, state

    def _text(self, template: str, place: Place) -> ast.expr:
        """Text in which each {expression} is filled in. {{ and }} are plain braces."""
        event = self._scope.event
        if not template and event and event.fields:
            return call(self._bind(formatter(event)), load("row"))
        pieces: list[ast.expr] = []
        template = template or (event.name if event else self._default_text)
        for piece in re.finditer(r"\{\{|\}\}|\{([^{}]*)\}|[^{}]+|.", template):
            here = moved(place, template[: piece.start()])
            if piece[1] is not None:
                node = self._expression(parse(piece[1], moved(here, "{")))
                code = self._scope.compiler.text(self._scope.compiler.check(node))
                self._only_records &= next(leaves(node)) is node  # only an operator can fail
                pieces.append(ast.FormattedValue(code, -1, None))
            elif piece[0] in ("{", "}"):
                raise InputError("this brace has no partner", here, "For a plain brace, write it twice.")
            else:
                pieces.append(constant(piece[0][0] if piece[0] in ("{{", "}}") else piece[0]))
        return ast.JoinedStr(pieces)

    def _expression(self, node: Node) -> Node:
        node = self._expand(node)
        self._scope.refuse_keyed(node, self._focused)
        return node

    def _event(self, text: str, place: Place) -> tuple[EventType, ast.expr]:
        node, catalog = parse(text, place), self._scope.catalog
        name, arguments = (show(node.callee), node.arguments) if isinstance(node, Call) else (show(node), ())
        event = None if isinstance(node, Binary) else catalog.find(name)
        if event is None:
            raise InputError(
                f"unknown event '{name}'", place, f'Declare it: [{name}] with `fields = {{ x = "float" }}`.'
            )
        if event.is_input or event.name.startswith("keyrig."):
            raise InputError(f"only the rig makes {event.name}", place, "Put out an event of your own.")
        if len(arguments) != len(event.fields):
            raise InputError(
                f"{name} needs {len(event.fields)} values, but has {len(arguments)} here",
                place,
                f"Write {name}({', '.join(field.name for field in event.fields)}).",
            )
        codes = []
        for field, argument in zip(event.fields, arguments, strict=True):
            what = f"field {field.name} of {name}"
            typed = self._scope.compiler.expect(self._expression(argument), field.type, what)
            risky = typed.nullable and not field.nullable
            codes.append(call(self._bind(_required), typed.code, constant(what)) if risky else typed.code)
        return event, ast.List(codes, ast.Load())

    def _route(self, event: EventType, fields: ast.expr) -> ast.expr:
        self._only_records = False
        self._scope.catalog.routed.add(event.number)
        return call(attribute(load("core"), "route"), constant(event.number), fields)

    def _send(self, text: str, place: Place) -> ast.expr:
        match = re.fullmatch(r"""(.*\S)\s+to\s+(['"]?)([^'"()]*[^'"()\s])\2\s*""", text, re.I | re.S)
        if not match:
            raise InputError("'send' needs an event and a channel", place, "Write: send Alert(1) to alerts")
        event, fields = self._event(match[1], place)
        self._scope.catalog.sent.add(event.number)
        channel, describe = match[3], formatter(event)

        def send(runtime: Runtime, fields: list[Any]) -> None:
            runtime.send(event, fields, channel, describe(fields))

        self._only_records = False
        return call(self._bind(send), load("runtime"), fields)


def _required(value: object, what: str) -> object:
    if value is None:
        raise RuleError(f"{what} cannot be null")
    return value
