"""`keyrig.order`: an order with the latest press of each input that it names."""

from operator import itemgetter
from typing import Any

from keyrig.rules import _core
from keyrig.rules.plan.durations import format_seconds
from keyrig.rules.plan.specs import WindowSpec
from keyrig.rules.records import Order
from keyrig.rules.run.runtime import Runtime

_STAMP = itemgetter(1)


def no_input(name: str) -> _core.RuleError:
    return _core.RuleError(f"the rig has no input named {name[:80]!r}")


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
        runtime, core, stamps = self._runtime, self._runtime.core, []
        for name in inputs:
            if not (window := self._windows.get(name)):
                raise no_input(name)
            for stamp_ns, _, _ in window.rows():
                stamps.append((name, stamp_ns))
        if core.by_level:
            self.refused_turn = core.turn
            runtime.refuse_order_by_level(rule)
        elif self._lost and (stale := self._stale_press(inputs)):
            self.refused_turn = core.turn
            if runtime.near_misses:
                when = format_seconds(self._lost[stale])
                runtime.miss(rule, f"Edges were lost at {when} s, so {stale} before that makes no order")
        else:
            self.refused_turn = -1
            stamps.sort(key=_STAMP)
            runtime.emit(Order(core.now_ns, rule, dict(stamps)))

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
