"""A feed falls silent in a typed timeline as it would on the rig, where capture says so in a line."""

from typing import Any

from keyrig.rules.plan import specs
from keyrig.rules.plan.specs import Op, Term
from keyrig.rules.run.runtime import Runtime


class Silence:
    """The feed counts as up from the start. Its own FeedSilent, FeedDown and FeedUp lines are heeded."""

    def __init__(self, runtime: Runtime, name: str) -> None:
        self._runtime, self._name, self._is_up = runtime, name, True
        core, named, feed = runtime.core, runtime.catalog.named, runtime.catalog.setup.feeds[name]
        owner, own = core.owner(core.main, None, True), (specs.Test(0, Op.EQ, name),)
        count = (specs.Aggregate(specs.Function.COUNT),)
        spec = specs.WindowSpec(
            feed.silent_ns, 1, aggregates=count, forgets_fields=True, ages_after_events=True
        )
        self._heard = heard = owner.window(spec)
        self._came_up([])
        owner.observe(named[feed.event].number, (), heard)
        owner.observe(named["keyrig.FeedUp"].number, own, self._came_up)
        for event in "keyrig.FeedSilent", "keyrig.FeedDown":
            owner.observe(named[event].number, own, self._went_away)
        is_empty = Term(
            "compare", (Term("aggregate", value=0, window=heard), Term("constant", value=0)), Op.EQ
        )
        owner.check(specs.CheckSpec(is_empty), lambda: self._say(False), lambda: self._say(True))

    def _came_up(self, _: list[Any]) -> None:
        self._is_up = True
        self._heard.push(self._runtime.catalog.named["keyrig.FeedUp"].number, [self._name])

    def _went_away(self, _: list[Any]) -> None:
        self._is_up = False

    def _say(self, is_up: bool) -> None:
        if is_up != self._is_up:
            self._is_up = is_up
            event = self._runtime.catalog.named["keyrig.FeedUp" if is_up else "keyrig.FeedSilent"]
            self._runtime.post(event.number, [self._name], "")
