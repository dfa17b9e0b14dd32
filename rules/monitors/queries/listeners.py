"""Compiles `from STREAM as x { ... }`."""

import ast
from collections.abc import Callable

from keyrig.rules.errors import InputError
from keyrig.rules.expressions import Typed, call, constant, load
from keyrig.rules.expressions.unit import assign, member
from keyrig.rules.monitors import syntax as s
from keyrig.rules.monitors.calls import THIS_LISTENER
from keyrig.rules.monitors.frames import as_target
from keyrig.rules.monitors.listeners import Keep, closure
from keyrig.rules.monitors.queries import start
from keyrig.rules.monitors.queries.compiler import copied, source, starting
from keyrig.rules.monitors.queries.syntax import From
from keyrig.rules.monitors.scope import ActionScope
from keyrig.rules.monitors.values import Handle
from keyrig.rules.types import LISTENER, SequenceType, Type


def compile_from(
    scope: ActionScope, node: From, compile_block: Callable[[s.Block], list[ast.stmt]], keep: Keep | None
) -> list[ast.stmt]:
    stream, item_type = source(scope, node.source)
    given = scope.unit.fresh()
    with scope.frame.block():
        handle = scope.frame.declare(THIS_LISTENER, LISTENER, node.place).generated
        with scope.inner_frame() as frame:
            variable = _variable(scope, node.binding, item_type)
            body = [ast.Assign([as_target(variable.code)], copied(Typed(load(given), variable.type)))]
            lines = [*body, *compile_block(node.body)]
    action = closure(scope, node, list(frame.captured), [given], lines)
    listen = starting(scope, start.listener, stream, action, constant(variable.type != item_type))
    return [
        assign(handle, call(scope.unit.bind(Handle))),
        *(keep(load(handle)) if keep else []),
        ast.Assign([ast.Attribute(load(handle), "listener", ast.Store())], member(listen, "listener")),
    ]


def _variable(scope: ActionScope, binding: s.Binding, item_type: Type) -> Typed:
    """A variable that is a sequence of items takes each lot whole."""
    name = binding.name
    if binding.declares:
        return Typed(load(scope.frame.declare(name, item_type, binding.place).generated), item_type)
    if not scope.variable(name):
        hint = f"Write `as {name}` to declare it here."
        raise InputError(f"there is no variable named '{name}' here", binding.place, hint)
    variable = scope.assignable(name, binding.place)
    if variable.type not in (item_type, SequenceType(item_type)):
        hint = f"Declare it as `{item_type} {name};`."
        raise InputError(f"'{name}' is of type {variable.type}, not {item_type}", binding.place, hint)
    return variable
