"""A query with aggregates over one stream. One window of the core holds its rows and its aggregates."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from keyrig.rules import _core
from keyrig.rules.languages.monitors.queries.network import Inlet, Network, Node
from keyrig.rules.languages.monitors.queries.plans import (
    Aggregation,
    Function,
    Functions,
    Window,
    hashable,
)
from keyrig.rules.languages.monitors.queries.window_input import Partition, WindowInput, limited
from keyrig.rules.plan import specs


class Groups:
    """The groups that this batch has changed, each of which gives at most one result."""

    def __init__(self, window: _core.Window, aggregation: Aggregation, result: Function | None) -> None:
        assert result
        self._window, self._result = window, result
        self._key, self._shown = aggregation.spec.group, aggregation.shown
        self.changed: dict[tuple[Any, ...], Sequence[Any]] = {}  # the core's key, and the rule's

    def note_row(self, row: Sequence[Any]) -> None:
        key = [row[at] for at in self._key]
        self.changed[hashable(key)] = [row[at] for at in self._shown] if self._shown else key

    def note_focus(self) -> None:
        if self._shown:
            self.note_row(self._window.newest() or ())
        else:
            key = self._window.key() or ()
            self.changed[hashable(key)] = key

    def results(self) -> list[Any]:
        changed, self.changed, results = self.changed, {}, []
        for key, shown in changed.items():
            if (result := self._result(shown, self._window.read(key))) is not None:
                results.append(result)
        return results


class Summary(Node):
    """Gives a result for each group that the core says has changed, and may pass `having`."""

    def __init__(
        self, network: Network, aggregation: Aggregation, given: Window, functions: Functions
    ) -> None:
        super().__init__(network)
        owner, spec = network.instance.owner, limited(aggregation.spec, given)
        self.window = owner.window(replace(spec, outlasts_overflow=True))
        self.has_timer = bool(given.within_ns)
        self._groups = Groups(self.window, aggregation, functions.result)
        condition = aggregation.having(self.window) if aggregation.having else specs.Term("and")
        fires_when = specs.Firing.CHANGES_WHILE_TRUE
        check = owner.check(specs.CheckSpec(condition, (self.window,), fires_when=fires_when), self._changed)
        self.parts: list[_core.Check | _core.Listener] = [check]

    def _changed(self) -> None:
        self._groups.note_focus()
        self.network.mark(self)

    def run(self) -> bool:
        self.network.instance.spend(8 * len(self._groups.changed))
        self.emit(self._groups.results())
        return False

    def wake(self) -> None:
        self.window.expire()

    def close(self) -> None:
        for part in self.parts:
            part.quit()
        self.window.close()


class DirectSummary(Summary):
    """The core's index feeds its window, so no Python runs until `having` is true."""

    def __init__(
        self, network: Network, aggregation: Aggregation, given: Window, functions: Functions
    ) -> None:
        super().__init__(network, aggregation, given, functions)
        assert functions.result
        self._result, spec = functions.result, limited(aggregation.spec, given)
        self._one_group_a_batch = not (spec.group and _may_empty(spec))

    def _changed(self) -> None:
        # The commonest network is one query and its listener, and there nothing needs putting in order.
        if self._one_group_a_batch and len(self.network.nodes) == 2 and self.outlets:
            (outlet,) = self.outlets
            if deliver := outlet.reader.deliver:
                if (
                    result := self._result(self.window.key(), self.window.read())
                ) is not None and self.active:
                    self.results += 1
                    deliver(result)
                return
        super()._changed()


class ComputedSummary(Summary):
    """The rule's code works out each row: its partition, whether it passes `where`, and its measures."""

    def __init__(self, source: Node, aggregation: Aggregation, given: Window, functions: Functions) -> None:
        super().__init__(source.network, aggregation, given, functions)
        assert functions.measure
        self._where, self._measure, self._blank = functions.where, functions.measure, aggregation.blank
        self._window_input = WindowInput(Inlet(source, self), given, self.window, aggregation.row_type)

    def _row(self, item: Any, partition: Partition) -> Sequence[Any]:
        if self._where and not self._where(item):
            return (*partition, False, *self._blank)
        return (*partition, True, *self._measure(item))

    def run(self) -> bool:
        if not self._window_input.admit(self._row):
            return super().run()
        if self._groups.changed:
            self.network.mark(self)
        return True

    def wake(self) -> None:
        self._window_input.wake()

    def close(self) -> None:
        super().close()
        self._window_input.close()


def _may_empty(spec: specs.WindowSpec) -> bool:
    """Otherwise a row leaves only to make room for another of its group."""
    return bool(spec.within_ns or (spec.retain and (spec.where or set(spec.group) - set(spec.partition))))
