"""What a loss of edges does to each window: no order may rest on an earlier press, and no ban may lift."""

import math
from collections import defaultdict

from keyrig.rules.plan.catalog import Catalog
from keyrig.rules.plan.counts import leanings
from keyrig.rules.plan.expressions import Aggregate, Expression, Level, walk, windows_in
from keyrig.rules.plan.model import Plan, Trigger, admitted_by, unblocked


class Losses:
    """A window of presses is emptied, unless its rows only ever forbid. Where they both count and forbid, it
    is emptied, and what they forbid is unknown for as long as they would have stayed.
    """

    def __init__(self, plan: Plan, catalog: Catalog) -> None:
        self._plan = plan
        self.from_presses = self._events_from_presses(catalog)
        self._banning: set[int] = set()  # by id, since equal reads can lean different ways
        decisive: dict[int, set[bool | None]] = defaultdict(set)
        others: dict[int, set[bool | None]] = defaultdict(set)
        for trigger in plan.triggers:
            found = decisive if trigger.puts_out("order", "emit", "send") else others
            tests = self._tests(trigger)
            for read, wants_more in (each for test in tests for each in leanings(test, self._most)):
                found[read.window].add(wants_more)
                if not wants_more:
                    self._banning.add(id(read))
        # What may lead to an order has the last word.
        self.voided = {
            number
            for number in range(len(plan.windows))
            if self._holds_presses(number) and (decisive[number] or others[number]) != {False}
        }
        self.gapped = {number for number in self.voided if (decisive[number] | others[number]) - {True}}

    def needs_whole(self, read: Aggregate) -> bool:
        return id(read) in self._banning

    def _most(self, count: Aggregate) -> float:
        window = self._plan.windows[count.window]
        if count.function == "distinct" and count.field < 0:
            return len({source.event for source in window.sources})
        return window.last if window.last and not window.partition else math.inf

    def _tests(self, trigger: Trigger) -> list[Expression]:
        """Its own, and those that let rows into the windows that it reads."""
        tests = [*trigger.conditions, *unblocked(trigger.blockers)]
        sources = (source for number in windows_in(*tests) for source in self._plan.windows[number].sources)
        return [*tests, *(test for source in sources for test in admitted_by(source))]

    def _holds_presses(self, window: int) -> bool:
        return any(source.event in self.from_presses for source in self._plan.windows[window].sources)

    def _events_from_presses(self, catalog: Catalog) -> set[int]:
        """Presses, and the events that rules make of them, however indirectly."""
        pressed = [*catalog.setup.inputs, "keyrig.Press", "keyrig.Release"]
        self.from_presses = events = {catalog.named[name].number for name in pressed}
        makers = [trigger for trigger in self._plan.triggers if trigger.puts_out("emit", "send")]
        known = 0
        while len(events) > known:
            known = len(events)
            for trigger in filter(self._rests_on_presses, makers):
                events.update(output.settings[0] for output in trigger.puts_out("emit", "send"))
            for script in self._plan.scripts:
                events.update(script.makes if script.hears & events else ())
        return events

    def _rests_on_presses(self, trigger: Trigger) -> bool:
        read = [*trigger.conditions, *trigger.values]
        return (
            (trigger.source is not None and trigger.source.event in self.from_presses)
            or any(isinstance(part, Level) for expression in read for part in walk(expression))
            or any(map(self._holds_presses, windows_in(*read)))
        )
