"""Checks a rule, works out which events it runs on, and compiles it for each of them."""

from collections.abc import Iterable, Sequence
from functools import partial

from keyrig.rules.counting import counts_in
from keyrig.rules.epl.actions import compile_action
from keyrig.rules.epl.compiled import Case, Clause, CompiledRule
from keyrig.rules.epl.field_types import in_our_words
from keyrig.rules.epl.scope import PARAMETERS, Read, RuleScope
from keyrig.rules.epl.spelling import walk
from keyrig.rules.epl.streams import Streams
from keyrig.rules.epl.syntax import RuleDefinition, Timer
from keyrig.rules.epl.windows import WindowPlan
from keyrig.rules.errors import InputError
from keyrig.rules.expressions import Binary, Node, Unit
from keyrig.rules.pushdown import Column, Level, Reading, Recipe, condition_of, conjuncts, tests_of
from keyrig.rules.records import Order
from keyrig.rules.types import BOOLEAN, FLOAT, INTEGER, STRING, EventType

MAX_TRIGGERS = 16  # streams that one rule runs on


def compile_rule(rule: RuleDefinition, streams: Streams, windows: WindowPlan) -> CompiledRule:
    unit = Unit(rule.place.source)
    try:
        triggers = _triggers(rule, streams, windows)
        if len(triggers) > MAX_TRIGGERS:
            raise InputError(
                f"this rule runs on {len(triggers)} streams, and the limit is {MAX_TRIGGERS}",
                rule.place,
                "Split it into several rules.",
            )
        cases = tuple(_case(rule, RuleScope(unit, streams, windows, trigger)) for trigger in triggers)
    except InputError as error:
        raise InputError(in_our_words(error.message), error.place, in_our_words(error.hint)) from None
    period_ns = rule.on.period_ns if isinstance(rule.on, Timer) else 0
    return CompiledRule(rule.name, rule.place, unit, rule.when, period_ns, cases)


def _triggers(rule: RuleDefinition, streams: Streams, windows: WindowPlan) -> Sequence[EventType | None]:
    if rule.on and not isinstance(rule.on, Timer):
        return _each_once(streams.require(name.name, name.place) for name in rule.on)
    # A trial compilation, with windows that are thrown away, shows what the rule names.
    scope = RuleScope(Unit(rule.place.source), streams, WindowPlan(windows.declared), None)
    if rule.when:
        scope.compiler.expect(rule.when, BOOLEAN, "WHEN")
    if not rule.on:
        if named := _each_once(read.stream for read in scope.reads if not isinstance(read.in_core, Level)):
            return named
        raise InputError(
            "nothing would ever run this rule: it has no ON, and its WHEN names no stream",
            rule.place,
            "Start it with ON and a stream or key, or with ON EVERY 5 SECONDS.",
        )
    if not any(read.field is not None for read in scope.reads):
        for action in rule.actions:
            compile_action(action, scope)
    return _each_once(read.stream for read in scope.reads if read.field is not None) or [None]


def _each_once(streams: Iterable[EventType]) -> list[EventType]:
    return list(dict.fromkeys(streams))


def _case(rule: RuleDefinition, scope: RuleScope) -> Case:
    is_timer = isinstance(rule.on, Timer)
    clauses = []
    if rule.when:
        scope.compiler.expect(rule.when, BOOLEAN, "WHEN")  # whole, so that its nesting is within the limit
        clauses = [_clause(part, scope, is_timer) for part in conjuncts(rule.when)]
    # What the core judges cannot fail, so going first changes no result.
    clauses.sort(key=lambda clause: not clause.in_core)
    on_arrival: list[Clause] = []
    on_tick: list[Clause] = []
    for clause in clauses:
        settled = scope.trigger and all(read.field is not None for read in clause.reads)
        # A clause that can fail may rely on the ones before it, so it does not overtake them.
        waits = is_timer and (not settled or (clause.can_fail and on_tick))
        (on_tick if waits else on_arrival).append(clause)

    first_read = len(scope.reads)
    steps = [compile_action(action, scope) for action in rule.actions]
    reads = scope.reads[first_read:]
    arguments = [argument for action in rule.actions for argument in action.arguments or ()]
    records = tuple(step.record for step in steps if step.record)
    operands = {id(read.node): read.in_core for read in scope.reads}
    for clause in clauses:
        for window, more in counts_in(
            clause.node, lambda node: scope.windows.counted(operands.get(id(node)))
        ):
            window.note_count(more, for_order=Order in records)
    countable = len(records) == len(steps) and not _can_fail(arguments, reads)
    later_reads = [*reads, *(read for clause in on_tick for read in clause.reads)]
    return Case(
        scope.trigger,
        tuple(on_arrival),
        tuple(on_tick),
        scope.unit.function(PARAMETERS, [step.statement for step in steps], rule.place),
        tuple(scope.tools),
        tuple(sorted({read.field for read in later_reads if read.field is not None})),
        records if countable else None,
    )


def _clause(node: Node, scope: RuleScope, is_timer: bool) -> Clause:
    first_read = len(scope.reads)
    typed = scope.compiler.expect(node, BOOLEAN, "WHEN")
    reads = tuple(scope.reads[first_read:])
    found = {id(read.node): read.in_core for read in reads}
    columns = {key: each for key, each in found.items() if isinstance(each, Column)}
    tests = tests_of(node, scope.compiler, lambda part: columns.get(id(part)))
    # A timer rule reads windows at its tick, when the core has no event to guard.
    on_arrival = not is_timer or len(columns) == len(found)
    guard = _guard(node, reads, scope) if tests is None and on_arrival and scope.trigger else None
    judge = scope.unit.function(PARAMETERS, typed.code, node.place)
    return Clause(node, judge, reads, _can_fail([node], reads), tests, guard)


def _guard(node: Node, reads: Sequence[Read], scope: RuleScope) -> Recipe | None:
    """Tests cannot say OR, and a guard cannot see the event. It can see a window of one event, though."""
    by_node = {id(read.node): read for read in reads}

    def operand(windows: WindowPlan, part: Node) -> Reading | Level | None:
        if (read := by_node.get(id(part))) is None:
            return None
        if not isinstance(read.in_core, Column):
            return read.in_core
        return Reading(*windows.latest(read.stream, read.in_core.position, part.place), read.in_core.type)

    # A trial comes first, so that no window is kept for a guard that cannot be made.
    if condition_of(node, scope.compiler, partial(operand, WindowPlan({}))) is None:
        return None
    return condition_of(node, scope.compiler, partial(operand, scope.windows))


def _can_fail(nodes: Iterable[Node], reads: Iterable[Read]) -> bool:
    """Errs toward yes. A division can be by zero, and a joined or printed text too long."""
    operators = {part.op for node in nodes for part in walk(node) if isinstance(part, Binary)}
    harmless = (BOOLEAN, INTEGER, FLOAT) if "+" in operators else (BOOLEAN, INTEGER, FLOAT, STRING)
    return bool(operators & {"/", "%"}) or any(read.typed.type not in harmless for read in reads)
