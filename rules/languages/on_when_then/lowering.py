"""Checks a rule, works out which events it runs on, and makes a trigger for each of them."""

from collections.abc import Iterable, Sequence

from keyrig.rules.errors import InputError
from keyrig.rules.languages.on_when_then.actions import output_of
from keyrig.rules.languages.on_when_then.field_types import in_our_words
from keyrig.rules.languages.on_when_then.scope import RuleScope
from keyrig.rules.languages.on_when_then.spelling import spell
from keyrig.rules.languages.on_when_then.streams import Streams
from keyrig.rules.languages.on_when_then.syntax import RuleDefinition, Timer
from keyrig.rules.languages.on_when_then.windows import WindowList
from keyrig.rules.plan.expressions import Aggregate, Clause, Level, walk
from keyrig.rules.plan.functions import can_fail
from keyrig.rules.plan.model import AtTick, OnEvent, Rule, Source, Trigger
from keyrig.rules.plan.types import EventType

MAX_TRIGGERS = 16  # streams that one rule runs on


def lower(rule: RuleDefinition, streams: Streams, windows: WindowList) -> Rule:
    period_ns = rule.on.period_ns if isinstance(rule.on, Timer) else 0
    try:
        events = _events(rule, streams, windows)
        if len(events) > MAX_TRIGGERS:
            raise InputError(
                f"this rule runs on {len(events)} streams, and the limit is {MAX_TRIGGERS}",
                rule.place,
                "Split it into several rules.",
            )
        triggers = tuple(
            _trigger(rule, RuleScope(streams, windows, event, bool(period_ns))) for event in events
        )
    except InputError as error:
        raise InputError(in_our_words(error.message), error.place, in_our_words(error.hint)) from None
    return Rule(
        name=rule.name,
        language="epl",
        file=rule.place.source.name,
        line=rule.place.line,
        column=rule.place.column,
        triggers=triggers,
        period_ns=period_ns,
        when=spell(rule.when) if rule.when else None,
    )


def _events(rule: RuleDefinition, streams: Streams, windows: WindowList) -> Sequence[EventType | None]:
    if rule.on and not isinstance(rule.on, Timer):
        return _each_once(streams.require(name.name, name.place) for name in rule.on)
    # A trial, with windows that are thrown away, shows what the rule names.
    scope = RuleScope(streams, WindowList(windows.declared), None, bool(rule.on))
    if rule.when:
        scope.checker.clauses(rule.when, "WHEN")
    if not rule.on:
        if named := _each_once(scope.named):
            return named
        raise InputError(
            "nothing would ever run this rule: it has no ON, and its WHEN names no stream",
            rule.place,
            "Start it with ON and a stream or key, or with ON EVERY 5 SECONDS.",
        )
    if not scope.in_hand:
        for action in rule.actions:
            output_of(action, scope)
    return _each_once(scope.in_hand) or [None]


def _each_once(streams: Iterable[EventType]) -> list[EventType]:
    return list(dict.fromkeys(streams))


def _trigger(rule: RuleDefinition, scope: RuleScope) -> Trigger:
    clauses = scope.checker.clauses(rule.when, "WHEN") if rule.when else ()
    outputs = tuple(output_of(action, scope) for action in rule.actions)
    if scope.trigger is None:
        return Trigger(AtTick(None, clauses), outputs, name=rule.name)
    if not scope.is_timer:
        return Trigger(OnEvent(Source(scope.trigger.number, clauses)), outputs, name=rule.name)
    # An event that fails a test of its own fields need not be held until the tick.
    on_arrival: list[Clause] = []
    at_tick: list[Clause] = []
    for clause in clauses:
        is_settled = not any(isinstance(part, Aggregate | Level) for part in walk(clause.test))
        # A clause that can fail may rely on the ones before it, so it does not overtake them.
        waits = not is_settled or (at_tick and can_fail([clause.test]))
        (at_tick if waits else on_arrival).append(clause)
    return Trigger(
        AtTick(Source(scope.trigger.number, tuple(on_arrival)), tuple(at_tick)), outputs, name=rule.name
    )
