"""Calls: of actions, of methods, of a type's name, and of `monitor.` and `keyrig.` functions."""

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from keyrig.rules.errors import InputError, did_you_mean
from keyrig.rules.expressions import Call, Literal, Member, Name, Node, Typed, call, constant, dotted, load
from keyrig.rules.monitors.compiled import DEPTH, INSTANCE
from keyrig.rules.monitors.definitions import Signature
from keyrig.rules.monitors.generated import list_of, on_instance, on_run
from keyrig.rules.monitors.library.lookup import methods_of, static_methods_of
from keyrig.rules.monitors.library.method import Method
from keyrig.rules.monitors.limits import ORDER_STEPS, OUTPUT_STEPS, Thrown
from keyrig.rules.monitors.queries import aggregates
from keyrig.rules.monitors.unsupported import UNSUPPORTED, refuse
from keyrig.rules.monitors.values import EXCEPTION, NOTHING, Handle
from keyrig.rules.types import (
    BOOLEAN,
    CONTEXT,
    LISTENER,
    STRING,
    EventType,
    Field,
    SequenceType,
    StreamType,
    Type,
)

if TYPE_CHECKING:
    from keyrig.rules.monitors.scope import ActionScope

THIS_LISTENER = ".listener"  # the local that a bare `quit()` uses

_LEFT_OUT = {
    "getTime": "Read currentTime in the listener.",
    "isExternal": "Give the event a field that says where it came from.",
    "isEmpty": "Compare size() with 0.",
    "hash": "Use the value itself as the key.",
    "toDecimal": "Use float.",
    **dict.fromkeys(("matches", "search", "groupSearch", "replace"), "Use find() or replaceAll()."),
}


class ActionCall(Struct, frozen=True):
    signature: Signature
    arguments: list[ast.expr]  # after the event, if it is called on one


def check(scope: "ActionScope", node: Call) -> Typed:
    found = resolve(scope, node)
    if isinstance(found, Typed):
        return found
    depth = constant(1) if scope.frame.parent else load(DEPTH)
    code = call(load(found.signature.function), load(INSTANCE), depth, *found.arguments)
    return Typed(code, found.signature.result)


def resolve(scope: "ActionScope", node: Call) -> Typed | ActionCall:
    callee = node.callee
    if isinstance(callee, Name):
        return _plain(scope, node, callee.name)
    if not isinstance(callee, Member):
        raise InputError("this cannot be called", node.place, "Is a ';' or an operator missing?")
    if type := scope.type_named(callee):
        return _construct(scope, node, type)
    if type := scope.type_named(callee.target):
        return _static(scope, node, type, callee.name)
    if scope.is_free(callee):
        if dotted(callee.target) == "monitor":
            return _subscription(scope, node, callee.name)
        if dotted(callee.target) == "keyrig":
            return _rig(scope, node, callee.name)
    return _method(scope, node, scope.value(callee.target), callee.name)


def _arguments(
    scope: "ActionScope", node: Call, parameters: Sequence[Field], optional: int = 0
) -> list[ast.expr]:
    name = node.callee.name if isinstance(node.callee, Name | Member) else ""
    if not len(parameters) - optional <= len(node.arguments) <= len(parameters):
        count = f"{len(parameters)} value{'s' * (len(parameters) != 1)}"
        listed = ", ".join(f"{each.type} {each.name}".strip() for each in parameters)
        raise InputError(
            f"{name} takes {count}, not {len(node.arguments)}", node.place, f"Write {name}({listed})."
        )
    return [
        scope.expect(argument, parameter.type, f"'{parameter.name}' of {name}" if parameter.name else name)
        for argument, parameter in zip(node.arguments, parameters, strict=False)
    ]


def _action(scope: "ActionScope", node: Call, signature: Signature, event: Typed | None) -> ActionCall:
    if signature.needs_event and not event:
        raise InputError("this action needs an event", node.place, "Call it on one, or make it static.")
    first = [event.code] if signature.needs_event and event else []
    return ActionCall(signature, first + _arguments(scope, node, signature.parameters))


def _plain(scope: "ActionScope", node: Call, name: str) -> Typed | ActionCall:
    home = scope.home
    if name in home.actions:
        return _action(scope, node, home.signature(name), scope.variable("self"))
    if type := home.find_type(name):
        return _construct(scope, node, type)
    if name == "quit" and (listener := scope.variable(THIS_LISTENER)):
        _arguments(scope, node, ())
        return Typed(call(scope.unit.bind(Handle.quit), listener.code), NOTHING)
    if home.event and name in [*methods_of(home.event), "toString"] and (event := scope.variable("self")):
        return _method(scope, node, event, name)
    if name in UNSUPPORTED:
        raise refuse(name, node.place)
    if name in aggregates.NAMES:
        raise aggregates.misplaced(name, node.place)
    hint = did_you_mean(name, [*home.actions, *scope.shared.catalog.named])
    if not hint.startswith("Did"):
        hint = "Define it, or load the file that does."
    raise InputError(f"there is no action or event named '{name}'", node.place, hint)


def _construct(scope: "ActionScope", node: Call, type: Type) -> Typed:
    if isinstance(type, EventType):
        return Typed(list_of(_arguments(scope, node, type.fields)), type)
    if type == CONTEXT:
        parameters = Field("name", STRING), Field("public", BOOLEAN)
        return Typed(on_run("context", *_arguments(scope, node, parameters, optional=1)), type)
    if type == EXCEPTION:
        parameters = Field("message", STRING), Field("type", STRING)
        return Typed(call(scope.unit.bind(Thrown), *_arguments(scope, node, parameters, optional=1)), type)
    hint = "Convert with a method: toString(), toFloat(), toInteger() or round()."
    raise InputError(f"{type} cannot be called", node.place, hint)


def _static(scope: "ActionScope", node: Call, type: Type, name: str) -> Typed | ActionCall:
    home = scope.shared.events.get(type)
    if home and name in home.actions:
        return _action(scope, node, home.signature(name), None)
    methods = static_methods_of(type)
    if name not in methods:
        hint = did_you_mean(name, [*methods, *(home.actions if home else ())])
        raise InputError(f"the type {type} has no action '{name}'", node.place, hint)
    return _built_in(scope, node, methods[name], None)


def _method(scope: "ActionScope", node: Call, target: Typed, name: str) -> Typed | ActionCall:
    home = scope.shared.events.get(target.type)
    if home and name in home.actions:
        return _action(scope, node, home.signature(name), target)
    if name == "toString":
        _arguments(scope, node, ())
        return Typed(scope.compiler.text(target), STRING)
    if name == "clone" and isinstance(target.type, StreamType):
        from keyrig.rules.monitors.queries.compiler import cloned

        _arguments(scope, node, ())
        return cloned(scope, target)
    methods = methods_of(LISTENER if isinstance(target.type, StreamType) else target.type)
    if name in methods:
        return _built_in(scope, node, methods[name], target)
    if name in _LEFT_OUT:
        raise InputError(f"{name}() is not supported", node.place, _LEFT_OUT[name])
    other_word = {"length": "size", "size": "length", "add": "append", "put": "add"}.get(name, name)
    hint = did_you_mean(other_word, [*methods, "toString", *(home.actions if home else ())])
    raise InputError(f"{target.type} has no method '{name}'", node.place, hint)


def _built_in(scope: "ActionScope", node: Call, method: Method, target: Typed | None) -> Typed:
    codes = _arguments(scope, node, [Field("", type) for type in method.parameters])
    values = [Typed(code, type) for code, type in zip(codes, method.parameters, strict=True)]
    if method.keyed:
        codes[0] = scope.as_key(values[0])
    reads_text = method.function is not len and (not target or target.type == STRING)
    if target:
        codes, values = [target.code, *codes], [target, *values]
    if reads_text:
        codes = [scope.compiler.watched(value) for value in values]
    result = Typed(
        call(scope.unit.bind(method.function), *[load(INSTANCE)] * method.metered, *codes), method.result
    )
    return Typed(scope.compiler.watched(result), result.type) if reads_text else result


def _subscription(scope: "ActionScope", node: Call, name: str) -> Typed:
    if name not in (known := ("subscribe", "unsubscribe")):
        raise InputError(f"monitor has no action '{name}'", node.place, did_you_mean(name, known))
    (channel,) = _arguments(scope, node, [Field("channel", STRING)])
    return Typed(on_instance(name, channel), NOTHING)


def _rig(scope: "ActionScope", node: Call, name: str) -> Typed:
    setup = scope.shared.catalog.setup
    if name == "order":
        _check_names(node.arguments, list(setup.inputs), "input")
        scope.shared.module.writes_orders = True
        return _output(on_run("order", load(INSTANCE), _inputs(scope, node)), ORDER_STEPS)
    if name == "led":
        _check_names(node.arguments[:1], setup.leds, "LED")
        if not setup.leds:
            raise InputError("the rig has no LED", node.place, "Add one to the config.")
        given = _arguments(scope, node, [Field("name", STRING), Field("on", BOOLEAN)], optional=2)
        return _output(on_run("led", *given or [constant(setup.leds[0])]), OUTPUT_STEPS)
    if name == "isOn":
        _check_names(node.arguments, list(setup.inputs), "input")
        return Typed(on_run("is_on", *_arguments(scope, node, [Field("input", STRING)])), BOOLEAN)
    raise InputError(
        f"keyrig has no action '{name}'", node.place, did_you_mean(name, ("order", "led", "isOn"))
    )


def _inputs(scope: "ActionScope", node: Call) -> ast.expr:
    """Each argument is an input's name, or a sequence of them."""
    names: list[ast.expr] = []
    for argument in node.arguments:
        given = scope.value(argument, SequenceType(STRING))
        if given.type == SequenceType(STRING):
            names.append(ast.Starred(on_instance("walked", given.code), ast.Load()))
        elif given.type == STRING:
            names.append(given.code)
        else:
            hint = 'Name the inputs whose presses it lists: keyrig.order("key_a", "fire").'
            raise InputError(f"order takes names of inputs, not {given.type}", argument.place, hint)
    return list_of(names)


def _output(code: ast.expr, steps: int) -> Typed:
    return Typed(ast.BoolOp(ast.Or(), [on_instance("spend", constant(steps)), code]), NOTHING)


def _check_names(arguments: Sequence[Node], known: Sequence[str], what: str) -> None:
    for argument in arguments:
        if isinstance(argument, Literal) and isinstance(argument.value, str) and argument.value not in known:
            message = f"the rig has no {what} named {argument.value!r}"
            raise InputError(message, argument.place, did_you_mean(argument.value, known))
