"""Keeps an unknown value from deciding anything in a monitor."""

import ast
from collections.abc import Iterator, Sequence

from keyrig.rules.languages.expressions.tree import Name, Node, descendants
from keyrig.rules.languages.monitors.compiling.frames import as_target
from keyrig.rules.languages.monitors.compiling.generated import on_instance, on_run
from keyrig.rules.languages.monitors.compiling.scope import ActionScope
from keyrig.rules.languages.monitors.expressions import call, constant, load
from keyrig.rules.languages.monitors.parsing import syntax as s
from keyrig.rules.languages.monitors.running.compiled import INSTANCE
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


def ending_if_undecided(scope: ActionScope, body: list[ast.stmt]) -> list[ast.stmt]:
    """A listener's block, which ends by itself and leaves its instance alive."""
    if not scope.compiler.has_unknowns:
        return body
    error = scope.unit.fresh()
    explain = ast.Expr(on_run("explain_undecided", load(INSTANCE), load(error)))
    return [ast.Try(body, [ast.ExceptHandler(scope.unit.bind(Undecided), error, [explain])], [], [])]


def keeping_readings(
    scope: ActionScope, event: EventType, binding: s.Binding, body: s.Block, listener: ast.expr
) -> ast.expr:
    """For a listener that runs at each event: what it works out from a feed's reading ends with that."""
    if not scope.shared.catalog.feed_endings(event) or not (kept := _present_readings(scope, binding, body)):
        return listener
    name = scope.unit.fresh()
    scope.shared.module.readers.append((name, event, kept))
    return on_instance("keeps_readings", constant(name), listener)


def _present_readings(scope: ActionScope, binding: s.Binding, body: s.Block) -> tuple[int, ...]:
    """The monitor's variables that are worked out afresh each time. A string is taken to be a name."""
    sources, found = {binding.name}, [] if binding.declares else [binding.name]
    for statement in body.statements:
        value = statement.value if isinstance(statement, s.Assign | s.Declare) else None
        value = statement.branches[0][0] if isinstance(statement, s.If) else value
        read = {part.name for part in descendants(value) if isinstance(part, Name)}
        if read & sources and isinstance(statement, s.Declare):
            sources.add(statement.name)
        elif read & sources:
            found += always_set(statement) - read
    home, declared = scope.home, {each.name for each in body.statements if isinstance(each, s.Declare)}
    own = [name for name in found if name in home.positions and name not in {*declared, *scope.frame.names()}]
    positions = [] if home.event else sorted({home.positions[name] for name in own})
    return tuple(at for at in positions if home.fields()[at].type != STRING)
