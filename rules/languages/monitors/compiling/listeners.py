"""Compiles `on`. Its block becomes a function, which is given copies of the locals that it uses."""

import ast
from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import Any

from keyrig.rules.languages.expressions.tree import Node
from keyrig.rules.languages.monitors.compiling import unknowns
from keyrig.rules.languages.monitors.compiling.frames import as_target
from keyrig.rules.languages.monitors.compiling.generated import (
    new_value,
    on_owner,
    on_run,
)
from keyrig.rules.languages.monitors.compiling.patterns import PatternCompiler, Slot
from keyrig.rules.languages.monitors.compiling.scope import ActionScope
from keyrig.rules.languages.monitors.compiling.steps import counted
from keyrig.rules.languages.monitors.expressions import call, constant, load
from keyrig.rules.languages.monitors.expressions.operators import is_
from keyrig.rules.languages.monitors.expressions.unit import assign, compare, define, located, store, tuple_of
from keyrig.rules.languages.monitors.parsing import syntax as s
from keyrig.rules.languages.monitors.running.compiled import EXPLAINING, INSTANCE, THIS_LISTENER, Site
from keyrig.rules.languages.monitors.running.instances import Instance
from keyrig.rules.languages.monitors.running.values import Handle, default, is_flat
from keyrig.rules.plan import specs
from keyrig.rules.plan.types import LISTENER, EventType, Scalar
from keyrig.rules.plan.unknown import UNKNOWN

Keep = Callable[[ast.expr], list[ast.stmt]]  # stores a listener value where the statement says


def compile_on(
    scope: ActionScope, node: s.On, compile_block: Callable[[s.Block], list[ast.stmt]], keep: Keep | None
) -> list[ast.stmt]:
    unit, compiler = scope.unit, PatternCompiler(scope)
    pattern = compiler.compile(node.pattern)
    slots = list(compiler.slots.values())
    types = tuple(None if slot.is_hidden else slot.type for slot in slots)
    labelled, repeatable = tuple(compiler.labelled), frozenset(compiler.repeatable)
    site = Site(unit.fresh(), node.place, pattern, types, labelled, compiler.late_texts, repeatable)
    scope.shared.module.sites.append(site)

    with scope.frame.block():
        handle = scope.frame.declare(THIS_LISTENER, LISTENER, node.place).generated
        with scope.inner_frame() as frame:
            frame.repeats = isinstance(pattern, specs.All)
            body = [
                line
                for slot in slots
                if not slot.is_hidden
                for line in _receive(scope, slot, _is_certain(node.pattern, slot))
            ]
            body += compile_block(node.body)
    events = [slot.local.generated for slot in slots]
    action = closure(
        scope,
        node,
        list(frame.captured),
        events,
        unknowns.guarded_block(scope, [slot.binding for slot in slots], node.body, body),
    )

    values, values_again = unit.keep(tuple_of(compiler.values))
    late, late_again = unit.keep(_late(scope, node, compiler))
    on_miss = constant(None)
    if site.labelled:
        explainer = on_run("on_miss", load(INSTANCE), unit.bind(site), values_again, late_again)
        on_miss = ast.IfExp(load(EXPLAINING), explainer, on_miss)
    listen = on_owner("listen", load(site.name), values, action, late, on_miss)
    if slots and isinstance(pattern, specs.All) and isinstance(pattern.operand, specs.Template):
        listen = unknowns.keeping_readings(scope, slots[0].type, slots[0].binding, node.body, listen)
    prelude = compiler.prelude
    if not (keep or handle in frame.captured):
        return [*prelude, ast.Expr(listen)]
    return [
        *prelude,
        assign(handle, call(unit.bind(Handle))),
        *(keep(load(handle)) if keep else []),
        ast.Assign([ast.Attribute(load(handle), "listener", ast.Store())], listen),
    ]


def closure(
    scope: ActionScope, node: Node, captured: list[str], parameters: list[str], body: list[ast.stmt]
) -> ast.expr:
    name = scope.unit.fresh("on")
    scope.functions.append(
        located(define(name, [INSTANCE, *captured, *parameters], counted(body)), node.place)
    )
    # A bound method is a third the size of a partial, and there may be many thousands.
    return call(scope.unit.bind(partial if captured else MethodType), *map(load, [name, INSTANCE, *captured]))


def _receive(scope: ActionScope, slot: Slot, certain: bool) -> list[ast.stmt]:
    """Hand a matched event to its variable. If its template did not match, `as` gives a blank event."""
    name, event = slot.binding.name, slot.local.generated
    matched = _own_copy(scope, slot)
    if slot.binding.declares:
        scope.frame.adopt(name, slot.local)
        unmatched = [assign(event, new_value(scope.unit, slot.type))]
    else:
        variable = scope.assignable(name, slot.binding.place)
        matched.append(ast.Assign([as_target(variable.code)], load(event)))
        unmatched = [ast.Pass()]
    return matched if certain else [ast.If(is_(load(event), None), unmatched, matched)]


def _own_copy(scope: ActionScope, slot: Slot) -> list[ast.stmt]:
    """The core makes a new list for each receiver, but shares the containers inside it."""
    if is_flat(slot.type):
        return []
    event, unit = slot.local.generated, scope.unit
    return [assign(event, call(unit.bind(received), load(INSTANCE), unit.bind(slot.type), load(event)))]


def received(instance: Instance, event: EventType, values: list[Any]) -> Any:
    pairs = zip(event.fields, values, strict=True)
    return instance.copy(
        [
            default(f.type) if value is UNKNOWN and not isinstance(f.type, Scalar) else value
            for f, value in pairs
        ]
    )


def _is_certain(node: object, slot: Slot) -> bool:
    """Whether every match of an event expression fills this slot."""
    match node:
        case s.Template(binding=binding):
            return binding is not None and binding.name == slot.binding.name
        case s.Within(operand=operand) | s.Prefixed(op="all", operand=operand):
            return _is_certain(operand, slot)
        case s.Combined(op=op, left=left, right=right):
            return (any if op in ("->", "and") else all)(_is_certain(side, slot) for side in (left, right))
    return False


def _late(scope: ActionScope, node: s.On, compiler: PatternCompiler) -> ast.expr:
    """The function that the core asks for the values of a node as it becomes active."""
    if not compiler.late_values:
        return constant(None)
    unit, body = scope.unit, list[ast.stmt]()
    for slot in compiler.slots.values():
        if slot.read_late:
            blank = ast.Assign([store(slot.local.generated)], new_value(unit, slot.type))
            body.append(ast.If(is_(load(slot.local.generated), None), [blank], _own_copy(scope, slot)))
    which = unit.fresh()
    for number, values in enumerate(compiler.late_values):
        body.append(
            ast.If(compare(load(which), ast.Eq(), constant(number)), [ast.Return(tuple_of(values))], [])
        )
    events = [slot.local.generated for slot in compiler.slots.values()]
    return closure(scope, node, list(compiler.late_captured), [which, *events], body)
