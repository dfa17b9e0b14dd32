"""Says why a flow's steps did not fire. It only listens to the core, and decides nothing."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from keyrig.rules import plan
from keyrig.rules.flows.attempts import Attempts
from keyrig.rules.flows.steps import Blackout, Check, Conflict, Intake, Store, Stream, keyed
from keyrig.rules.flows.view import describe
from keyrig.rules.flows.wording import false_parts, not_true, title
from keyrig.rules.types import EventType

if TYPE_CHECKING:
    from keyrig.rules.flows.running import Run

RowAction = Callable[[list[Any]], object]


class Explainer:
    """Checks over presses are explained attempt by attempt.

    Other steps are explained event by event. That is too much for a service's log, so it needs `explain`.
    """

    def __init__(self, run: "Run") -> None:
        self._run, self._runtime = run, run.runtime
        self._attempts: dict[Check, Attempts] = {}
        self._entered: dict[Check, bool] = {}  # whether a row has come in since it was last judged
        for step in run.steps:
            if not isinstance(step, Check) or not step.then:
                continue
            presses = any(intake.event.is_input for store in step.evidence for intake in store.intakes)
            if presses and not keyed(step.stores):
                self._attempts[step] = Attempts(run, step)
            elif run.runtime.explain:
                self._entered[step] = False
                for store in step.stores:
                    run.windows.on_enter[store].append(partial(self._row_entered, step))

    def watch(self, step: Check) -> Callable[[], None]:
        """Call this just before the check is made. It returns what to call when the check fires."""
        if step in self._entered:
            read = tuple(self._run.windows[store.index] for store in step.stores)
            spec = plan.CheckSpec(plan.Ask(lambda: True, read), every_change=True)
            self._run.owner.check(spec, partial(self._judged, step))
        return partial(self._fired, step)

    def vetoed(self, step: Check) -> None:
        self.voided(step)
        if step not in self._attempts and step.then and (self._runtime.explain or step.orders):
            self._runtime.miss(step.rule, f"'{step.name}' was stopped by {self._blockers(step.blockers)}")

    def voided(self, step: Check) -> None:
        """The presses so far, if there are any, no longer count."""
        if step in self._attempts:
            self._attempts[step].stopped(f"stopped by {self._blockers(step.blockers)}")

    def cleared(self, store: Store, cause: EventType) -> None:
        for step in self._run.checks_of(store):
            if step in self._attempts:
                self._attempts[step].stopped(f"cleared by {title(cause)}")

    def kept_out(self, store: Store, intake: Intake, blockers: list[Conflict | Blackout]) -> RowAction | None:
        """What to call when a blackout or conflict keeps an event out of a window."""
        checks = [
            step for step in self._run.checks_of(store) if step in self._attempts or step in self._entered
        ]

        def tell(row: list[Any]) -> None:
            reason = self._blockers(blockers)
            for step in checks:
                if step in self._attempts:
                    self._attempts[step].blocked(store, intake.event, reason)
                else:
                    self._runtime.miss(step.rule, f"{describe(intake.event, row)} came during {reason}")

        return tell if checks and blockers else None

    def observe(
        self, step: Stream, intake: Intake, action: RowAction, allowed: plan.Condition | None
    ) -> None:
        """Run a step's outputs for each event, and say why not for those that do not get through."""
        whole, clause, windows, event = intake.whole, intake.clause, self._run.windows, intake.event

        def blocked(row: list[Any]) -> None:
            what = f"{title(event)} was pressed" if event.is_input else f"{describe(event, row)} came"
            self._runtime.miss(step.rule, f"{what} during {self._blockers(step.blockers)}")

        if not (self._runtime.explain and whole and clause):
            told = allowed and (self._runtime.explain or event.is_input)
            windows.observe(intake, action, allowed, blocked if told else None)
            return

        # The core does not report the events that fail a filter, so here the filter is not handed to it.
        def judge(row: list[Any]) -> None:
            if not (verdict := whole(windows, row)):
                self._runtime.miss(step.rule, not_true(windows, clause, verdict, row))
            elif allowed is None or windows.judge(allowed):
                action(row)
            else:
                blocked(row)

        windows.observe(Intake(event), judge)

    def _row_entered(self, step: Check, *_: object) -> None:
        self._entered[step] = True

    def _judged(self, step: Check) -> None:
        entered, self._entered[step] = self._entered[step], False
        if entered and (reason := false_parts(self._run.windows, step.parts)):
            key = ", ".join(map(str, self._run.key(step.stores)))
            self._runtime.miss(step.rule, f"For {key}, {reason}" if key else reason)

    def _fired(self, step: Check) -> None:
        if step in self._entered:
            self._entered[step] = False
        for other, attempts in self._attempts.items():
            if other is step:
                attempts.fired()
            elif step.consume and set(step.evidence) & set(other.evidence):
                attempts.stopped(f"used up by '{step.name}'")

    def _blockers(self, blockers: list[Conflict | Blackout]) -> str:
        run, reasons = self._run, []
        for blocker in blockers:
            if run.core.judge(run.conditions[blocker]) is not False:
                clause = blocker.clause if isinstance(blocker, Blackout) else None
                values = f" ({run.windows.values(clause)})" if clause else ""
                reasons.append(f"the {type(blocker).__name__.lower()} '{blocker.name}'{values}")
        return " and ".join(reasons)
