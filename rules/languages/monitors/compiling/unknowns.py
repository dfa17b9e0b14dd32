"""Keeps an unknown value from deciding anything in a monitor."""

import ast
from collections.abc import Iterator, Sequence

from keyrig.rules.languages.expressions.tree import Name, Node, descendants
from keyrig.rules.languages.monitors.compiling.frames import as_target
from keyrig.rules.languages.monitors.compiling.generated import on_instance, on_run
from keyrig.rules.languages.monitors.compiling.scope import ActionScope
from keyrig.rules.languages.monitors.expressions import Typed, call, constant, load
from keyrig.rules.languages.monitors.parsing import syntax as s
from keyrig.rules.languages.monitors.running.compiled import INSTANCE, Readings
from keyrig.rules.languages.monitors.running.values import NOTHING, PRIMITIVES
from keyrig.rules.plan.types import STRING, EventType
from keyrig.rules.plan.unknown import UNKNOWN, Undecided, undecided


def always_set(node: Node | None) -> set[str]:
    """The variables that a statement assigns to, whichever way it goes."""
    match node:
        case s.Assign(target=Name(name=name)):
            return {name}
        case s.Block():
            declared = {each.name for each in node.statements if isinstance(each, s.Declare)}
            return set().union(*map(always_set, node.statements)) - declared
        case s.If():
            return always_set(node.otherwise).intersection(*(always_set(body) for _, body in node.branches))
    return set()


def _statements(node: Node | None) -> Iterator[Node]:
    """All that may run as part of it. A listener's block runs later."""
    match node:
        case s.Block():
            inner: Sequence[Node | None] = node.statements
        case s.If():
            inner = [*(body for _, body in node.branches), node.otherwise]
        case s.While() | s.For():
            inner = [node.body]
        case s.Try():
            inner = [node.body, node.handler]
        case _:
            inner = []
    yield from filter(None, [node])
    for each in inner:
        yield from _statements(each)


def neither_branch(scope: ActionScope, node: s.If) -> list[ast.stmt]:
    """What runs when a condition is unknown.

    A variable becomes unknown if this run of the block was to work it out. One that the `if` only
    sometimes sets is the monitor's memory, and stays as it is.
    """
    inside, unknown = list(_statements(node)), scope.unit.bind(UNKNOWN)
    worked_out = always_set(node) | scope.frame.assigned
    lines: list[ast.stmt] = [
        ast.Expr(
            on_run("explain_if", load(INSTANCE), constant(f"{node.place.source.name}:{node.place.line}"))
        )
    ]
    targets = (each.target for each in inside if isinstance(each, s.Assign))
    for name in dict.fromkeys(target.name for target in targets if isinstance(target, Name)):
        variable = scope.variable(name)
        if variable and variable.type in PRIMITIVES and (name in worked_out or scope.frame.find(name)):
            lines.append(ast.Assign([as_target(variable.code)], unknown))
    # What follows the `if` must not run if a branch might have left.
    leaving = {type(each) for each in inside} & {s.Return, s.Throw, s.Jump}
    if leaving == {s.Return} and scope.frame.result in (None, NOTHING, *PRIMITIVES):
        return [*lines, ast.Return(unknown)]
    return [*lines, ast.Expr(call(scope.unit.bind(undecided)))] if leaving else lines


def guarded_block(
    scope: ActionScope, bindings: Sequence[s.Binding], block: s.Block, body: list[ast.stmt]
) -> list[ast.stmt]:
    """A listener's block, which can end by itself and leave its instance alive.

    What it works out from its event may be unknown to others. But a latch or a previous value is the
    block's own memory, so its next run starts from the last that was known.
    """
    if not scope.compiler.has_unknowns:
        return body
    worked_out = {at: name for binding in bindings for at, name in _worked_out(scope, binding, block).items()}
    leaves = any(isinstance(each, s.Return | s.Jump) for each in _statements(block))
    remembered = tuple(at for at, name in worked_out.items() if name in _read_in(block) and not leaves)
    error = scope.unit.fresh()
    handler: list[ast.stmt] = [
        ast.Expr(on_instance("forget", constant(tuple(worked_out)))),
        ast.Expr(on_run("explain_undecided", load(INSTANCE), load(error))),
    ]
    return [
        *([ast.Expr(on_instance("recall", constant(remembered)))] if remembered else []),
        ast.Try(body, [ast.ExceptHandler(scope.unit.bind(Undecided), error, handler)], [], []),
    ]


def keeping_memory(scope: ActionScope, node: s.Assign, variable: Typed, code: ast.expr) -> ast.expr:
    """A monitor's variable that is worked out from itself, as a total is, passes over an unknown value."""
    name = node.target.name if isinstance(node.target, Name) else ""
    is_own = (
        name
        and variable.type in PRIMITIVES
        and not scope.frame.find(name)
        and name not in scope.frame.assigned
    )
    if is_own and name in _names_in(node.value):
        return scope.compiler.unless_unknown([code], lambda code: code, variable.code)
    return code


def keeping_readings(
    scope: ActionScope, event: EventType, binding: s.Binding, block: s.Block, listen: ast.expr
) -> ast.expr:
    """Have the variables that a listener works out from each reading of a feed end with the reading."""
    home = scope.home
    if not (scope.shared.catalog.feed_endings(event) and (kept := _worked_out(scope, binding, block))):
        return listen
    # One that the block itself reads may rely on starting at 0.
    given = (
        _read_in(block)
        | scope.frame.assigned
        | {variable.name for variable in home.variables if variable.value}
    )
    readings = Readings(event, tuple(kept), tuple(at for at, name in kept.items() if name not in given))
    scope.shared.module.readings.append(readings)
    return on_instance("keep_readings", scope.unit.bind(readings), listen)


def _worked_out(scope: ActionScope, binding: s.Binding, block: s.Block) -> dict[int, str]:
    """The monitor's variables, by position, that each run of a block sets afresh from this event.

    A string is taken to be a name, which does not go out of date.
    """
    home, sources, found = scope.home, {binding.name}, set() if binding.declares else {binding.name}
    for statement in block.statements:
        value = statement.value if isinstance(statement, s.Assign | s.Declare) else None
        read = _names_in(statement.branches[0][0] if isinstance(statement, s.If) else value)
        if read & sources and isinstance(statement, s.Declare):
            sources.add(statement.name)
        elif read & sources:
            found |= always_set(statement) - read
    local = {*scope.frame.names(), *(each.name for each in block.statements if isinstance(each, s.Declare))}
    own = (
        {} if home.event else {home.positions[name]: name for name in found - local if name in home.positions}
    )
    return {at: own[at] for at in sorted(own) if home.fields()[at].type != STRING}


def _read_in(block: s.Block) -> set[str]:
    parts = list(descendants(block))
    targets = {id(part.target) for part in parts if isinstance(part, s.Assign)}
    return {part.name for part in parts if isinstance(part, Name) and id(part) not in targets}


def _names_in(node: Node | None) -> set[str]:
    return {part.name for part in descendants(node) if isinstance(part, Name)}
