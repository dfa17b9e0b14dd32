"""Sets a flow's steps up in the core. After that, Python runs only for outputs, taps and explanations."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from keyrig.rules import _core, plan
from keyrig.rules.errors import Place, Source
from keyrig.rules.expressions import describe_failure
from keyrig.rules.flows.hours import Hours
from keyrig.rules.flows.steps import (
    COUNT_AT,
    Blackout,
    Check,
    Conflict,
    Intake,
    Outputs,
    Step,
    Store,
    Stream,
    Value,
    Wiring,
    keyed,
)
from keyrig.rules.flows.view import Taps, view
from keyrig.rules.flows.windows import Windows, call_all
from keyrig.rules.records import Log
from keyrig.rules.runtime import Runtime

if TYPE_CHECKING:
    from keyrig.rules.flows.explaining import Explainer

Action = Callable[..., object]


class Flow(Struct, frozen=True):
    name: str
    source: Source
    wiring: Wiring

    def start(self, runtime: Runtime) -> None:
        Run(self, runtime).start()


class Run:
    def __init__(self, flow: Flow, runtime: Runtime) -> None:
        self.flow, self.runtime, self.core = flow, runtime, runtime.core
        self.steps = flow.wiring.steps
        self.owner = self.core.owner(self.core.main, self, True)
        self.windows = Windows(self.core, self.owner)
        self.conditions: dict[Step, plan.Condition] = {}
        self.checks: dict[Step, _core.Check] = {}
        self._hours = {
            step: Hours(runtime, self.owner, step.hours, step.store.intakes[0].event.number)
            for step in self.steps
            if isinstance(step, Blackout) and step.hours and step.store
        }
        self._taps = Taps(self)
        self._explainer: Explainer | None = None

    def start(self) -> None:
        if self.runtime.near_misses:
            from keyrig.rules.flows.explaining import Explainer

            self._explainer = Explainer(self)
        self.windows.open(self.flow.wiring.stores)
        self._void_conclusions_at_a_loss()
        for step in self.steps:
            if isinstance(step, Check):
                self.conditions[step] = plan.AllOf(tuple(part.condition(self.windows) for part in step.parts))
            elif isinstance(step, Conflict):
                filled = [plan.Compare(self.windows[m.index], COUNT_AT, plan.Op.GT, 0) for m in step.members]
                self.conditions[step] = plan.AnyOf(tuple(map(plan.AllOf, combinations(filled, 2))))
            elif isinstance(step, Blackout):
                self.conditions[step] = step.condition(self.windows)
        # Older observers go first. So an event is in the windows that can block it before it is let
        # into the others, and in all windows before any output reads them.
        for step in sorted(self.steps, key=lambda step: bool(self._blockers_of_window(step))):
            self._fill(step)
        for step in self.steps:
            if isinstance(step, Blackout) and step.store:
                self._await_causes(step, step.store.intakes[0].event.number)
        starters: dict[type, Callable[[Any], None]] = {
            Stream: self._start_stream,
            Value: self._start_value,
            Check: self._start_check,
            Conflict: self._start_conflict,
            Blackout: self._start_blackout,
        }
        for step in self.steps:
            starters[type(step)](step)
        self.runtime.views.setdefault("flows", []).append(partial(view, self))

    def failed(self, error: Exception) -> bool:
        text = describe_failure(error, Place(self.flow.source, 1))
        ended = isinstance(error, _core.LimitError)
        self.runtime.fail(self.flow.name, f"{text}; the flow has stopped" if ended else text)
        return ended

    def ended(self) -> None:
        pass

    def checks_of(self, store: Store | None) -> list[Check]:
        """The checks that have a window as evidence."""
        return [step for step in self.steps if isinstance(step, Check) and store in step.evidence]

    def key(self, stores: list[Store]) -> tuple[Any, ...]:
        store = keyed(stores)
        return tuple(self.windows[store.index].key() or ()) if store else ()

    def _blockers_of_window(self, step: Step) -> list[Conflict | Blackout]:
        readers = [other for other in self.steps if isinstance(step, Stream) and step.store in other.evidence]
        return list(dict.fromkeys(blocker for reader in readers for blocker in reader.blockers))

    def _void_conclusions_at_a_loss(self) -> None:
        """The core forgets presses. An event that a rule made may stand for presses too."""
        catalog = self.runtime.catalog
        made, loss = catalog.routed | catalog.sent, Intake(catalog.named["keyrig.Loss"])
        for store in dict.fromkeys(store for step in self.steps if step.orders for store in step.evidence):
            if not store.measured and any(intake.event.number in made for intake in store.intakes):
                self.windows.observe(loss, partial(self._clear, store, loss))

    def _blocked(self, blockers: list[Conflict | Blackout]) -> plan.Condition | None:
        return plan.AnyOf(tuple(self.conditions[blocker] for blocker in blockers)) if blockers else None

    def _allowed(self, blockers: list[Conflict | Blackout]) -> plan.Condition | None:
        blocked = self._blocked(blockers)
        return plan.Negation(blocked) if blocked else None

    def _fill(self, step: Step) -> None:
        windows = self.windows
        if isinstance(step, Conflict):
            for member in step.members:
                for intake in member.intakes:
                    windows.observe(intake, windows[member.index])
        elif isinstance(step, Blackout) and step.store:
            window, mark = windows[step.store.index], step.store.intakes[0].event.number
            if step.hours:
                self._hours[step].start(window)
            # By way of an event of its own: what starts a blackout is not in it, and no loss can lift it.
            self.owner.observe(mark, (), window)
        elif isinstance(step, Stream) and (store := step.store):
            for intake in store.cleared_by:
                windows.observe(intake, partial(self._clear, store, intake))
            for intake in store.intakes:
                blockers = (
                    self._blockers_of_window(step) if intake.event.is_input or not store.measured else []
                )
                told = self._explainer.kept_out(store, intake, blockers) if self._explainer else None
                windows.observe(intake, windows[store.index], self._allowed(blockers), told)

    def _await_causes(self, step: Blackout, mark: int) -> None:
        """A step that was stopped has not happened, so it neither starts nor prolongs a pause."""
        for source, intake in step.after:
            allowed = self._allowed(source.blockers) if isinstance(source, Stream) else None
            self.windows.observe(intake, lambda _: self.core.route(mark, ()), allowed)

    def _clear(self, store: Store, cause: Intake, _: list[Any]) -> None:
        if self._explainer:
            self._explainer.cleared(store, cause.event)
        self.windows[store.index].clear()

    def _action(self, step: Step, outputs: Outputs | None, presses: Action = dict) -> list[Action]:
        runtime = self.runtime
        return (
            [outputs.make(self.windows, runtime, runtime.emit, self.core, step.rule, presses)]
            if outputs
            else []
        )

    def _only_counted(self, outputs: Outputs | None) -> bool:
        return self.runtime.counting and outputs is not None and outputs.records is not None

    def _tally(self, outputs: Outputs | None, counter: _core.Check | _core.Listener) -> None:
        for record_type in (outputs and outputs.records) or ():
            self.runtime.tally(record_type, counter)

    def _start_stream(self, step: Stream) -> None:
        if step.tap and not step.store:
            for intake in step.intakes:
                self.windows.observe(intake, partial(self._taps.passed, step, intake.event))
        for intake, outputs in zip(step.intakes, step.outputs, strict=False):
            presses = partial(self._presses, *([intake.event.name] if intake.event.is_input else []))
            (action,), allowed = self._action(step, outputs, presses), self._allowed(step.blockers)
            if self._explainer:
                self._explainer.observe(step, intake, action, allowed)
            elif self._only_counted(outputs) and not intake.remainder:
                self._tally(outputs, self.windows.observe(intake, None, allowed))
            else:
                self.windows.observe(intake, action, allowed)

    def _presses(self, *names: str) -> dict[str, int]:
        """For a keyrig.Press, the order gives the name."""
        return dict.fromkeys(names, self.core.now_ns)

    def _start_value(self, step: Value) -> None:
        if not (step.then or step.tap):
            return
        actions, blocked = self._action(step, step.then), self._blocked(step.blockers)
        read = tuple(self.windows[store.index] for store in step.stores)
        grouped = [self.windows[store.index] for store in step.stores if store.group]
        shown: dict[tuple[Any, ...], str] = {}  # as text, since one NaN does not equal the next

        def changed() -> None:
            key, text = self.key(step.stores), step.text(self.windows, None)
            before, shown[key] = shown.get(key), text
            if grouped and not any(window.read()[COUNT_AT] for window in grouped):
                del shown[key]
            if text != before:
                if step.tap:
                    self._taps.say(step, f"is {text}")
                if actions and (blocked is None or self.core.judge(blocked) is False):
                    actions[0]()

        self.owner.check(
            plan.CheckSpec(plan.Ask(lambda: True, read, tuple(step.inputs)), every_change=True), changed
        )

    def _start_check(self, step: Check) -> None:
        evidence = tuple(self.windows[store.index] for store in step.evidence)
        spec = plan.CheckSpec(self.conditions[step], evidence, step.consume, self._blocked(step.blockers))
        explainer = self._explainer
        watchers = [explainer.watch(step)] if explainer else []
        on_veto = partial(explainer.vetoed, step) if explainer else None
        if self._only_counted(step.then) and not (watchers or step.tap or step.ended):
            check = self.owner.check(spec, None)
            self._tally(step.then, check)
        else:
            then, ended = self._begin_and_end(step, step.stores, lambda: check.presses())
            check = self.owner.check(spec, call_all(watchers + then), call_all(ended), on_veto)
        self.checks[step] = check

    def _begin_and_end(
        self, step: Step, stores: list[Store], presses: Action = dict
    ) -> tuple[list[Action], list[Action]]:
        then, ended = self._action(step, step.then, presses), self._action(step, step.ended, presses)
        if step.tap:
            then.insert(0, partial(self._taps.say, step, "became true"))
            ended.insert(0, partial(self._taps.say, step, "ended"))
        if not ended:
            return then, ended
        begun: set[tuple[Any, ...]] = set()  # what was vetoed, or true from the start, has no end

        def end() -> None:
            if (key := self.key(stores)) in begun:
                begun.remove(key)
                for action in ended:
                    action()

        return [lambda: begun.add(self.key(stores)), *then], [end]

    def _start_conflict(self, step: Conflict) -> None:
        vetoed = [other for other in self.steps if step in other.blockers]

        def alert() -> None:
            names = [member.name for member in step.members if self.windows[member.index].read()[COUNT_AT]]
            text = f"conflict '{step.name}': {' and '.join(names)} came within {step.written['within']}"
            self.runtime.emit(Log(self.core.now_ns, text, "WARN"))
            # Otherwise a press that was in the conflict could make an order once the conflict is over.
            for other in vetoed:
                if self._explainer and isinstance(other, Check):
                    self._explainer.voided(other)
                for store in other.evidence:
                    if not store.measured:
                        self.windows[store.index].clear()

        then, ended = self._begin_and_end(step, [])
        check = self.owner.check(
            plan.CheckSpec(self.conditions[step]), call_all([alert, *then]), call_all(ended)
        )
        self.checks[step] = check

    def _start_blackout(self, step: Blackout) -> None:
        then, ended = self._begin_and_end(step, [])
        if not then:
            return
        # The core tells true from the rest, and a blackout is lifted only when its condition is false.
        lifted = plan.Negation(self.conditions[step])
        announced = False

        def is_lasting() -> bool:
            return not self.core.judge(lifted)

        def announce() -> None:
            nonlocal announced
            if announced != is_lasting():
                announced = not announced
                for action in then if announced else ended:
                    action()

        self.owner.check(plan.CheckSpec(lifted), announce, announce)
        if step.inputs:  # a level that was read fires no check, but it does end one
            read = tuple(self.windows[store.index] for store in step.stores)
            self.owner.check(plan.CheckSpec(plan.Ask(is_lasting, read, tuple(step.inputs))), None, announce)
        if step.hours:  # the time of day is not known until the events of the first instant are in
            self.runtime.on_clock_step.append(partial(self.owner.start, announce, False))
            self.owner.listen(self.core.pattern(plan.Wait(0), 0), [1], announce)
        else:
            self.owner.start(announce, False)
