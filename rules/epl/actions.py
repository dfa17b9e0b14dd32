"""Checks and compiles what follows THEN."""

import ast
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from keyrig.rules.catalog import BUILT_IN
from keyrig.rules.epl.field_types import signature
from keyrig.rules.epl.scope import RuleScope
from keyrig.rules.epl.spelling import spell
from keyrig.rules.epl.streams import suggest
from keyrig.rules.epl.syntax import Action
from keyrig.rules.errors import InputError, did_you_mean
from keyrig.rules.expressions import (
    NULL,
    Binary,
    Literal,
    Name,
    Node,
    RuleError,
    Typed,
    call,
    constant,
    item,
    load,
)
from keyrig.rules.expressions.operators import is_
from keyrig.rules.expressions.unit import located
from keyrig.rules.records import LED_STATES, Led, Order, Print, Record
from keyrig.rules.types import DictionaryType, EventType, Field

if TYPE_CHECKING:
    from keyrig.rules.epl.running import RunningRule


class Step(Struct, frozen=True):
    statement: ast.stmt
    record: type[Record] | None  # if putting out one such record is all that it does


def compile_action(action: Action, scope: RuleScope) -> Step:
    word = action.path[-1].upper()
    if len(action.path) > 1:
        code, record = _insert(action, scope), None
    elif word in _BUILT_IN:
        build, record = _BUILT_IN[word]
        code = build(action, scope)
    else:
        code, record = _host_action(action, scope), None
    return Step(located(ast.Expr(code), action.place), record)


def _print(action: Action, scope: RuleScope) -> ast.expr:
    if not action.arguments:
        raise InputError("PRINT needs something to print", action.place, "Write PRINT('text').")
    texts = [scope.compiler.text(scope.compiler.check(each)) for each in action.arguments]
    text = texts[0] if len(texts) == 1 else call(scope.unit.bind(" ".join), ast.Tuple(texts, ast.Load()))
    return call(scope.tool(_printer), text)


def _printer(rule: "RunningRule") -> Callable[[str], object]:
    emit, core = rule.runtime.emit, rule.runtime.core
    return lambda text: emit(Print(core.now_ns, text))


def _order(action: Action, scope: RuleScope) -> ast.expr:
    if action.arguments:
        raise InputError(
            "ORDER takes no values",
            action.arguments[0].place,
            "Write ORDER alone. The order file carries the name that RULE gives.",
        )
    trigger, pressed = scope.trigger, []
    if trigger and trigger.is_input:
        pressed = [constant(trigger.name)]
    elif trigger and trigger.name == "keyrig.Press":
        pressed = [item(load("row"), 0)]
    return call(scope.tool(lambda rule: partial(_write_order, rule)), *pressed)


def _write_order(rule: "RunningRule", *pressed: str) -> None:
    now_ns = rule.runtime.core.now_ns
    presses = {} if rule.compiled.period_ns else dict.fromkeys(pressed, now_ns)
    rule.runtime.emit(Order(now_ns, rule.compiled.name, presses))


def _led(action: Action, scope: RuleScope) -> ast.expr:
    leds = scope.streams.catalog.setup.leds
    if not leds:
        raise InputError("this rig has no LED", action.place, "Add one to the config, as [leds.led].")
    arguments = list(action.arguments or ())
    name, state = leds[0], "pulse"
    if len(arguments) > 1 or (arguments and _word(arguments[0]).lower() not in LED_STATES):
        first = arguments.pop(0)
        if (name := _word(first)) not in leds:
            hint = f"{suggest(name, leds)} Or give a state: LED(ON), LED(OFF)."
            raise InputError(f"there is no LED called {name}", first.place, hint)
    if arguments and ((state := _word(arguments[0]).lower()) not in LED_STATES or len(arguments) > 1):
        raise InputError(
            "an LED's state is ON, OFF or PULSE",
            arguments[-1].place,
            f"Write LED('{name}', ON), for example.",
        )
    return call(
        scope.tool(lambda rule: lambda: rule.runtime.emit(Led(rule.runtime.core.now_ns, name, state)))
    )


def _word(node: Node) -> str:
    match node:
        case Name(name=word) | Literal(value=str(word)):
            return word
    return spell(node)


def _insert(action: Action, scope: RuleScope) -> ast.expr:
    name, verb = ".".join(action.path[:-1]), action.path[-1]
    if name.upper() == "LED" and verb.upper() != "INSERT":
        raise InputError("LED takes its state in brackets", action.place, "Write LED(ON) or LED(OFF).")
    stream = scope.streams.require(name, action.place)
    if verb.upper() != "INSERT":
        raise InputError(
            f"{verb} is not something that a stream can do", action.place, f"Write {name}.INSERT(values)."
        )
    if stream.is_input or stream.name in BUILT_IN:
        raise InputError(
            f"only the rig can make a {stream.name} event", action.place, "INSERT into a stream of your own."
        )
    arguments = action.arguments or ()
    if len(arguments) != len(stream.fields):
        raise _wrong_count(action, stream)
    values = [_value(*pair, stream, scope) for pair in zip(arguments, stream.fields, strict=True)]
    scope.streams.catalog.routed.add(stream.number)
    route = scope.tool(lambda rule: rule.runtime.core.route)
    return call(route, constant(stream.number), ast.List(values, ast.Load()))


def _wrong_count(action: Action, stream: EventType) -> InputError:
    arguments, fields = action.arguments or (), stream.fields
    message = (
        f"{stream.name} has {len(fields)} field{'s' * (len(fields) != 1)}, but INSERT gives {len(arguments)}"
    )
    hint = f"Give one value for each field, in order: {signature(stream)}."
    if len(arguments) > len(fields):
        return InputError(message, arguments[len(fields)].place, hint)
    missing = fields[len(arguments)]
    hint += " Write NULL to leave one empty." * missing.nullable
    return InputError(f"{message}: {missing.name} is missing", action.place, hint)


def _value(node: Node, field: Field, stream: EventType, scope: RuleScope) -> ast.expr:
    what = f"the field {field.name} of {stream.name}"
    in_order = f"The values go in the order of the fields: {signature(stream)}."
    if isinstance(node, Binary) and node.op == "=" and isinstance(node.left, Name):
        raise InputError("INSERT takes values without their fields' names", node.left.place, in_order)
    given = scope.compiler.check(node, field.type)
    if given.type == NULL and not field.nullable:
        raise InputError(
            f"{what} cannot be null",
            node.place,
            "Give it a value, or let it be empty by writing NULL after its type in STREAM.",
        )
    try:
        code = _own_copy(scope.compiler.convert(given, field.type, node.place, what), scope)
    except InputError as error:
        raise InputError(error.message, error.place, f"{error.hint} {in_order}") from None
    if field.nullable or not given.nullable:
        return code
    first, again = scope.unit.keep(code)
    message = f"{what} cannot be null, but {spell(node)} is. Test it with IS NOT NULL in WHEN."
    refusal = located(call(scope.unit.bind(_refuse), constant(message)), node.place)
    return ast.IfExp(is_(first, None), refusal, again)


def _refuse(message: str) -> None:
    raise RuleError(message)


def _own_copy(typed: Typed, scope: RuleScope) -> ast.expr:
    """Whoever receives a map may change it, and other rules must not see that."""
    return (
        call(scope.unit.bind(_copied), typed.code) if isinstance(typed.type, DictionaryType) else typed.code
    )


def _copied(pairs: dict[Any, Any] | None) -> dict[Any, Any] | None:
    return None if pairs is None else dict(pairs)


def _host_action(action: Action, scope: RuleScope) -> ast.expr:
    [name], registered = action.path, scope.streams.catalog.actions
    if name not in registered:
        hint = did_you_mean(name, [*_BUILT_IN, *registered])
        if name.upper() == "INSERT":
            hint = "Put the stream's name first: Stream.INSERT(values)."
        elif scope.streams.find(name, action.place):
            hint = f"To make an event, write {name}.INSERT(values)."
        elif not hint.startswith("Did"):
            hint += " Or Stream.INSERT(values). Others are registered by a Python program."
        raise InputError(f"there is no action called {name}", action.place, hint)
    values = [_own_copy(scope.compiler.check(each), scope) for each in action.arguments or ()]
    _check_count(action, registered[name], len(values))
    return call(scope.unit.bind(partial(_call_host, name, registered[name])), *values)


def _check_count(action: Action, function: Callable[..., object], count: int) -> None:
    import inspect

    try:
        takes = inspect.signature(function)
    except ValueError:  # some built-in functions do not say
        return
    try:
        takes.bind(*range(count))
    except TypeError as error:
        raise InputError(
            f"{action.path[0]} cannot take {count} value{'s' * (count != 1)}: {error}",
            action.place,
            f"It is {action.path[0]}({', '.join(takes.parameters)}).",
        ) from None


def _call_host(name: str, function: Callable[..., object], *values: Any) -> None:
    try:
        function(*values)
    except Exception as error:
        raise RuleError(f"the action {name} failed with {type(error).__name__}: {error}") from error


_BUILT_IN: dict[str, tuple[Callable[[Action, RuleScope], ast.expr], type[Record] | None]] = {
    "PRINT": (_print, Print),
    "ORDER": (_order, Order),
    "LED": (_led, Led),
}
