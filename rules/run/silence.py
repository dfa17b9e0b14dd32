"""A feed falls silent in a typed timeline as it would on the rig, where capture says so in a line."""

from typing import Any

from keyrig.rules import _core
from keyrig.rules.plan import specs
from keyrig.rules.plan.specs import Op, Term
from keyrig.rules.run.runtime import Runtime


class Silence:
    """The feed counts as up from the start. Its own FeedSilent, FeedDown and FeedUp lines are heeded."""

    def __init__(self, runtime: Runtime, name: str) -> None:
        self._runtime, self._name = runtime, name
        core, named, feed = runtime.core, runtime.catalog.named, runtime.catalog.setup.feeds[name]
        self._owner, own = core.owner(core.main, None, True), (specs.Test(0, Op.EQ, name),)
        self._readings = named[feed.event].number, runtime.catalog.readings_of(name)
        self._next_reading: _core.Listener | None = None  # while the feed is away
        count = (specs.Aggregate(specs.Function.COUNT),)
        self._heard = self._owner.window(
            specs.WindowSpec(feed.silent_ns, 1, aggregates=count, forgets_fields=True)
        )
        self._came_up([])
        self._owner.observe(*self._readings, self._heard)
        self._owner.observe(named["keyrig.FeedUp"].number, own, self._came_up)
        for event in "keyrig.FeedSilent", "keyrig.FeedDown":
            self._owner.observe(named[event].number, own, self._went_away)
        is_empty = Term(
            "compare", (Term("aggregate", value=0, window=self._heard), Term("constant", value=0)), Op.EQ
        )
        self._owner.check(specs.CheckSpec(is_empty), self._timed_out)

    def _came_up(self, _: list[Any]) -> None:
        if self._next_reading:
            self._next_reading.quit()
        self._next_reading = None
        self._heard.push(self._runtime.catalog.named["keyrig.FeedUp"].number, [self._name])

    def _went_away(self, _: list[Any]) -> None:
        """As on the rig, FeedUp is to come before the reading that causes it."""
        if not self._next_reading:
            self._next_reading = self._owner.observe(
                *self._readings, lambda _: self._say("FeedUp"), early=True
            )

    def _timed_out(self) -> None:
        if not self._next_reading:
            self._say("FeedSilent")

    def _say(self, event: str) -> None:
        self._runtime.post(self._runtime.catalog.named[f"keyrig.{event}"].number, [self._name], "")
