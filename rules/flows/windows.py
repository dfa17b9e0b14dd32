"""The windows of one running flow, and the ways into them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from keyrig.rules import _core, plan
from keyrig.rules.flows.steps import Clause, Intake, Store

RowWatcher = Callable[[int, int, list[Any]], object]  # takes stamp, type and fields


def call_all(functions: Sequence[Callable[..., object]]) -> Callable[..., object] | None:
    """One callback for the core. With no functions there is none, and so no cost."""
    if len(functions) <= 1:
        return functions[0] if functions else None

    def each(*arguments: object) -> None:
        for function in functions:
            function(*arguments)

    return each


class Windows(list[_core.Window]):
    """By Store.index. Compiled expressions read their values from this."""

    def __init__(self, core: _core.Core, owner: _core.Owner) -> None:
        self.level, self.judge, self._owner = core.level, core.judge, owner
        self.on_enter: dict[Store, list[RowWatcher]] = defaultdict(list)
        self.on_leave: dict[Store, list[RowWatcher]] = defaultdict(list)

    def open(self, stores: list[Store]) -> None:
        """Make the windows, once all who watch them have said so."""
        for store in stores:
            spec = plan.WindowSpec(
                store.within_ns,
                store.last,
                store.partition,
                store.group,
                tuple(store.aggregates),
                survives_loss=not store.voided_by_loss,
            )
            self.append(
                self._owner.window(spec, call_all(self.on_enter[store]), call_all(self.on_leave[store]))
            )

    def observe(
        self,
        intake: Intake,
        target: _core.Window | Callable[[list[Any]], object] | None,
        allowed: plan.Condition | None = None,
        on_blocked: Callable[[list[Any]], object] | None = None,
    ) -> _core.Listener:
        """Hand the intake's events to the target while `allowed` is true, and otherwise to `on_blocked`."""
        guards = [recipe(self) for recipe in intake.guards]
        if on_blocked and (guards or intake.remainder):
            # The core cannot tell a filter from a blackout, so those that the filter lets by are picked out.
            refused = plan.Negation(allowed or plan.AllOf(()))
            self.observe(intake, on_blocked, plan.Ask(lambda: self.judge(refused) is not False))
            on_blocked = None
        if (remainder := intake.remainder) and target is not None:
            accept = partial(target.push, intake.event.number) if isinstance(target, _core.Window) else target

            def filtered(row: list[Any]) -> None:
                if remainder(self, row):
                    accept(row)

            target = filtered
        guards += [allowed] if allowed else []
        guard = plan.AllOf(tuple(guards)) if guards else None
        return self._owner.observe(
            intake.event.number, intake.tests, target, guard=guard, on_blocked=on_blocked
        )

    def values(self, clause: Clause, row: list[Any] | None = None) -> str:
        return ", ".join(
            f"{text} is {'unknown' if (shown := value(self, row)) == 'null' else shown}"
            for text, value in clause.values.items()
        )
