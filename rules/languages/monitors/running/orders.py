"""`keyrig.order`: an order with the latest press of each input that it names."""

from operator import itemgetter
from typing import Any

from keyrig.rules import _core
from keyrig.rules.plan.durations import format_seconds
from keyrig.rules.plan.specs import WindowSpec
from keyrig.rules.records import Order
from keyrig.rules.run.runtime import Runtime

_STAMP = itemgetter(0)


class LastPresses:
    def __init__(self, owner: _core.Owner, runtime: Runtime) -> None:
        self._runtime, named = runtime, runtime.catalog.named
        self._windows = {name: owner.window(WindowSpec(retain=1)) for name in runtime.catalog.setup.inputs}
        self._lost: dict[str, int] = {}  # when a loss came after each, in the words of a miss
        self.refused_turn = -1
        for name, window in self._windows.items():
            owner.observe(named[name].number, (), window)
        owner.observe(named["keyrig.Loss"].number, (), self._forget)

    def order(self, rule: str, inputs: list[str]) -> None:
        runtime = self._runtime
        stamps = [(row[0], name) for name in inputs for row in self._windows[name].rows()]
        self.refused_turn = runtime.core.turn
        if runtime.core.by_level:
            runtime.refuse_order_by_level(rule)
        elif self._lost and (stale := self._stale_press(inputs)):
            if runtime.near_misses:
                when = format_seconds(self._lost[stale])
                runtime.miss(rule, f"Edges were lost at {when} s, so {stale} before that makes no order")
        else:
            self.refused_turn = -1
            stamps.sort(key=_STAMP)
            runtime.emit(Order(runtime.core.now_ns, rule, {name: stamp for stamp, name in stamps}))

    def _stale_press(self, inputs: list[str]) -> str | None:
        for name in inputs:
            if (press := f"the press of {name}") in self._lost and not self._windows[name].count():
                return press
        return "a press" if self._runtime.core.by_lost_press else None

    def _forget(self, _: list[Any]) -> None:
        for name, window in self._windows.items():
            if window.count():
                window.clear()
                self._lost[f"the press of {name}"] = self._runtime.core.now_ns
        self._lost["a press"] = self._runtime.core.now_ns
