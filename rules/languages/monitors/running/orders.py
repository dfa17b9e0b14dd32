"""`keyrig.order`: an order with the latest press of each input that it names."""

from operator import itemgetter
from typing import Any

from keyrig.rules import _core
from keyrig.rules.plan.durations import format_seconds
from keyrig.rules.plan.specs import WindowSpec
from keyrig.rules.records import Order
from keyrig.rules.run.runtime import Runtime


class LastPresses:
    def __init__(self, owner: _core.Owner, runtime: Runtime) -> None:
        self._runtime, named = runtime, runtime.catalog.named
        self._windows = {name: owner.window(WindowSpec(retain=1)) for name in runtime.catalog.setup.inputs}
        self._lost_ns: dict[str, int] = {}  # for each input whose last press came before a loss
        for name, window in self._windows.items():
            owner.observe(named[name].number, (), window)
        owner.observe(named["keyrig.Loss"].number, (), self._forget)

    def order(self, rule: str, inputs: list[str]) -> None:
        runtime = self._runtime
        stamps = {name: row[0] for name in inputs for row in self._windows[name].rows()}
        stale = [name for name in inputs if name in self._lost_ns and name not in stamps]
        if runtime.core.by_level:
            runtime.refuse_order_by_level(rule)
        elif not stale:
            runtime.emit(Order(runtime.core.now_ns, rule, dict(sorted(stamps.items(), key=itemgetter(1)))))
        elif runtime.near_misses:
            when = format_seconds(self._lost_ns[stale[0]])
            runtime.miss(
                rule, f"Edges were lost at {when} s, so the press of {stale[0]} before that makes no order"
            )

    def _forget(self, _: list[Any]) -> None:
        for name, window in self._windows.items():
            if window.count():
                window.clear()
                self._lost_ns[name] = self._runtime.core.now_ns
