"""All the instances of one monitor in one run."""

import sys
from types import FrameType
from typing import TYPE_CHECKING, Any

from keyrig.rules._core import LimitError
from keyrig.rules.expressions import RuleError, describe_failure
from keyrig.rules.monitors import limits
from keyrig.rules.monitors.instance import Die, Instance
from keyrig.rules.monitors.limits import Overrun, Runaway
from keyrig.rules.monitors.values import Context, held_bytes

if TYPE_CHECKING:
    from keyrig.rules.monitors.compiled import Monitor
    from keyrig.rules.monitors.run import Run

# Anything else comes from the host program, such as a closed pipe under `print`.
_OF_THE_RULE = (Die, RuleError, Overrun, LimitError, RecursionError)


class Family:
    def __init__(self, run: "Run", monitor: "Monitor") -> None:
        self.run, self.monitor = run, monitor
        self.instances: dict[Instance, None] = {}  # oldest first
        self.allowance = limits.MAX_HELD_BYTES // 4  # bytes that may be made before the next weighing
        self._steps, self._turn = 0, -1
        self._over = False  # stopped or unloaded

    def start(
        self, action: str, values: list[Any], arguments: list[Any], context: Context, queued: bool
    ) -> None:
        """Everything that a spawn carries is plain data. `action` names a generated function."""
        if len(self.instances) >= limits.MAX_INSTANCES:
            raise Runaway(f"more than {limits.MAX_INSTANCES:,} instances: does the spawning never end?")
        instance = Instance(self, context, action, values)
        self.instances[instance] = None
        instance.run(self.run.namespace[action], arguments, queued)

    def spend(self, turn: int, steps: int) -> None:
        self._steps = steps + (self._steps if turn == self._turn else 0)
        self._turn = turn
        if self._steps > limits.MAX_MONITOR_STEPS:
            raise Runaway(f"its instances took more than {limits.MAX_MONITOR_STEPS:,} steps for one event")

    def weigh(self) -> None:
        """Measure the variables of every instance and running action, and what waits in the core."""
        in_core, roots = self.run.core.held(self.instances)
        roots += (instance.values for instance in self.instances)
        frame: FrameType | None = sys._getframe()
        while frame:
            if frame.f_globals is self.run.namespace:
                # A name that starts with a dot holds a copy of what an expression last worked out.
                roots += (value for name, value in frame.f_locals.items() if name[0] != ".")
            frame = frame.f_back
        held = in_core + held_bytes(roots)
        self.allowance = max(limits.MAX_HELD_BYTES // 4, held // 2)
        if held > limits.MAX_HELD_BYTES:
            raise Runaway(f"what it holds grew past the limit of {limits.MAX_HELD_BYTES >> 20} MiB")

    def report(self, instance: Instance, error: Exception) -> None:
        if not isinstance(error, _OF_THE_RULE):
            raise error
        if isinstance(error, Die):
            return
        name = self.monitor.name
        outcome = f"{name} was stopped" if isinstance(error, Runaway) else f"this instance of {name} ended"
        self.run.runtime.fail(name, f"{describe_failure(error, self.monitor.place)} ({outcome})")
        if isinstance(error, Runaway):
            self._over = True
            for sibling in list(self.instances):
                sibling.owner.end()

    def remove(self, instance: Instance) -> None:
        del self.instances[instance]
        self._call(self.monitor.ondie, instance)
        if not self.instances:
            self._unload(instance)

    def finish(self) -> None:
        """The run is ending. Instances that still wait do not die, but the monitor unloads."""
        if self.instances and self.monitor.onunload:
            oldest = next(iter(self.instances))
            oldest.steps = self._steps = 0
            oldest.owner.start(lambda: self._unload(oldest), False)

    def _unload(self, instance: Instance) -> None:
        self._call(self.monitor.onunload, instance)
        self._over = True

    def _call(self, action: str | None, instance: Instance) -> None:
        if action and not self._over:
            try:
                self.run.namespace[action](instance, 0)
            except _OF_THE_RULE as error:
                self.report(instance, error)
