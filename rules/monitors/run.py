"""What all monitors of one run share, and what their generated code calls to reach the outside."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from keyrig.rules import _core, plan
from keyrig.rules.expressions import RuleError
from keyrig.rules.monitors import calendar, compiled
from keyrig.rules.monitors.family import Family
from keyrig.rules.monitors.misses import Late, Misses
from keyrig.rules.monitors.values import CONTEXTS, NO_CONTEXT, Context, Counter, default
from keyrig.rules.monitors.view import view
from keyrig.rules.records import Led, Order, Send
from keyrig.rules.runtime import Runtime
from keyrig.rules.types import EventType

if TYPE_CHECKING:
    from random import Random

    from keyrig.rules.monitors.instance import Instance


class Run:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self.core = runtime, runtime.core
        self.namespace: dict[str, Any] = {}
        self.families: list[Family] = []
        self._counters: dict[Counter, int] = {CONTEXTS: 1}
        self._main_random: Random | None = None
        self._seeded: tuple[int, dict[int, int]] = -1, {}  # an instant, and how often in each context then
        self.main = Context(1, "main", True)
        self.main.in_core = self.core.main
        self._last_presses: dict[str, _core.Window] = {}
        runtime.views.setdefault("monitors", []).append(partial(view, self))

    def load(self, monitor: compiled.Monitor) -> None:
        family = self.admit(monitor)
        self.runtime.on_finish.append(family.finish)
        values = [default(variable.type) for variable in monitor.variables]
        family.start(monitor.onload, values, [], self.main, queued=False)

    def admit(self, monitor: compiled.Monitor) -> Family:
        if not self.families:
            self._link(monitor.module)
        self.families.append(self.new_family(monitor))
        return self.families[-1]

    def new_family(self, monitor: compiled.Monitor) -> Family:
        return Family(self, monitor)

    def _link(self, module: compiled.Module) -> None:
        self.namespace |= module.namespace | {
            compiled.RUN: self,
            compiled.CORE: self.core,
            compiled.EMIT: self.runtime.emit,
            compiled.EXPLAINING: self.runtime.explain,
            compiled.COUNTING: self.runtime.counting,
        }
        for site in module.sites:
            self.namespace[site.name] = self.core.pattern(site.pattern, len(site.slots))
        for code in module.code:
            exec(code, self.namespace)
        if module.writes_orders:
            owner = self.core.owner(self.core.main, None, True)
            for name in self.runtime.catalog.setup.inputs:
                self._last_presses[name] = window = owner.window(plan.WindowSpec(retain=1))
                owner.observe(self.runtime.catalog.named[name].number, (), window)

    def random(self, instance: "Instance") -> "Random":
        """Always seeded alike, so that a replay draws the numbers that the run did, on any worker."""
        if instance.random is None:
            from random import Random

            if instance.context is self.main:
                instance.random = self._main_random = self._main_random or Random(0)
            else:
                now_ns, number = self.core.now_ns, instance.context.number
                times = self._seeded[1] if self._seeded[0] == now_ns else {}
                times[number] = times.get(number, 0) + 1
                self._seeded = now_ns, times
                instance.random = Random(f"{now_ns} {number} {times[number]}")
        return instance.random

    def draw(self, counter: Counter) -> int:
        """The next number of a counter that all contexts share."""
        self._counters[counter] = number = self._counters.get(counter, -1) + 1
        return number

    def context(self, name: str, public: bool = False) -> Context:
        return Context(self.draw(CONTEXTS), name, public)

    def subscribe(self, instance: "Instance", channel: str) -> None:
        instance.owner.subscribe(channel)

    def unsubscribe(self, instance: "Instance", channel: str) -> None:
        instance.owner.unsubscribe(channel)

    def send(self, event: EventType, fields: list[Any], channel: str, text: str) -> None:
        self.runtime.send(event, fields, channel, text)

    def send_to_contexts(self, event: EventType, fields: list[Any], contexts: list[Context]) -> None:
        for context in contexts:
            if context is NO_CONTEXT:
                raise RuleError('this context variable was never set: give it a value with context("name")')
            self.send_to(event, fields, context)

    def send_to(self, event: EventType, fields: list[Any], context: Context) -> None:
        if context.in_core:
            self.core.send(event.number, fields, context.in_core)

    def emit(self, event: EventType, fields: list[Any], channel: str, text: str) -> None:
        """As `send`, but no context hears it."""
        self.runtime.emit(Send(self.core.now_ns, channel, text))
        for subscriber in self.runtime.subscribers.get(channel, ()):
            subscriber(event, fields)

    def until(self, schedule: calendar.Schedule) -> int:
        return calendar.until(schedule, self.runtime.unix_ns(), self.runtime.utc_offset_s)

    def on_miss(
        self, instance: "Instance", site: compiled.Site, values: tuple[Any, ...], late: Late | None
    ) -> Callable[..., None]:
        return partial(self.runtime.part(Misses).explain, instance, site, values, late)

    # The rig: `keyrig.order` and the rest.

    def order(self, instance: "Instance", inputs: list[str]) -> None:
        stamps = [(row[0], name) for name in inputs for row in self._last_presses[self._input(name)].rows()]
        presses = {name: stamp for stamp, name in sorted(stamps, key=lambda press: press[0])}
        self.runtime.emit(Order(self.core.now_ns, instance.family.monitor.name, presses))

    def led(self, name: str, on: bool | None = None) -> None:
        if name not in self.runtime.catalog.setup.leds:
            raise RuleError(f"the rig has no LED named {name[:80]!r}")
        self.runtime.emit(Led(self.core.now_ns, name, "pulse" if on is None else "on" if on else "off"))

    def is_on(self, name: str) -> bool:
        return bool(self.core.level(self.runtime.catalog.named[self._input(name)].number))

    def _input(self, name: str) -> str:
        if name not in self.runtime.catalog.setup.inputs:
            raise RuleError(f"the rig has no input named {name[:80]!r}")
        return name
