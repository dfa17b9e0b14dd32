"""A rule during one run: it listens, judges, acts, and reports what goes wrong."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from msgspec import Struct

from keyrig.rules import _core
from keyrig.rules.durations import format_seconds
from keyrig.rules.epl.compiled import Case, Clause, Code, CompiledRule
from keyrig.rules.epl.explaining import Explainer
from keyrig.rules.epl.spelling import spell
from keyrig.rules.epl.waiting import MAX_WAITING_EVENTS, Waiting
from keyrig.rules.epl.windows import WindowPlan, Windows
from keyrig.rules.expressions import RuleError, describe_failure
from keyrig.rules.plan import All, AllOf, Wait
from keyrig.rules.runtime import Runtime

Handler = Callable[[Any], object]


class StartableRule(Struct, frozen=True):
    compiled: CompiledRule
    windows: WindowPlan

    @property
    def name(self) -> str:
        return self.compiled.name

    def start(self, runtime: Runtime) -> None:
        RunningRule(self.compiled, runtime, runtime.part(self.windows.start))


class RunningRule:
    def __init__(self, compiled: CompiledRule, runtime: Runtime, windows: Windows) -> None:
        self.compiled, self.runtime, self.windows = compiled, runtime, windows
        self._fired = 0
        self._started_ns = runtime.core.now_ns
        self._limit_turn: int | None = None  # in which it last passed one of the core's limits
        self._waiting: Waiting[int] = Waiting()
        self._at_tick: list[Handler] = []  # for each case
        self._observers: list[_core.Listener] = []
        self._tallied: list[_core.Listener] = []
        self._own()
        windows.rules.append(self._observe)
        runtime.views.setdefault("epl", []).append(self._view)
        if runtime.explain and compiled.period_ns:
            runtime.on_finish.append(self._explain_waiting)

    def window(self, number: int) -> _core.Window:
        return self.windows.use(number, self._observe)

    def _own(self) -> None:
        core = self.runtime.core
        self._owner = core.owner(core.main, self, True)
        self._observe()
        if self.compiled.period_ns:
            self._owner.listen(core.pattern(All(Wait(0)), 0), [self.compiled.period_ns], self._tick)

    def _observe(self) -> None:
        """Start listening, behind all that listens already."""
        for observer in self._observers:
            observer.quit()
        self._observers, self._at_tick = [], []
        for number, case in enumerate(self.compiled.cases):
            tools = [make(self) for make in case.tools]
            if self.compiled.period_ns:
                self._at_tick.append(self._handler(case.on_tick, case.act, tools, acts=True))
            if case.stream:
                self._observers.append(self._observer(case.stream.number, case, number, tools))

    def _observer(self, stream: int, case: Case, number: int, tools: list[Any]) -> _core.Listener:
        # To be explained, an event that does not match has to come here too.
        in_core = [] if self.runtime.explain else [clause for clause in case.on_arrival if clause.in_core]
        rest = case.on_arrival[len(in_core) :]
        tests = [test for clause in in_core for test in clause.tests or ()]
        guards = tuple(clause.guard(self.windows.current) for clause in in_core if clause.guard)
        observe = partial(self._owner.observe, stream, tests, guard=AllOf(guards) if guards else None)
        if self.compiled.period_ns:
            kept = case.kept_fields
            return observe(self._handler(rest, lambda row, _: self._waiting.add(number, row, kept), tools))
        if rest or case.records is None or not self.runtime.counting:
            return observe(self._handler(rest, case.act, tools, acts=True))
        self._tallied.append(counter := observe(None))
        for record in case.records:
            self.runtime.tally(record, counter)
        return counter

    def _handler(
        self, clauses: Sequence[Clause], then: Code, tools: list[Any], acts: bool = False
    ) -> Handler:
        judges = [clause.judge for clause in clauses]
        explainer = Explainer(clauses, self.compiled.unit) if self.runtime.explain else None

        def handle(row: Any) -> None:
            try:
                for judge in judges:
                    if not judge(row, tools):
                        if explainer:
                            self.runtime.miss(self.compiled.name, explainer.why_not(row, tools))
                        return
                self._fired += acts
                then(row, tools)
            except RuleError as error:
                self._report(error)

        def handle_unless_circling(row: Any) -> None:
            if self.runtime.core.turn != self._limit_turn:
                handle(row)

        return handle if self._limit_turn is None else handle_unless_circling

    # Timer rules

    def _tick(self) -> None:
        cases = self.compiled.cases
        if cases[0].stream is None:
            self._at_tick[0](())
            return
        waiting, self._waiting = self._waiting, Waiting()
        for number, values in waiting:
            # Compiled code looks a field up by its position, which serves as a key just as well.
            self._at_tick[number](dict(zip(cases[number].kept_fields, values, strict=True)))
        if waiting.dropped:
            self._report(
                RuleError(
                    f"more than the limit of {MAX_WAITING_EVENTS:,} events waited for this tick, so the last "
                    f"{waiting.dropped:,} were left out. Tick more often, or narrow the WHEN."
                )
            )

    def _next_tick_ns(self) -> int:
        now_ns, period_ns = self.runtime.core.now_ns, self.compiled.period_ns
        return now_ns + period_ns - (now_ns - self._started_ns) % period_ns

    def _explain_waiting(self) -> None:
        if count := self._waiting.count:
            self.runtime.miss(
                self.compiled.name,
                f"the run ended with {count} event{'s' * (count > 1)} waiting "
                f"for the tick at {format_seconds(self._next_tick_ns())} s",
            )

    # Errors

    def _report(self, error: Exception, advice: str = "") -> None:
        self.runtime.fail(self.compiled.name, describe_failure(error, self.compiled.place) + advice)

    def failed(self, error: Exception) -> bool:
        if not isinstance(error, _core.LimitError):
            raise error  # not the rule's doing: the output has failed, say
        self._limit_turn = self.runtime.core.turn
        self._report(error, ". Do rules INSERT into each other's streams in a circle?")
        return True

    def ended(self) -> None:
        """The core ends whoever passes one of its limits, but a rule is there for the next event too.

        A timer rule acts only at a tick, so its new timer keeps the beat.
        """
        self._own()
        self.windows.restore_order()

    def _view(self) -> dict[str, Any]:
        rule = self.compiled
        return {
            "rule": rule.name,
            "place": str(rule.place),
            "on": [case.stream.name for case in rule.cases if case.stream],
            "when": spell(rule.when) if rule.when else None,
            "fired": self._fired + sum(counter.fired for counter in self._tallied),
            "waiting": self._waiting.count,
            "next_tick_ns": self._next_tick_ns() if rule.period_ns else None,
        }
